#include "proto/tf_tensor.h"

enum { DTYPE = 1, SHAPE = 2, CONTENT = 4, STRINGS = 8 };

/* By TensorFlow's dtype: our name for it, and the list that holds its elements if `content` does not. */
static const struct element_row {
    enum datatype type;
    uint32_t list;
    enum wire_type wire;
} elements[] = {
    [1] = { DT_FLOAT32, 5, WIRE_FIXED32 },   [2] = { DT_FLOAT64, 6, WIRE_FIXED64 },
    [3] = { DT_INT32, 7, WIRE_VARINT },      [4] = { DT_UINT8, 7, WIRE_VARINT },
    [5] = { DT_INT16, 7, WIRE_VARINT },      [6] = { DT_INT8, 7, WIRE_VARINT },
    [9] = { DT_INT64, 10, WIRE_VARINT },     [10] = { DT_BOOL, 11, WIRE_VARINT },
    [14] = { DT_BFLOAT16, 13, WIRE_VARINT }, [19] = { DT_FLOAT16, 13, WIRE_VARINT },
};

static bool decode_shape(struct shape *shape, struct span bytes)
{
    struct wire_reader reader = { .rest = bytes };
    for (struct wire_field dim, parts[2]; wire_next(&reader, &dim);)
        if (dim.number == 2 && !(wire_last_fields(dim.bytes, parts, COUNT_OF(parts)) &&
                                 shape_add_axis(shape, (int64_t)parts[1].value)))
            return false;
    return !reader.damaged;
}

bool tf_tensor_decode(struct tf_tensor *tensor, struct span bytes)
{
    tensor->dtype = tensor->shape.rank = 0;
    tensor->content = (struct span){ 0 };
    tensor->message = bytes;
    struct wire_reader reader = { .rest = bytes };
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (field.number == DTYPE)
            tensor->dtype = field.value;
        else if (field.number == CONTENT)
            tensor->content = field.bytes;
        else if (field.number == SHAPE && !decode_shape(&tensor->shape, field.bytes))
            return false;
    }
    uint64_t count;
    if (reader.damaged || !shape_bytes(&tensor->shape, DT_UINT8, &count))
        return false;
    tensor->count = count;
    return true;
}

bool tf_tensor_decode_pr_curve(struct tf_tensor *tensor, struct span bytes)
{
    return tf_tensor_decode(tensor, bytes) && tensor->shape.rank == 2 &&
           tensor->shape.dims[0] == PR_CURVE_ROWS && tensor->shape.dims[1] <= PR_CURVE_MAX_THRESHOLDS;
}

static bool read_list(const struct tf_tensor *tensor, const struct element_row *row, double *numbers)
{
    size_t filled = 0;
    struct wire_reader reader = { .rest = tensor->message };
    for (struct wire_field field; wire_next(&reader, &field);) {
        uint64_t bits;
        while (field.number == row->list && filled < tensor->count &&
               wire_next_repeated(&reader, &field, row->wire, &bits))
            numbers[filled++] = (double)datatype_read(row->type, &bits, 0);
    }
    /* A short list repeats its last value, and an empty one means zeros. */
    for (; filled < tensor->count; filled++)
        numbers[filled] = filled ? numbers[filled - 1] : 0;
    return !reader.damaged;
}

bool tf_tensor_numbers(const struct tf_tensor *tensor, double *numbers)
{
    if (tensor->dtype >= COUNT_OF(elements) || !elements[tensor->dtype].list)
        return false;
    const struct element_row *row = &elements[tensor->dtype];
    if (!tensor->content.len)
        return read_list(tensor, row, numbers);
    if (tensor->content.len != tensor->count * datatype_size(row->type))
        return false;
    for (size_t i = 0; i < tensor->count; i++)
        numbers[i] = (double)datatype_read(row->type, tensor->content.ptr, i);
    return true;
}

bool tf_tensor_next_string(struct wire_reader *reader, struct span *string)
{
    return wire_next_bytes(reader, STRINGS, string);
}
