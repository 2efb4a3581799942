#include "proto/anf_tensor.h"

enum { DIMS = 1, DATA_TYPE = 2, FLOAT_DATA = 3 };

bool anf_tensor_decode(struct anf_tensor *tensor, struct span bytes)
{
    *tensor = (struct anf_tensor){ .fields.rest = bytes };
    uint64_t found = 0, needed, size;
    struct wire_reader reader = { .rest = bytes };
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (field.number == DATA_TYPE)
            tensor->type = datatype_of((int64_t)field.value);
        if (field.number == FLOAT_DATA && field.bytes.len % sizeof(float))
            return false;
        if (field.number == FLOAT_DATA)
            found += field.type == WIRE_FIXED32 ? sizeof(float) : field.bytes.len;
        while (field.number == DIMS && wire_next_repeated(&reader, &field, WIRE_VARINT, &size))
            if (!shape_add_axis(&tensor->shape, (int64_t)size))
                return false;
    }
    tensor->count = found / sizeof(float);
    return !reader.damaged && shape_bytes(&tensor->shape, DT_FLOAT32, &needed) && found == needed;
}

size_t anf_tensor_take(struct anf_tensor *tensor, void *floats, size_t most)
{
    char *at = floats, *end = at + most * sizeof(float);
    while (at < end) {
        struct wire_field field;
        if (tensor->packed.len) {
            struct span part = span_take(&tensor->packed, (size_t)(end - at));
            at = mempcpy(at, part.ptr, part.len);
        } else if (!wire_next(&tensor->fields, &field)) {
            break;
        } else if (field.number == FLOAT_DATA && field.type == WIRE_FIXED32) {
            at = mempcpy(at, &field.value, sizeof(float));
        } else if (field.number == FLOAT_DATA) {
            tensor->packed = field.bytes;
        }
    }
    return (size_t)(at - (char *)floats) / sizeof(float);
}

/* Decodes the Point that is field `number` of the message. */
static bool decode_points(struct landscape_points *points, struct span message, uint32_t number)
{
    struct span point;
    bool ok = wire_find_bytes(message, number, &point);
    for (uint32_t axis = 0; ok && axis < COUNT_OF(points->axes); axis++)
        ok = wire_find_bytes(point, axis + 1, &points->axes[axis]);
    return ok;
}

bool anf_tensor_decode_landscape(struct landscape *landscape, struct span bytes)
{
    *landscape = (struct landscape){ 0 };
    struct span metadata;
    struct wire_field fields[4];
    if (!wire_find_bytes(bytes, 2, &landscape->loss_path) || !wire_find_bytes(bytes, 3, &metadata) ||
        !wire_last_fields(metadata, fields, COUNT_OF(fields)))
        return false;
    landscape->decomposition = fields[1].bytes;
    landscape->unit = fields[2].bytes;
    landscape->steps_per_epoch = (int32_t)fields[3].value;
    return decode_points(&landscape->surface, bytes, 1) &&
           decode_points(&landscape->path, landscape->loss_path, 2) &&
           decode_points(&landscape->convergence, bytes, 4);
}

bool anf_tensor_intervals(const struct landscape *landscape, struct buffer *intervals)
{
    struct wire_reader reader = { .rest = landscape->loss_path };
    for (struct wire_field field; wire_next(&reader, &field);)
        for (uint64_t bits; field.number == 1 && wire_next_repeated(&reader, &field, WIRE_VARINT, &bits);)
            buffer_add(intervals, (struct span){ (const char *)&bits, sizeof(int32_t) });
    return !reader.damaged;
}
