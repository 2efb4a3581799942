#include "reactor/request.h"

struct span request_find_value(const struct name_values *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (span_is(list->items[i].name, name))
            return list->items[i].value;
    return (struct span){ 0 };
}

struct span request_query(const struct request *req, const char *name)
{
    return request_find_value(&req->query, name);
}

struct span request_capture(const struct request *req, const char *name)
{
    return request_find_value(&req->captures, name);
}

struct span request_header(const struct request *req, const char *name)
{
    struct span wanted = span_of(name);
    for (size_t i = 0; i < req->headers.count; i++)
        if (span_equal_nocase(req->headers.items[i].name, wanted))
            return req->headers.items[i].value;
    return (struct span){ 0 };
}

json_t *request_json(struct request *req, const struct error_kind *kind)
{
    if (req->parsed_body)
        return req->parsed_body;
    json_error_t fault;
    json_t *body =
        req->body.len ? json_loadb(req->body.ptr, req->body.len, JSON_DECODE_ANY, &fault) : json_object();
    if (!body)
        return error_null(&req->error, kind, "the body is not JSON: %s",
                          req->body.len ? fault.text : "out of memory");
    return req->parsed_body = field_keep(&req->arena, body);
}

json_t *request_object(struct request *req, const struct error_kind *kind)
{
    json_t *body = request_json(req, kind);
    if (!body || json_is_object(body))
        return body;
    return error_null(&req->error, kind, "the body must be a JSON object");
}
