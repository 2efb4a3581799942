/* Typed members of a JSON object. Each getter leaves `*value` alone when the member is absent or null, so the
 * caller sets the default first. On a wrong type it sets the error and returns false. */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* An object's members, and the error that a wrong type is. `json` may be NULL, for no members. */
struct fields {
    json_t *json;
    const struct error_kind *wrong_type;
    struct error *err;
};

bool field_string(struct fields from, const char *name, struct span *value);
bool field_int(struct fields from, const char *name, int64_t *value);
bool field_double(struct fields from, const char *name, double *value);
bool field_bool(struct fields from, const char *name, bool *value);
bool field_array(struct fields from, const char *name, json_t **value);
bool field_strings(struct fields from, const char *name, json_t **value);      /* a list of strings alone */
bool field_object(struct fields from, const char *name, struct fields *value); /* always fills `value` */

static inline struct span field_span(const json_t *string)
{
    return (struct span){ json_string_value(string), json_string_length(string) };
}

/* For our own files: a member that is absent, or of another type, reads as empty or 0. */
static inline struct span field_text_of(const json_t *object, const char *name)
{
    return span_of(json_string_value(json_object_get(object, name)));
}

static inline int64_t field_int_of(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static inline double field_number_of(const json_t *object, const char *name)
{
    return json_number_value(json_object_get(object, name));
}

/* A string of any bytes: those that are not UTF-8 are repaired. */
json_t *field_new_text(struct span text);

/* Writes a jansson value with the streaming writer. */
void field_emit(struct buffer *out, const char *key, const json_t *value);

/* The object, or {} for NULL. */
void field_emit_object(struct buffer *out, const char *key, const json_t *object);

/* Gives the value back, to last as long as the arena. It accepts NULL. */
json_t *field_keep(struct arena *arena, json_t *value);
