#include "streams/tensor/distance.h"

#include <math.h>

#include "streams/tensor/kernels.h"

static double error_between(long double a, long double b, bool integers)
{
    if (isfinite(a) && isfinite(b))
        return integers ? (double)fabsl(a - b) : fabs((double)a - (double)b);
    return a == b || (isnan(a) && isnan(b)) ? 0 : INFINITY;
}

static void add_one_by_one(struct distance *distance, const void *a, const void *b, size_t count)
{
    bool integers = !datatype_is_float(distance->type_a) && !datatype_is_float(distance->type_b);
    for (size_t i = 0; i < count; i++) {
        long double x = datatype_read(distance->type_a, a, i), y = datatype_read(distance->type_b, b, i);
        double error = error_between(x, y, integers);
        distance->beyond +=
            isinf(error) || (error > 0 && error > distance->atol + distance->rtol * fabs((double)y));
        if (error > distance->largest_error || distance->count + i == 0) {
            distance->largest_error = error;
            distance->largest_at = distance->count + i;
            distance->largest_a = x;
            distance->largest_b = y;
        }
    }
}

static bool is_exact_in_double(enum datatype type)
{
    return type != DT_INT64 && type != DT_UINT64;
}

static void add_block(struct distance *distance, const void *a, const void *b, size_t count)
{
    const struct kernels *kernels = kernels_for(count);
    double x[KERNEL_BLOCK], y[KERNEL_BLOCK], largest;
    kernels->widen(distance->type_a, a, count, x);
    kernels->widen(distance->type_b, b, count, y);
    struct product_sums sums = { distance->ab, distance->aa, distance->bb };
    kernels->sum_products(x, y, count, &sums);
    distance->ab = sums.ab;
    distance->aa = sums.aa;
    distance->bb = sums.bb;

    /* Few blocks hold a new largest error or a non-finite element, and only those need a closer look. */
    size_t close =
        kernels->count_close(x, y, count, (struct tolerance){ distance->rtol, distance->atol }, &largest);
    if (!distance->count || largest > distance->largest_error || isinf(largest) ||
        !is_exact_in_double(distance->type_a) || !is_exact_in_double(distance->type_b))
        add_one_by_one(distance, a, b, count);
    else
        distance->beyond += count - close;
    distance->count += count;
}

void distance_add(struct distance *distance, const void *a, const void *b, size_t count)
{
    for (size_t at = 0, block; at < count; at += block) {
        block = kernel_block(count - at);
        add_block(distance, kernel_address(distance->type_a, a, at), kernel_address(distance->type_b, b, at),
                  block);
    }
}

double distance_cosine(const struct distance *distance)
{
    if (distance->aa == 0 || distance->bb == 0)
        return distance->aa == distance->bb;
    double cosine = (double)(distance->ab / (sqrtl(distance->aa) * sqrtl(distance->bb)));
    return MAX(-1, MIN(cosine, 1));
}
