/* Route tables: which handler serves which method and path. */
#pragma once

#include "base/vector.h"
#include "reactor/parameter.h"

/* JSON is parsed in one go, so only a route that takes long lists has room for more. */
#define ROUTE_MAX_BODY (64 * KIB)

struct route {
    enum http_method method;
    /* After the table's prefix. A segment ":name" captures one segment, and a last "*name" all the rest. */
    const char *pattern;
    enum outcome (*handler)(struct request *);
    const char *help;
    /* The members that a JSON reply always has, with blanks between; or a media type; or NULL for null. */
    const char *reply;
    const struct parameter *parameters;
    bool takes_large_body;
    unsigned needs;   /* for the table's `prepare` */
    const void *data; /* for a handler that serves several rows */
};

struct route_table {
    const char *prefix; /* such as "/api/v1/sessions/:session" */
    const struct route *routes;
    size_t count;
    const char *subject; /* its heading in the reference. NULL if its rows do not declare what they take */
    const struct parameter *parameters; /* of every row */
    /* If set, runs before each run of a handler, to resolve what the row needs. False fails the request. */
    bool (*prepare)(struct request *);
    bool needs_no_token;
};

#define ROUTES(rows) rows, COUNT_OF(rows)

extern const struct error_kind NO_SUCH_ROUTE;

struct mounted_table {
    const struct route_table *table;
    void *context;
};

typedef VECTOR(struct mounted_table) route_tables;

/* Fills the request's `table`, `route`, `captures` and `context`. */
bool route_find(const route_tables *tables, struct request *req);

/* Whether the body and the parameters are what the route takes. */
bool route_admit(struct request *req);
