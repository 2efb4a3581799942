/* The sizes of a tensor's axes. All zeros is the shape of a scalar. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "proto/datatype.h"

enum { SHAPE_MAX_RANK = 32 };

struct shape {
    size_t rank;
    int64_t dims[SHAPE_MAX_RANK];
};

/* False if the rank is at its limit. */
static inline bool shape_add_axis(struct shape *shape, int64_t size)
{
    if (shape->rank == SHAPE_MAX_RANK)
        return false;
    shape->dims[shape->rank++] = size;
    return true;
}

/* The size of the data. False if the type is no element type, a size is negative, or the product of the
 * sizes that are not 0 is past 2^59. */
bool shape_bytes(const struct shape *shape, enum datatype type, uint64_t *bytes);

/* The number of elements of a shape that shape_bytes accepts. */
size_t shape_count(const struct shape *shape);

bool shape_equal(const struct shape *a, const struct shape *b);

/* The index on each axis of the element at `position` in storage order. */
void shape_unravel(const struct shape *shape, size_t position, int64_t index[SHAPE_MAX_RANK]);

/* Appends "[2, 3]". */
void shape_format(struct buffer *out, const int64_t *dims, size_t rank);
