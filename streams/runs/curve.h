/* A range of a strand, reduced to a width for drawing. No spike is lost, and smoothing sees every point.
 * docs/api/runs.md has the rules. */
#pragma once

#include "streams/runs/strands.h"

enum curve_axis { AXIS_STEP, AXIS_TIME, AXIS_RELATIVE, AXIS_INDEX, AXIS_TAG };

struct curve_query {
    enum curve_axis axis;
    double from, to; /* may be infinite */
    size_t width;
    double smoothing; /* from 0 to below 1 */
};

struct curve_bucket {
    double x, x_last;
    int64_t step;
    uint64_t count, nonfinite;
    double first, last;
    double min, max, smoothed; /* NaN if nothing in it is finite */
    double fault, fault_x;     /* its first value that is not finite, if it has one */
    size_t number;             /* of its first point */
};

/* Some points of the tag that is the axis. They give the value at each step from the first's to `last`. */
struct curve_ruler {
    struct sample samples[SERIES_BLOCK];
    size_t count, at;
    int64_t last;
};

struct curve {
    /* Once curve_step is done: */
    struct curve_bucket *buckets;
    size_t count;
    uint64_t total;

    struct curve_query query;
    const struct strands *strands, *axis;
    struct strand strand;
    size_t first, at, end; /* the range lies among these numbers */
    bool is_measured;      /* the first pass is over, which finds how many points there are and where */
    double origin, least, greatest;
    double average, weight;
    struct curve_ruler ruler;
};

/* `buckets` has room for the query's width. `axis` is for AXIS_TAG. Before each later turn, both
 * arrangements must have followed their tags. */
void curve_begin(struct curve *curve, const struct strands *strands, struct strand strand,
                 const struct strands *axis, struct curve_query query, struct curve_bucket *buckets);

enum outcome curve_step(struct curve *curve);

static inline bool curve_is_exact(const struct curve *curve)
{
    return curve->total <= curve->query.width;
}
