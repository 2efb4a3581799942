/* The flags of `stepscope serve`. */
#pragma once

#include "base/options.h"
#include "reactor/access.h"
#include "streams/jobs/history.h"

struct settings {
    const char *host;
    int64_t port;
    const char *url_path_prefix;
    const char *ui_dir;

    word_list logdirs; /* real paths, and at least one */
    bool follow_links;
    int64_t reload_interval;
    const char *workspace; /* it may not exist yet */

    bool enable_debugger;
    int64_t debugger_port;
    int64_t tensor_cache_mib;
    int64_t offline_memory_mib;
    int64_t max_offline_sessions;
    int64_t max_graph_nodes;

    const char *token_file;
    bool make_token;
    word_list allowed_hosts;
    word_list trusted_jobs;
    struct access access; /* made from the four above */

    int64_t max_connections;
    int log_level;
    bool exit_with_stdin;

    const char *history_size;
    struct history history;
    struct arena arena;
};

extern const struct option_table SERVE_OPTIONS;

/* Checks what the table cannot, and fills in the defaults that depend on the machine. */
bool settings_complete(struct settings *settings, struct error *err);

/* Refuses to listen beyond loopback with no token, unless told to. */
bool settings_admit_address(struct settings *settings, const struct address *address, struct error *err);

void settings_free(struct settings *settings);
