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

/* Writes a jansson value with the streaming writer. */
void field_emit(struct buffer *out, const char *key, const json_t *value);

/* The object, or {} for NULL. */
void field_emit_object(struct buffer *out, const char *key, const json_t *object);

/* Gives the value back, to last as long as the arena. It accepts NULL. */
json_t *field_keep(struct arena *arena, json_t *value);
