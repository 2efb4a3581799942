#include "handlers/api/params.h"

#include <inttypes.h>

#include "base/emit.h"

bool query_required(struct request *req, const char *name, struct span *value)
{
    *value = request_query(req, name);
    return value->len || error_set(&req->error, &MISSING_PARAMETER, "the parameter '%s' is missing", name);
}

static bool wrong_query(struct request *req, const char *name, const char *wanted)
{
    return error_set(&req->error, &WRONG_TYPE, "'%s' must be %s, not '%s'", name, wanted,
                     request_query(req, name).ptr);
}

bool query_int(struct request *req, const char *name, int64_t least, int64_t most, int64_t *value)
{
    struct span text = request_query(req, name);
    if (!text.len)
        return true;
    if (!span_to_int(span_trim(text), value))
        return wrong_query(req, name, "an integer");
    return (*value >= least && *value <= most) ||
           error_set(&req->error, &BAD_VALUE, "'%s' must be from %" PRId64 " to %" PRId64, name, least, most);
}

bool query_double(struct request *req, const char *name, double *value)
{
    struct span text = request_query(req, name);
    return !text.len || span_to_double(span_trim(text), value) || wrong_query(req, name, "a number");
}

bool query_bool(struct request *req, const char *name, bool *value)
{
    struct span text = request_query(req, name);
    if (!text.len)
        return true;
    *value = span_is(text, "1") || span_equal_nocase(text, SPAN("true"));
    return *value || span_is(text, "0") || span_equal_nocase(text, SPAN("false")) ||
           wrong_query(req, name, "true or false");
}

static void release_json(void *json)
{
    json_decref(json);
}

json_t *body_json(struct request *req, const struct error_kind *kind)
{
    if (req->parsed_body)
        return req->parsed_body;
    json_error_t fault;
    json_t *body =
        req->body.len ? json_loadb(req->body.ptr, req->body.len, JSON_DECODE_ANY, &fault) : json_object();
    if (!body) {
        error_set(&req->error, kind, "the body is not JSON: %s",
                  req->body.len ? fault.text : "out of memory");
        return NULL;
    }
    arena_defer(&req->arena, release_json, body);
    return req->parsed_body = body;
}

json_t *body_object(struct request *req, const struct error_kind *kind)
{
    json_t *body = body_json(req, kind);
    if (!body || json_is_object(body))
        return body;
    error_set(&req->error, kind, "the body must be a JSON object");
    return NULL;
}

/* Finds the member, which is NULL if absent or null. `types` has a bit for each json_type allowed. */
static bool find(struct fields from, const char *name, unsigned types, const char *wanted, json_t **member)
{
    *member = json_object_get(from.json, name);
    if (json_is_null(*member))
        *member = NULL;
    return !*member || types >> json_typeof(*member) & 1 ||
           error_set(from.err, from.wrong_type, "'%s' must be %s", name, wanted);
}

bool field_string(struct fields from, const char *name, struct span *value)
{
    json_t *member;
    bool ok = find(from, name, 1u << JSON_STRING, "a string", &member);
    if (ok && member)
        *value = span_of_json(member);
    return ok;
}

bool field_int(struct fields from, const char *name, int64_t *value)
{
    json_t *member;
    bool ok = find(from, name, 1u << JSON_INTEGER, "an integer", &member);
    if (ok && member)
        *value = json_integer_value(member);
    return ok;
}

bool field_double(struct fields from, const char *name, double *value)
{
    json_t *member;
    bool ok = find(from, name, 1u << JSON_INTEGER | 1u << JSON_REAL, "a number", &member);
    if (ok && member)
        *value = json_number_value(member);
    return ok;
}

bool field_bool(struct fields from, const char *name, bool *value)
{
    json_t *member;
    bool ok = find(from, name, 1u << JSON_TRUE | 1u << JSON_FALSE, "true or false", &member);
    if (ok && member)
        *value = json_is_true(member);
    return ok;
}

bool field_array(struct fields from, const char *name, json_t **value)
{
    json_t *member;
    bool ok = find(from, name, 1u << JSON_ARRAY, "a list", &member);
    if (ok && member)
        *value = member;
    return ok;
}

bool field_strings(struct fields from, const char *name, json_t **value)
{
    if (!field_array(from, name, value))
        return false;
    for (size_t i = 0; i < json_array_size(*value); i++)
        if (!json_is_string(json_array_get(*value, i)))
            return error_set(from.err, from.wrong_type, "'%s' must be a list of strings", name);
    return true;
}

bool field_object(struct fields from, const char *name, struct fields *value)
{
    *value = from;
    return find(from, name, 1u << JSON_OBJECT, "an object", &value->json);
}

void emit_json(struct buffer *out, const char *key, const json_t *value)
{
    const char *name;
    size_t index;
    json_t *member;
    switch (value ? json_typeof(value) : JSON_NULL) {
    case JSON_OBJECT:
        emit_object(out, key);
        json_object_foreach ((json_t *)value, name, member) {
            emit_key(out, span_of(name));
            emit_json(out, NULL, member);
        }
        emit_object_end(out);
        break;
    case JSON_ARRAY:
        emit_array(out, key);
        json_array_foreach (value, index, member)
            emit_json(out, NULL, member);
        emit_array_end(out);
        break;
    case JSON_STRING:
        emit_span(out, key, span_of_json(value));
        break;
    case JSON_INTEGER:
        emit_int(out, key, json_integer_value(value));
        break;
    case JSON_REAL:
        emit_double(out, key, json_real_value(value));
        break;
    case JSON_TRUE:
    case JSON_FALSE:
        emit_bool(out, key, json_is_true(value));
        break;
    case JSON_NULL:
        emit_null(out, key);
        break;
    }
}
