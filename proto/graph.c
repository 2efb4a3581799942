#include "proto/graph.h"

#include "proto/graph_text.h"

enum { MODEL_GRAPH = 4 };
enum { VALUE_BOOL = 2, SHAPE_AXIS = 1, SEQUENCE_ELEMENT = 1 };

/* Each level of quoting doubles the backslashes, so a small type can have an enormous text. */
#define MAX_TYPE_TEXT (4 * MIB)

/* The last of each of the fields 1 to 3, which is all that the small messages have. */
struct first_fields {
    struct span bytes[4];
    uint64_t numbers[4];
    bool has_number[4];
};

static inline bool read_first_fields(struct span message, struct first_fields *fields)
{
    struct wire_reader reader = { .rest = message };
    struct wire_field field;
    *fields = (struct first_fields){ 0 };
    while (wire_next(&reader, &field)) {
        if (field.number >= COUNT_OF(fields->bytes))
            continue;
        if (field.type == WIRE_BYTES) {
            fields->bytes[field.number] = field.bytes;
        } else if (field.type == WIRE_VARINT) {
            fields->numbers[field.number] = field.value;
            fields->has_number[field.number] = true;
        }
    }
    return !reader.damaged;
}

bool graph_proto_of_model(struct span model, struct span *graph)
{
    return wire_find_bytes(model, MODEL_GRAPH, graph) && graph->ptr;
}

static bool read_input(struct span message, graph_inputs *inputs)
{
    struct first_fields input;
    if (!read_first_fields(message, &input))
        return false;
    if (input.bytes[1].len)
        VECTOR_PUSH(inputs, (struct graph_input){ input.bytes[1].ptr, (uint32_t)input.bytes[1].len,
                                                  input.numbers[2] == CONTROL_EDGE });
    return true;
}

static bool read_attribute(struct span message, enum graph_dialect dialect, struct graph_leaf *leaf)
{
    struct first_fields attribute, value;
    if (!read_first_fields(message, &attribute) || !graph_text_check(attribute.bytes[2], dialect))
        return false;
    if (span_equal(attribute.bytes[1], SPAN("input_is_dynamic_shape")) ||
        span_equal(attribute.bytes[1], SPAN("output_is_dynamic_shape")))
        leaf->marked_dynamic |= read_first_fields(attribute.bytes[2], &value) && value.numbers[VALUE_BOOL];
    return true;
}

bool graph_operator_read(struct span message, enum graph_dialect dialect, struct graph_leaf *leaf,
                         graph_inputs *inputs)
{
    struct span ignored;
    struct span *const places[] = {
        [NODE_NAME] = &leaf->name,
        [NODE_OP_TYPE] = &leaf->op_type,
        [NODE_SCOPE] = &leaf->scope,
        [NODE_OUTPUT_TYPE] = &leaf->type,
        [NODE_OUTPUT_I] = &ignored,
        [NODE_FULL_NAME] = &leaf->full_name,
        [NODE_SOURCE_ADDRESS] = dialect == DIALECT_DEBUGGER ? &leaf->source_address : &ignored,
        [NODE_INSTANCE_NAME] = dialect == DIALECT_ANF_IR ? &leaf->instance_name : &ignored,
    };
    struct wire_reader reader = { .rest = message };
    struct wire_field field;
    bool ok = true;
    *leaf = (struct graph_leaf){ 0 };
    while (ok && wire_next(&reader, &field)) {
        if (field.type != WIRE_BYTES || field.number >= COUNT_OF(places))
            continue;
        if (field.number == NODE_INPUT)
            ok = read_input(field.bytes, inputs);
        else if (field.number == NODE_ATTRIBUTE)
            ok = read_attribute(field.bytes, dialect, leaf);
        else if (places[field.number])
            *places[field.number] = field.bytes;
    }
    return ok && !reader.damaged;
}

bool graph_parameter_read(struct span message, struct graph_leaf *leaf)
{
    struct first_fields fields;
    bool ok = read_first_fields(message, &fields);
    *leaf = (struct graph_leaf){ .name = fields.bytes[1], .type = fields.bytes[2] };
    return ok;
}

bool graph_constant_read(struct span message, struct graph_leaf *leaf)
{
    struct first_fields fields;
    bool ok = read_first_fields(message, &fields);
    *leaf = (struct graph_leaf){ .name = fields.bytes[1], .value = fields.bytes[2] };
    leaf->full_name = fields.bytes[3];
    return ok;
}

