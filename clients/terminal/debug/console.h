/* The state of one `stepscope debug`, or of the prompt that `stepscope run` opens. */
#pragma once

#include "clients/terminal/remote.h"
#include "clients/terminal/text.h"

struct config {
    int64_t graph_recursion_depth, max_rows, precision, retry_seconds;
    bool pager;
};

/* What the user has been told of the session, so that each change is told once. */
struct told {
    long long stops;
    long long hits_at_stop; /* the hits are of this stop, though their watchpoint may have gone */
    json_t *findings;
    bool was_active, lost_server;
};

struct console {
    struct remote *remote;
    struct config config;
    bool json;
    bool interactive;
    bool ends_with_job;      /* the prompt of `stepscope run` */
    const char *mailbox;     /* of that; else NULL */
    const json_t *processes; /* the names under which they are known there, by rank */
    const char *dump_folder; /* as typed, where a private server knows it by another name */
    long long rank;
    char *graph; /* NULL for all */
    struct told told;

    struct buffer last_output; /* for /regex, without colours */
    char *last_pattern;
    char *last_printed; /* for @index, as an expression */

    bool leaving;
    int exit_status;
};

void console_init(struct console *console, struct remote *remote);
void console_free(struct console *console);

/* Refreshes the session. After a lost connection it says so, and tries again for a few seconds. */
bool console_refresh(struct console *console, struct error *err);

/* With no session chosen yet, chooses the only active one, if there is one. */
void console_adopt_only_job(struct console *console);

/* Switches to a session of the server's list. */
void console_choose(struct console *console, const json_t *session);

/* By id or name. */
bool console_choose_named(struct console *console, const char *name, struct error *err);

/* The chosen one of the session's "ranks", or NULL. */
json_t *console_rank(const struct console *console);

/* False if the session has no such rank. One that was not listed costs a refresh. */
bool console_turn_to_rank(struct console *console, long long rank);

/* True once SIGTERM or SIGHUP has come, or the user has asked to leave. */
bool console_is_leaving(struct console *console);

/* A failure outranks a finding, and the first failure a later one. */
void console_note_status(struct console *console, int status);
