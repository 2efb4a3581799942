/* How far one tensor is from another, gathered piece by piece.
 *
 * Two elements agree if |a - b| <= atol + rtol * |b|, or both are NaN, or both are the same infinity. A
 * non-finite element that does not agree has an infinite error. */
#pragma once

#include "proto/datatype.h"

struct tolerance {
    double rtol, atol;
};

/* Begin with the first four fields set, and the rest zero. */
struct distance {
    enum datatype type_a, type_b;
    double rtol, atol;

    uint64_t count;
    uint64_t beyond;                  /* elements that do not agree */
    double largest_error;             /* the largest |a - b|, among those that agree too */
    uint64_t largest_at;              /* the first position that has it */
    long double largest_a, largest_b; /* the elements there */
    long double ab, aa, bb;           /* sums of products, over the pairs that are finite */
};

/* The next `count` elements of each tensor, aligned or not. */
void distance_add(struct distance *distance, const void *a, const void *b, size_t count);

/* The cosine similarity of the finite pairs: 1 if both sides are all zero, and 0 if one is. */
double distance_cosine(const struct distance *distance);
