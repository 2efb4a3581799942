/* The inner loops of all tensor arithmetic, in a plain version and one for each vector instruction set.
 * The plain one is the definition: the others differ from it only in the order in which they add. */
#pragma once

#include "base/memory.h"
#include "streams/tensor/distance.h"
#include "streams/tensor/stats.h"

enum {
    KERNEL_BLOCK = 1024, /* elements; as doubles, a few blocks fit the first-level cache */
    KERNEL_STRIDE = 8,   /* vector kernels take multiples of this */
};

/* About half a millisecond of the slower kernels. */
#define KERNEL_TURN ((size_t)256 * KERNEL_BLOCK)

struct change_sums {
    long double abs_difference, abs_previous;
};

struct product_sums {
    long double ab, aa, bb;
};

/* Each takes one block of `count` elements, and adds to the result it is given. Only `double` pointers need
 * be aligned. */
struct kernels {
    const char *name;
    void (*widen)(enum datatype type, const void *elements, size_t count, double *into);
    void (*counts)(enum datatype type, const void *elements, size_t count, struct stats *stats);
    /* Of a - b, where a finite difference up to `threshold` counts as 0. */
    void (*stats_of_difference)(enum datatype type, const void *a, const void *b, size_t count,
                                long double threshold, struct stats *stats);
    void (*sum_abs)(const double *x, size_t count, long double *sum);
    void (*sum_change)(const double *x, const double *previous, size_t count, struct change_sums *sums);
    void (*sum_products)(const double *a, const double *b, size_t count, struct product_sums *sums);
    size_t (*count_within)(const double *x, size_t count, double low, double high);
    /* Those with |a - b| <= atol + rtol * |b|. `largest` gets the largest |a - b|; a NaN counts as infinite.
     */
    size_t (*count_close)(const double *a, const double *b, size_t count, struct tolerance tolerance,
                          double *largest);
};

extern const struct kernels KERNELS_SCALAR;

/* This processor's vector kernels, or NULL. */
const struct kernels *kernels_vector(void);

/* The size of the next block when `left` elements remain. */
static inline size_t kernel_block(size_t left)
{
    return left < KERNEL_STRIDE ? left : MIN(left - left % KERNEL_STRIDE, KERNEL_BLOCK);
}

/* The fastest kernels that take a block of this size. */
static inline const struct kernels *kernels_for(size_t count)
{
    const struct kernels *vector = count % KERNEL_STRIDE ? NULL : kernels_vector();
    return vector ? vector : &KERNELS_SCALAR;
}

static inline const void *kernel_address(enum datatype type, const void *elements, size_t index)
{
    return (const char *)elements + index * datatype_size(type);
}

/* a - b: exact for integers, and rounded to a double for floats. */
static inline long double kernel_difference(enum datatype type, const void *a, const void *b, size_t index,
                                            long double threshold)
{
    long double x = datatype_read(type, a, index), y = datatype_read(type, b, index);
    long double difference = datatype_is_float(type) ? (double)x - (double)y : x - y;
    return difference >= -threshold && difference <= threshold ? 0 : difference;
}
