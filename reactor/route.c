#include "reactor/route.h"

#include "reactor/http_parser.h"
#include "reactor/url.h"

enum { MAX_CAPTURES = 4 };

const struct error_kind NO_SUCH_ROUTE = { 404, "50545001" };
static const struct error_kind WRONG_METHOD = { 405, "50545002" };

struct match {
    struct span rest; /* of the path */
    struct name_value captures[MAX_CAPTURES];
    size_t count;
};

static bool match_pattern(struct match *match, const char *pattern)
{
    while (pattern && *pattern) {
        if (*pattern != ':' && *pattern != '*') {
            if (!match->rest.len || *span_take(&match->rest, 1).ptr != *pattern++)
                return false;
            continue;
        }
        const char *slash = *pattern == ':' ? memchr(match->rest.ptr, '/', match->rest.len) : NULL;
        struct span value =
            span_take(&match->rest, slash ? (size_t)(slash - match->rest.ptr) : match->rest.len);
        if ((*pattern == ':' && !value.len) || match->count == MAX_CAPTURES)
            return false;
        struct span name = { pattern + 1, strcspn(pattern + 1, "/") };
        match->captures[match->count++] = (struct name_value){ name, value };
        pattern = name.ptr + name.len;
    }
    return true;
}

static void keep_captures(const struct match *match, struct request *req)
{
    struct name_value *kept = arena_alloc(&req->arena, match->count, sizeof *kept);
    for (size_t i = 0; i < match->count; i++)
        kept[i] = (struct name_value){ match->captures[i].name,
                                       url_decode(&req->arena, match->captures[i].value, false) };
    req->captures = (struct name_values){ kept, match->count };
}

bool route_find(const route_tables *tables, struct request *req)
{
    bool path_exists = false;
    VECTOR_FOREACH (mounted, tables) {
        const struct route_table *table = mounted->table;
        struct match prefix = { .rest = req->path };
        if (!match_pattern(&prefix, table->prefix))
            continue;
        for (const struct route *route = table->routes; route < table->routes + table->count; route++) {
            struct match whole = prefix;
            if (!match_pattern(&whole, route->pattern) || whole.rest.len)
                continue;
            if (route->method != req->method) {
                path_exists = true;
                continue;
            }
            keep_captures(&whole, req);
            req->route = route;
            req->context = mounted->context;
            req->table = table;
            return true;
        }
    }
    if (path_exists)
        return error_set(&req->error, &WRONG_METHOD, "%.*s does not take this method", SPAN_ARGS(req->path));
    return error_set(&req->error, &NO_SUCH_ROUTE, "there is no route %.*s", SPAN_ARGS(req->path));
}

bool route_admit(struct request *req)
{
    if (req->body.len > ROUTE_MAX_BODY && !req->route->takes_large_body)
        return error_set(&req->error, &BODY_TOO_LARGE, "this route takes a body of at most %zu KiB",
                         ROUTE_MAX_BODY / KIB);
    return parameter_check_all(req);
}
