/* Route tables: which handler serves which method and path. */
#pragma once

#include "reactor/request.h"

struct route {
    enum http_method method;
    /* After the table's prefix. A segment ":name" captures one segment, and a last "*name" all the rest. */
    const char *pattern;
    enum outcome (*handler)(struct request *);
    unsigned needs;   /* for the table's `prepare` */
    const void *data; /* for a handler that serves several rows */
};

struct route_table {
    const char *prefix; /* such as "/api/v1/sessions/:session" */
    const struct route *routes;
    size_t count;
    /* If set, runs before each run of a handler, to resolve what the row needs. False fails the request. */
    bool (*prepare)(struct request *);
};

extern const struct error_kind NO_SUCH_ROUTE;
extern const struct error_kind WRONG_METHOD;

/* Whether the request's path is the table's prefix and the route's pattern. If so, fills `captures`. */
bool route_match(const struct route_table *table, const struct route *route, struct request *req);
