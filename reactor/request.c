#include "reactor/request.h"

struct span name_values_find(const struct name_values *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (span_is(list->items[i].name, name))
            return list->items[i].value;
    return (struct span){ 0 };
}

struct span request_query(const struct request *req, const char *name)
{
    return name_values_find(&req->query, name);
}

struct span request_capture(const struct request *req, const char *name)
{
    return name_values_find(&req->captures, name);
}

struct span request_header(const struct request *req, const char *name)
{
    struct span wanted = span_of(name);
    for (size_t i = 0; i < req->headers.count; i++)
        if (span_equal_nocase(req->headers.items[i].name, wanted))
            return req->headers.items[i].value;
    return (struct span){ 0 };
}
