/* Elements and tensors for tests. */
#pragma once

#include <math.h>

#include "base/arena.h"
#include "streams/tensor/tensor.h"

/* The value must be exact in the type. */
static inline void element_write(enum datatype type, void *elements, size_t index, long double value)
{
    union {
        uint64_t integer;
        uint32_t bits;
        float single;
        double wide;
    } as = { 0 };
    if (type == DT_FLOAT64) {
        as.wide = (double)value;
    } else if (type == DT_FLOAT16) {
        while (isnan(value) ? !isnan(datatype_widen_float16(as.bits))
                            : datatype_widen_float16(as.bits) < fabsl(value))
            as.bits++;
        as.bits |= signbit(value) ? 0x8000 : 0;
    } else if (datatype_is_float(type)) {
        as.single = (float)value;
        as.bits >>= type == DT_BFLOAT16 ? 16 : 0;
    } else {
        as.integer = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    }
    memcpy((char *)elements + index * datatype_size(type), &as, datatype_size(type));
}

/* A tensor that belongs to the arena. With NULL for `values` it counts up from 0. */
static inline struct tensor *tensor_of(struct arena *arena, enum datatype type, struct shape shape,
                                       const long double *values)
{
    struct blob *data = blob_new();
    blob_reserve(data, data->len = shape_count(&shape) * datatype_size(type));
    for (size_t i = 0; i < shape_count(&shape); i++)
        element_write(type, data->data, i, values ? values[i] : i);
    struct tensor *tensor = tensor_pin_in(arena, tensor_new(type, &shape, data, NULL, &(struct error){ 0 }));
    tensor_release(tensor);
    return tensor;
}

#define VALUES(...) ((const long double[]){ __VA_ARGS__ })
#define ROW_OF(arena, type, ...) \
    tensor_of(arena, type, (struct shape){ 1, { COUNT_OF(VALUES(__VA_ARGS__)) } }, VALUES(__VA_ARGS__))
