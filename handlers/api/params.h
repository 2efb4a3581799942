/* Typed parameters from a request's query or JSON body.
 *
 * Each getter leaves `*value` alone when the parameter is absent, null or (in a query) empty, so the
 * caller sets the default first. On a wrong type it sets the request's error and returns false. */
#pragma once

#include <jansson.h>

#include "reactor/request.h"

/* MISSING_PARAMETER if it is absent or empty. */
bool query_required(struct request *req, const char *name, struct span *value);

/* WRONG_TYPE if it does not parse; BAD_VALUE if it is out of range. */
bool query_int(struct request *req, const char *name, int64_t least, int64_t most, int64_t *value);
bool query_double(struct request *req, const char *name, double *value);
bool query_bool(struct request *req, const char *name, bool *value); /* true, false, 1 or 0 */

/* The body as a JSON object, which lasts as long as the request; an empty body is {}.
 * Anything else gives NULL and an error of the given kind. */
json_t *body_object(struct request *req, const struct error_kind *kind);

/* The same for a body of any JSON type. */
json_t *body_json(struct request *req, const struct error_kind *kind);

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

static inline struct span span_of_json(const json_t *string)
{
    return (struct span){ json_string_value(string), json_string_length(string) };
}

/* Writes a jansson value with the streaming writer. */
void emit_json(struct buffer *out, const char *key, const json_t *value);
