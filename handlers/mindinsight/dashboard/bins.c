#include "handlers/mindinsight/dashboard/bins.h"

#include <math.h>

size_t bins_for(double values)
{
    if (!(values > 0))
        return 1;
    return values <= 5 ? 2 : values <= 10 ? 3 : values <= 280 ? (size_t)ceil(values / 10) + 1 : BINS_MAX;
}

struct bins bins_between(double low, double high, size_t count)
{
    if (low == high) {
        low -= 0.5;
        high += 0.5;
    }
    return (struct bins){ low, high, (high - low) / (double)count, count };
}

static size_t nearest_bin(const struct bins *bins, double value)
{
    double place = (value - bins->low) / bins->width;
    return place > 0 ? (size_t)MIN(place, (double)(bins->count - 1)) : 0;
}

size_t bins_find(const struct bins *bins, double value)
{
    size_t index = nearest_bin(bins, value);
    if (index && value < bins_edge(bins, index))
        return index - 1;
    return index + (index + 1 < bins->count && value >= bins_edge(bins, index + 1));
}

void bins_count(const struct bins *bins, const float *values, size_t count, double counts[BINS_MAX])
{
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            counts[bins_find(bins, values[i])]++;
}

void bins_span_add(struct histogram_span *span, const struct histogram *histogram)
{
    double total = 0;
    VECTOR_FOREACH (bucket, &histogram->buckets)
        total += bucket->count;
    if (!(total > 0))
        return;
    double low = isfinite(histogram->min) ? histogram->min : 0;
    double high = isfinite(histogram->max) ? histogram->max : 0;
    bool is_first = span->greatest_total == 0;
    span->low = is_first ? low : MIN(span->low, low);
    span->high = is_first ? high : MAX(span->high, high);
    span->greatest_total = MAX(span->greatest_total, total);
}

struct bins bins_of_span(const struct histogram_span *span)
{
    return bins_between(span->low, span->high, bins_for(span->greatest_total));
}

static int compare_lefts(const void *a, const void *b)
{
    double first = ((const struct histogram_bucket *)a)->left,
           second = ((const struct histogram_bucket *)b)->left;
    return (first > second) - (first < second);
}

/* Counts the buckets that have no width, and keeps the others, in order. */
static void set_points_aside(const struct bins *bins, struct histogram *histogram, double counts[BINS_MAX])
{
    size_t kept = 0;
    VECTOR_FOREACH (bucket, &histogram->buckets) {
        if (bucket->width > 0 && isfinite(bucket->left + bucket->width))
            histogram->buckets.items[kept++] = *bucket;
        else
            counts[nearest_bin(bins, bucket->left)] += bucket->count;
    }
    histogram->buckets.count = kept;
    VECTOR_SORT(&histogram->buckets, compare_lefts);
}

void bins_fill(const struct bins *bins, struct histogram *histogram, double counts[BINS_MAX])
{
    memset(counts, 0, BINS_MAX * sizeof *counts);
    set_points_aside(bins, histogram, counts);
    for (size_t bin = 0, at = 0; bin < bins->count; bin++) {
        double left = bins_edge(bins, bin), right = left + bins->width, sum = 0;
        for (; at < histogram->buckets.count && histogram->buckets.items[at].left < right; at++) {
            const struct histogram_bucket *bucket = &histogram->buckets.items[at];
            double end = bucket->left + bucket->width;
            sum += MAX(0, MIN(right, end) - MAX(left, bucket->left)) / bucket->width * bucket->count;
            if (right <= end)
                break;
        }
        counts[bin] = ceil(counts[bin]) + ceil(sum);
    }
}
