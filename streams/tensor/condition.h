/* What a watchpoint asks of a tensor. check.h evaluates it. */
#pragma once

#include "base/span.h"

/* The numbers are those on the wire. */
enum condition_kind {
    CONDITION_OPERATOR_OVERFLOW = 2, /* the device says so: values never hit it */
    CONDITION_OVERFLOW = 13,
    CONDITION_INITIALIZATION = 14,
    CONDITION_TOO_LARGE = 15,
    CONDITION_TOO_SMALL = 16,
    CONDITION_ALL_ZERO = 17,
    CONDITION_CHANGE_TOO_LARGE = 18,
    CONDITION_CHANGE_TOO_SMALL = 19,
    CONDITION_NOT_CHANGED = 20,
    CONDITION_RANGE = 21,
};

/* The bits of a hit's error code. */
enum condition_error {
    CONDITION_ERROR_NAN = 1,
    CONDITION_ERROR_INF = 2,
    CONDITION_ERROR_NO_PREVIOUS = 4,
    CONDITION_ERROR_OUT_OF_MEMORY = 8,
    CONDITION_ERROR_NO_HISTORY = 16,
};

enum measure {
    MEASURE_NONE, /* the parameter is a setting, such as rtol */
    MEASURE_MAX,
    MEASURE_MIN,
    MEASURE_MAX_MIN,
    MEASURE_MEAN,
    MEASURE_ABS_MEAN,
    MEASURE_ZERO_PERCENTAGE,
    MEASURE_RANGE_PERCENTAGE,
    MEASURE_UPDATE_RATIO,
};

struct parameter_row {
    const char *name;
    enum measure measure;
    enum { HOLDS_ABOVE, HOLDS_BELOW, HOLDS_FROM } holds;
};

/* A setting of CONDITION_OVERFLOW: -inf does not hit it. */
#define SKIPS_MASKS "skips_masks"

enum { CONDITION_MAX_PARAMETERS = 8 };

/* Begin with `(struct condition){ .kind = KIND }`. It is hit if any parameter holds. */
struct condition {
    enum condition_kind kind;
    size_t count;
    struct condition_parameter {
        const struct parameter_row *row;
        double value;
    } parameters[CONDITION_MAX_PARAMETERS];
};

/* False if no condition has a parameter of that name, or there are too many. */
bool condition_add(struct condition *condition, struct span name, double value);

double condition_setting(const struct condition *condition, const char *name, double fallback);

static inline bool condition_needs_previous(enum condition_kind kind)
{
    return kind >= CONDITION_CHANGE_TOO_LARGE && kind <= CONDITION_NOT_CHANGED;
}
