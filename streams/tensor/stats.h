/* Statistics of elements, gathered piece by piece in one pass. */
#pragma once

#include "proto/datatype.h"

/* Begin with `(struct stats){ .type = TYPE }`. It is complete after every piece. For statistics that a job
 * sent, fill in the fields and call stats_set_mean. A true is above zero and a false is zero. */
struct stats {
    enum datatype type;
    uint64_t count;                    /* the sum of the six below */
    uint64_t negative, zero, positive; /* finite elements */
    uint64_t nan, neg_inf, pos_inf;
    long double min, max, sum; /* of the finite elements, or 0; the extremes are exact */
};

/* `elements` need not be aligned. A mebibyte takes about 0.1 ms. */
void stats_add(struct stats *stats, const void *elements, size_t count);

/* For data that is still arriving: `data` is all of it so far, cut anywhere. Adds what is new, but leaves up
 * to a few KiB for the next call or for tensor_new, so that the sum does not depend on the cuts. */
void stats_follow(struct stats *stats, struct span data);

/* Adds `part`, which is of other elements. */
void stats_merge(struct stats *stats, const struct stats *part);

static inline uint64_t stats_finite(const struct stats *stats)
{
    return stats->negative + stats->zero + stats->positive;
}

static inline uint64_t stats_nonfinite(const struct stats *stats)
{
    return stats->nan + stats->neg_inf + stats->pos_inf;
}

static inline double stats_mean(const struct stats *stats)
{
    return (double)(stats->sum / (stats_finite(stats) ? stats_finite(stats) : 1));
}

/* Call it after setting the counts. */
static inline void stats_set_mean(struct stats *stats, double mean)
{
    stats->sum = (long double)mean * (stats_finite(stats) ? stats_finite(stats) : 1);
}
