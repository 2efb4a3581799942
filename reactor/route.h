/* Route tables: which handler serves which method and path. */
#pragma once

#include "base/vector.h"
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
    bool needs_no_token;
};

extern const struct error_kind NO_SUCH_ROUTE;
extern const struct error_kind WRONG_METHOD;

struct mounted_table {
    const struct route_table *table;
    void *context;
};

typedef VECTOR(struct mounted_table) route_tables;

/* Fills the request's `route`, `captures` and `context`, and gives the route's table; or NULL and an error.
 */
const struct route_table *route_find(const route_tables *tables, struct request *req);
