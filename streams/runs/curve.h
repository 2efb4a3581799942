/* A range of a scalar series, reduced to a width for drawing. No spike is lost, and smoothing sees every
 * point. docs/api/runs.md has the rules. */
#pragma once

#include "streams/runs/series.h"

enum curve_axis { AXIS_STEP, AXIS_TIME, AXIS_RELATIVE };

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
};

struct curve {
    /* Once curve_step has returned false: */
    struct curve_bucket *buckets;
    size_t count;
    uint64_t total;

    struct curve_query query;
    struct series_cursor cursor;
    bool is_measured; /* the first pass is over, which finds how many points there are and where */
    double origin, least, greatest;
    int64_t last_step;
    double average, weight;
};

/* `buckets` has room for the query's width. The series is not empty. */
void curve_begin(struct curve *curve, const struct series *series, struct curve_query query,
                 struct curve_bucket *buckets);

enum outcome curve_step(struct curve *curve, const struct series *series);

static inline bool curve_is_exact(const struct curve *curve)
{
    return curve->total <= curve->query.width;
}
