#include "proto/shape.h"

#include <inttypes.h>

/* Small enough that strides and sizes in bytes cannot overflow, whatever the type is widened to. */
#define MOST_ELEMENTS ((uint64_t)1 << 59)

bool shape_bytes(const struct shape *shape, enum datatype type, uint64_t *bytes)
{
    uint64_t product = 1;
    for (size_t axis = 0; axis < shape->rank; axis++) {
        int64_t size = shape->dims[axis];
        if (size < 0 || __builtin_mul_overflow(product, (uint64_t)MAX(size, 1), &product))
            return false;
    }
    if (product > MOST_ELEMENTS || !datatype_size(type))
        return false;
    *bytes = shape_count(shape) * datatype_size(type);
    return true;
}

size_t shape_count(const struct shape *shape)
{
    size_t count = 1;
    for (size_t axis = 0; axis < shape->rank; axis++)
        count *= (size_t)shape->dims[axis];
    return count;
}

bool shape_equal(const struct shape *a, const struct shape *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

void shape_unravel(const struct shape *shape, size_t position, int64_t index[SHAPE_MAX_RANK])
{
    for (size_t axis = shape->rank; axis-- > 0;) {
        size_t size = (size_t)MAX(shape->dims[axis], 1);
        index[axis] = (int64_t)(position % size);
        position /= size;
    }
}

void shape_format(struct buffer *out, const int64_t *dims, size_t rank)
{
    buffer_add_byte(out, '[');
    for (size_t axis = 0; axis < rank; axis++)
        buffer_format(out, "%s%" PRId64, axis ? ", " : "", dims[axis]);
    buffer_add_byte(out, ']');
}
