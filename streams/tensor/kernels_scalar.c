#include <math.h>

#include "streams/tensor/kernels.h"

static void widen(enum datatype type, const void *elements, size_t count, double *into)
{
    for (size_t i = 0; i < count; i++)
        into[i] = (double)datatype_read(type, elements, i);
}

static void count_one(struct stats *stats, long double value)
{
    stats->count++;
    if (isnan(value)) {
        stats->nan++;
    } else if (isinf(value)) {
        ++*(value < 0 ? &stats->neg_inf : &stats->pos_inf);
    } else {
        bool first = !stats_finite(stats);
        ++*(value < 0 ? &stats->negative : value > 0 ? &stats->positive : &stats->zero);
        stats->min = first ? value : MIN(stats->min, value);
        stats->max = first ? value : MAX(stats->max, value);
        stats->sum += value;
    }
}

static void counts(enum datatype type, const void *elements, size_t count, struct stats *stats)
{
    struct stats part = { 0 };
    for (size_t i = 0; i < count; i++)
        count_one(&part, datatype_read(type, elements, i));
    stats_merge(stats, &part);
}

static void stats_of_difference(enum datatype type, const void *a, const void *b, size_t count,
                                long double threshold, struct stats *stats)
{
    struct stats part = { 0 };
    for (size_t i = 0; i < count; i++)
        count_one(&part, kernel_difference(type, a, b, i, threshold));
    stats_merge(stats, &part);
}

static void sum_abs(const double *x, size_t count, long double *sum)
{
    for (size_t i = 0; i < count; i++)
        *sum += fabs(x[i]);
}

static void sum_change(const double *x, const double *previous, size_t count, struct change_sums *sums)
{
    for (size_t i = 0; i < count; i++) {
        sums->abs_difference += fabsl((long double)x[i] - previous[i]);
        sums->abs_previous += fabs(previous[i]);
    }
}

static void sum_products(const double *a, const double *b, size_t count, struct product_sums *sums)
{
    for (size_t i = 0; i < count; i++) {
        if (isfinite(a[i]) && isfinite(b[i])) {
            sums->ab += (long double)a[i] * b[i];
            sums->aa += (long double)a[i] * a[i];
            sums->bb += (long double)b[i] * b[i];
        }
    }
}

static size_t count_within(const double *x, size_t count, double low, double high)
{
    size_t within = 0;
    for (size_t i = 0; i < count; i++)
        within += x[i] >= low && x[i] <= high;
    return within;
}

static size_t count_close(const double *a, const double *b, size_t count, struct tolerance tolerance,
                          double *largest)
{
    size_t close = 0;
    *largest = 0;
    for (size_t i = 0; i < count; i++) {
        double error = fabs(a[i] - b[i]);
        close += error <= tolerance.atol + tolerance.rtol * fabs(b[i]);
        *largest = isnan(error) ? INFINITY : MAX(*largest, error);
    }
    return close;
}

const struct kernels KERNELS_SCALAR = {
    "scalar",   widen,        counts,       stats_of_difference, sum_abs,
    sum_change, sum_products, count_within, count_close,
};
