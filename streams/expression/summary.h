/* What a person wants to know of a term at a glance. It takes two passes, or one over a whole tensor. */
#pragma once

#include "streams/expression/term.h"

enum nonfinite_kind { KIND_NAN, KIND_POS_INF, KIND_NEG_INF, NONFINITE_KINDS };

struct value_range {
    double low, high;
};

struct summary_options {
    size_t bins;
    size_t first; /* how many positions to keep of each kind */
    const struct value_range *ranges;
    size_t range_count;
};

struct summary {
    struct term *term;
    struct summary_options options;
    struct stats stats;
    uint64_t *histogram;
    uint64_t in_ranges;
    struct {
        size_t *positions;
        size_t count;
    } first[NONFINITE_KINDS];
    size_t position;     /* in the second pass */
    long double squares; /* of the deviations from the mean, in a unit that keeps them in range */
};

struct summary *summary_new(struct arena *arena, struct term *term, struct summary_options options);

enum outcome summary_step(struct summary *summary);

double summary_std(const struct summary *summary); /* of the finite elements; NaN with none */
