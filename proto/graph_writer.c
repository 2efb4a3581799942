#include "proto/graph_writer.h"

#include "base/decimal.h"
#include "proto/wire_put.h"

enum { INPUT_NAME = 1, INPUT_TYPE, ATTRIBUTE_NAME = 1, ATTRIBUTE_VALUE };
enum { TYPE_KIND = 1, TYPE_TENSOR, TYPE_SEQUENCE, SEQUENCE_ELEMENT = 1 };
enum { TENSOR_ELEMENT_TYPE = 1, TENSOR_SHAPE, SHAPE_AXIS = 1, AXIS_SIZE = 1 };

static void put_id(struct buffer *out, uint32_t field, uint32_t id)
{
    char digits[DECIMAL_MAX_LENGTH];
    wire_put_bytes(out, field, (struct span){ digits, decimal_from_uint(digits, id) });
}

void graph_writer_identity(struct buffer *out, uint32_t id, struct span name, struct span op_type)
{
    struct span scope, last;
    span_split_last(name, '/', &scope, &last);
    put_id(out, NODE_NAME, id);
    wire_put_bytes(out, NODE_OP_TYPE, op_type);
    wire_put_bytes(out, NODE_SCOPE, scope);
    wire_put_bytes(out, NODE_FULL_NAME, name);
}

void graph_writer_input(struct buffer *out, uint32_t id, bool is_control)
{
    size_t input = wire_put_open(out, NODE_INPUT);
    put_id(out, INPUT_NAME, id);
    if (is_control)
        wire_put_varint(out, INPUT_TYPE, CONTROL_EDGE);
    wire_put_close(out, input);
}

static void put_tensor_type(struct buffer *out, uint32_t field, const struct graph_slot *slot)
{
    size_t type = wire_put_open(out, field);
    wire_put_varint(out, TYPE_KIND, DT_TENSOR);
    size_t tensor = wire_put_open(out, TYPE_TENSOR);
    wire_put_varint(out, TENSOR_ELEMENT_TYPE, slot->dtype);
    size_t shape = wire_put_open(out, TENSOR_SHAPE);
    for (size_t i = 0; i < slot->shape.rank; i++) {
        size_t axis = wire_put_open(out, SHAPE_AXIS);
        wire_put_varint(out, AXIS_SIZE, (uint64_t)slot->shape.dims[i]);
        wire_put_close(out, axis);
    }
    wire_put_close(out, shape);
    wire_put_close(out, tensor);
    wire_put_close(out, type);
}

void graph_writer_outputs(struct buffer *out, const struct graph_slot *slots, size_t count)
{
    if (count == 1)
        put_tensor_type(out, NODE_OUTPUT_TYPE, slots);
    if (count <= 1)
        return;
    size_t type = wire_put_open(out, NODE_OUTPUT_TYPE);
    wire_put_varint(out, TYPE_KIND, DT_TUPLE);
    size_t sequence = wire_put_open(out, TYPE_SEQUENCE);
    for (size_t i = 0; i < count; i++)
        put_tensor_type(out, SEQUENCE_ELEMENT, &slots[i]);
    wire_put_close(out, sequence);
    wire_put_close(out, type);
}

static void put_shown(struct buffer *out, uint32_t field, struct span text)
{
    const struct span ellipsis = SPAN("…");
    size_t opened = wire_put_open(out, field);
    if (text.len > GRAPH_MAX_SHOWN_VALUE) {
        buffer_add(out,
                   span_common_start(text, (struct span){ text.ptr, GRAPH_MAX_SHOWN_VALUE - ellipsis.len }));
        text = ellipsis;
    }
    buffer_add(out, text);
    wire_put_close(out, opened);
}

void graph_writer_attribute(struct buffer *out, struct span name, struct span text)
{
    size_t attribute = wire_put_open(out, NODE_ATTRIBUTE);
    put_shown(out, ATTRIBUTE_NAME, name);
    put_shown(out, ATTRIBUTE_VALUE, text);
    wire_put_close(out, attribute);
}
