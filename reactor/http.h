/* The HTTP/1.1 server. */
#pragma once

#include "reactor/access.h"
#include "reactor/listener.h"
#include "reactor/route.h"

struct http;

struct http_stats {
    size_t connections;
    size_t parked;
    uint64_t requests;
    uint64_t refusals; /* past a limit, malformed, or not allowed in */
};

struct http_settings {
    const char *path_prefix; /* "" or "/some/path" */
    struct connection_limit limit;
    const struct access *access;
};

/* Serves the listening socket, which it takes over. The settings must outlive the server. */
struct http *http_new(struct loop *loop, int listener, const struct http_settings *settings);

/* Answers the parked requests, closes every connection and frees the server. */
void http_free(struct http *http);

/* Tables are tried in the order they were added. */
void http_add_routes(struct http *http, const struct route_table *table, void *context);

const route_tables *http_routes(const struct http *http);
const struct http_stats *http_stats(const struct http *http);
