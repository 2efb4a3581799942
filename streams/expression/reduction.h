/* NumPy's reductions of a term, over one axis or all, a turn at a time. */
#pragma once

#include "streams/expression/term.h"

enum reducer {
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_ARGMIN,
    REDUCE_ARGMAX,
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_STD,
    REDUCE_ANY,
    REDUCE_ALL,
    REDUCER_COUNT
};

extern const char *const REDUCER_NAMES[REDUCER_COUNT];

struct reduction;

/* It belongs to the arena, and uses the term up. `axis` may be NULL, or count from the end. The result's
 * bytes are taken from `*budget`. */
struct reduction *reduction_new(struct arena *arena, enum reducer reducer, struct term *term,
                                const int64_t *axis, size_t *budget, struct error *err);

/* Sets `*result` when it is complete. */
enum outcome reduction_step(struct reduction *reduction, struct term **result, struct error *err);
