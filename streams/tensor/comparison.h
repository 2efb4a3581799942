/* The difference d = current - previous of two tensors, which is never stored.
 *
 * Integers do not wrap, floats are subtracted as doubles, and booleans count as 0 and 1. Each finite d
 * becomes 0 if |d| <= tolerance * the largest finite |d|. */
#pragma once

#include "streams/tensor/tensor.h"

/* It may be copied. The caller keeps both tensors pinned while it is in use. */
struct comparison {
    const struct tensor *current, *previous;
    double tolerance;
    bool done;
    struct stats stats;    /* of d, once done; the type is DT_FLOAT64 or DT_INT64 */
    long double threshold; /* 0 until the largest |d| is known */
};

static inline enum datatype comparison_type(enum datatype type)
{
    return datatype_is_float(type) ? DT_FLOAT64 : DT_INT64;
}

/* The tensors have one type and shape, and the tolerance is from 0 to 1. */
struct comparison comparison_begin(const struct tensor *current, const struct tensor *previous,
                                   double tolerance);

/* It takes one pass with tolerance 0, and otherwise two. */
enum outcome comparison_step(struct comparison *comparison);

/* The d of one element. With a tolerance above 0 the comparison must be done. */
long double comparison_element(const struct comparison *comparison, size_t position);
