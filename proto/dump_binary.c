#include "proto/dump_binary.h"

#include "proto/wire.h"

enum { HEADER_OUTPUT = 3, HEADER_INPUT = 4 };
enum { TENSOR_TYPE = 1, TENSOR_SHAPE = 3, INPUT_SIZE = 5, OUTPUT_SIZE = 6, SHAPE_DIMS = 1 };

static const enum datatype types[] = {
    DT_UNDEFINED, DT_FLOAT32, DT_FLOAT16, DT_INT8,   DT_UINT8, DT_INT16,   DT_UINT16,
    DT_INT32,     DT_INT64,   DT_UINT32,  DT_UINT64, DT_BOOL,  DT_FLOAT64,
};

static bool read_shape(struct span message, struct shape *shape)
{
    struct wire_reader reader = { message };
    uint64_t size;
    for (struct wire_field field; wire_next(&reader, &field);)
        while (field.number == SHAPE_DIMS && wire_next_repeated(&reader, &field, WIRE_VARINT, &size))
            if (!shape_add_axis(shape, (int64_t)size))
                return false;
    return !reader.damaged;
}

/* `data_bytes` becomes the size as the header gives it. */
static bool read_tensor(struct span message, uint32_t size_field, struct npy_header *tensor)
{
    struct wire_reader reader = { message };
    bool ok = true;
    *tensor = (struct npy_header){ 0 };
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (field.number == TENSOR_TYPE && field.value < COUNT_OF(types))
            tensor->type = types[field.value];
        else if (field.number == TENSOR_SHAPE)
            ok &= read_shape(field.bytes, &tensor->shape);
        else if (field.number == size_field)
            tensor->data_bytes = field.value;
    }
    return ok && !reader.damaged;
}

size_t dump_binary_count_outputs(struct span header)
{
    struct wire_reader reader = { header };
    size_t count = 0;
    for (struct wire_field field; wire_next(&reader, &field);)
        count += field.number == HEADER_OUTPUT;
    return count;
}

bool dump_binary_find_output(struct span header, uint64_t file_size, size_t slot, struct npy_header *output,
                             struct error *err)
{
    struct wire_reader reader = { header };
    uint64_t offset = DUMP_BINARY_PREFIX + header.len, needed;
    size_t outputs = 0;
    bool ok = true;
    for (struct wire_field field; ok && wire_next(&reader, &field);) {
        struct npy_header other;
        bool is_input = field.number == HEADER_INPUT, is_output = field.number == HEADER_OUTPUT;
        if (is_output && outputs == slot)
            ok = read_tensor(field.bytes, OUTPUT_SIZE, output);
        else if (is_input || (is_output && outputs < slot))
            ok = read_tensor(field.bytes, is_input ? INPUT_SIZE : OUTPUT_SIZE, &other) &&
                 !__builtin_add_overflow(offset, other.data_bytes, &offset);
        outputs += is_output;
    }
    if (!ok || reader.damaged || slot >= outputs)
        return error_set(err, &BAD_VALUE, "its header is damaged");
    if (!shape_bytes(&output->shape, output->type, &needed) || needed > output->data_bytes)
        return error_set(err, &BAD_VALUE, "its type is not read, or its size does not fit its shape");
    if (offset > file_size || needed > file_size - offset)
        return error_set(err, &BAD_VALUE, "it is cut short");
    output->data_offset = offset;
    output->data_bytes = needed;
    return true;
}
