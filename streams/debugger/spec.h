/* What a watchpoint asks. It never changes, and its hits share it, so they outlive the watchpoint. */
#pragma once

#include "base/field.h"
#include "streams/debugger/catalogue.h"

struct watch_spec {
    int64_t id;
    const struct catalogue_entry *entry;
    const struct recommendation *recommendation; /* NULL unless we suggested it */
    size_t count;
    struct spec_parameter {
        const struct catalogue_parameter *row;
        double value;
    } parameters[SPEC_MAX_PARAMETERS]; /* as given */
    unsigned references;
};

/* From {"id", "params": [{"name", "value"}]}. */
bool spec_read(const json_t *condition, struct watch_spec *spec, struct error *err);
struct watch_spec spec_recommended(const struct recommendation *recommendation);

/* Into an open object: "id", "watch_condition" and perhaps "name". A hit may have its threshold's `actual`.
 */
void spec_emit_members(struct buffer *out, const struct watch_spec *spec, bool is_hit, const double *actual);
void spec_emit_threshold(struct buffer *out, const char *key, double value);

/* The value that the job gets for a parameter, if it is enabled. */
bool spec_value(const struct watch_spec *spec, const struct catalogue_parameter *row, double *value);

/* The parameter that a hit gives an actual value for, or NULL. */
const struct catalogue_parameter *spec_threshold(const struct watch_spec *spec);

struct condition spec_condition(const struct watch_spec *spec);

struct watch_spec *spec_pin(struct watch_spec *spec);
void spec_release(struct watch_spec *spec); /* accepts NULL */