bool graph_attribute_next(struct wire_reader *node, struct graph_attribute *attribute, uint64_t *output_i)
{
    struct wire_field field;
    while (wire_next(node, &field)) {
        struct first_fields fields;
        if (field.number == NODE_OUTPUT_I && field.type == WIRE_VARINT) {
            *output_i = field.value;
        } else if (field.number == NODE_ATTRIBUTE && field.type == WIRE_BYTES &&
                   read_first_fields(field.bytes, &fields)) {
            *attribute = (struct graph_attribute){ fields.bytes[1], fields.bytes[2] };
            return true;
        }
    }
    return false;
}

static bool read_tensor_type(struct span message, struct graph_slot *slot)
{
    struct first_fields tensor, dimension;
    bool ok = read_first_fields(message, &tensor);
    struct wire_reader shape = { .rest = tensor.bytes[2] };
    struct span element;
    slot->dtype = datatype_of((int64_t)tensor.numbers[1]);
    slot->shape.rank = 0;
    while (ok && wire_next_bytes(&shape, SHAPE_AXIS, &element))
        ok = read_first_fields(element, &dimension) &&
             shape_add_axis(&slot->shape, (int64_t)dimension.numbers[1]);
    return ok && !shape.damaged;
}

void graph_slot_read(struct span slot_type, struct graph_slot *slot)
{
    struct first_fields type;
    read_first_fields(slot_type, &type);
    slot->dtype = datatype_of((int64_t)type.numbers[1]);
    slot->shape.rank = 0;
    if (slot->dtype == DT_TENSOR)
        read_tensor_type(type.bytes[2], slot);
}

/* As Python's repr quotes a string. */
static void add_quoted(struct buffer *out, struct span text)
{
    char quote = memchr(text.ptr, '\'', text.len) && !memchr(text.ptr, '"', text.len) ? '"' : '\'';
    buffer_add_byte(out, quote);
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == quote || text.ptr[i] == '\\')
            buffer_add_byte(out, '\\');
        buffer_add_byte(out, text.ptr[i]);
    }
    buffer_add_byte(out, quote);
}

static bool describe(struct span type, int depth, struct buffer *text, graph_slot_types *slots);

// NOLINTNEXTLINE(misc-no-recursion): bounded by GRAPH_MAX_TUPLE_DEPTH
static bool describe_tuple(struct span sequence, int depth, struct buffer *text, graph_slot_types *slots)
{
    struct wire_reader reader = { .rest = sequence };
    struct buffer inner = { 0 };
    struct span element;
    bool ok = depth < GRAPH_MAX_TUPLE_DEPTH;
    buffer_add_byte(text, '[');
    for (size_t i = 0; ok && wire_next_bytes(&reader, SEQUENCE_ELEMENT, &element); i++) {
        inner.len = 0;
        ok = describe(element, depth + 1, &inner, slots) && text->len + inner.len < MAX_TYPE_TEXT;
        if (i)
            buffer_add(text, SPAN(", "));
        add_quoted(text, buffer_span(&inner));
    }
    buffer_add_byte(text, ']');
    buffer_free(&inner);
    return ok && !reader.damaged;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by GRAPH_MAX_TUPLE_DEPTH
static bool describe(struct span type, int depth, struct buffer *text, graph_slot_types *slots)
{
    struct first_fields fields;
    bool ok = read_first_fields(type, &fields);
    enum datatype dtype = datatype_of((int64_t)fields.numbers[1]);
    buffer_add(text, span_of(datatype_name(dtype)));
    if (dtype == DT_TUPLE)
        return ok && describe_tuple(fields.bytes[3], depth, text, slots);
    if (fields.has_number[1] && datatype_is_known((int64_t)fields.numbers[1]))
        VECTOR_PUSH(slots, type);
    if (dtype == DT_TENSOR) {
        struct graph_slot slot;
        ok &= read_tensor_type(fields.bytes[2], &slot);
        buffer_add_byte(text, '[');
        buffer_add(text, span_of(datatype_name(slot.dtype)));
        buffer_add_byte(text, ']');
    }
    return ok;
}

bool graph_type_describe(struct span type, struct buffer *text, graph_slot_types *slots)
{
    return describe(type, 0, text, slots);
}
