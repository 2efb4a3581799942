/* What handlers may use of a running server. server/ fills it in. */
#pragma once

#include "reactor/http.h"
#include "reactor/loop.h"

struct app {
    const char *logdir; /* a real path */
    const char *workspace, *url_path_prefix, *ui_dir;
    bool follow_links;
    size_t max_graph_nodes, max_dumps;
    const struct access *access;

    struct loop *loop;
    struct http *http;
    struct grpc *grpc; /* NULL when the debugger port is off */
    struct address http_address, debugger_address;

    struct debugger *debugger;
    struct mirror *mirror; /* and with it the history of jobs */
    struct runs *runs;
    struct store *profiles;
};
