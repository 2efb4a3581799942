/* Equal bins, as MindInsight draws them. Its counts are rounded up, so one bit of difference could change
 * them: the order of the arithmetic here is part of the protocol. */
#pragma once

#include "proto/histogram.h"

enum { BINS_MAX = 30 };

struct bins {
    double low, high, width;
    size_t count;
};

/* How many bins suit this many values. */
size_t bins_for(double values);

/* Bounds that are equal move half a unit outwards. */
struct bins bins_between(double low, double high, size_t count);

static inline double bins_edge(const struct bins *bins, size_t index)
{
    return index == bins->count ? bins->high : (double)index * bins->width + bins->low;
}

/* The bin of a value between the bounds. A bin includes its left edge, and the last also its right. */
size_t bins_find(const struct bins *bins, double value);

/* Adds each finite one of the floats, which lie between the bounds, to its bin. */
void bins_count(const struct bins *bins, const float *values, size_t count, double counts[BINS_MAX]);

/* What the histograms of one reply have in common. Start with all zeros. */
struct histogram_span {
    double low, high, greatest_total;
};

void bins_span_add(struct histogram_span *span, const struct histogram *histogram);
struct bins bins_of_span(const struct histogram_span *span);

/* Spreads the histogram's counts over the bins. It sorts the buckets. */
void bins_fill(const struct bins *bins, struct histogram *histogram, double counts[BINS_MAX]);
