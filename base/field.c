#include "base/field.h"

#include "base/emit.h"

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
        *value = field_span(member);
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

void field_emit(struct buffer *out, const char *key, const json_t *value)
{
    const char *name;
    size_t index;
    json_t *member;
    switch (value ? json_typeof(value) : JSON_NULL) {
    case JSON_OBJECT:
        emit_object(out, key);
        json_object_foreach ((json_t *)value, name, member) {
            emit_key(out, span_of(name));
            field_emit(out, NULL, member);
        }
        emit_object_end(out);
        break;
    case JSON_ARRAY:
        emit_array(out, key);
        json_array_foreach (value, index, member)
            field_emit(out, NULL, member);
        emit_array_end(out);
        break;
    case JSON_STRING:
        emit_span(out, key, field_span(value));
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

void field_emit_object(struct buffer *out, const char *key, const json_t *object)
{
    if (object)
        field_emit(out, key, object);
    else
        emit_raw(out, key, SPAN("{}"));
}

static void release_json(void *json)
{
    json_decref(json);
}

json_t *field_keep(struct arena *arena, json_t *value)
{
    arena_defer(arena, release_json, value);
    return value;
}

json_t *field_new_text(struct span text)
{
    struct buffer quoted = { 0 };
    emit_span(&quoted, NULL, text);
    json_t *string = json_loadb(quoted.data, quoted.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    buffer_free(&quoted);
    return string;
}
