#include "proto/tf_node.h"

enum { NAME = 1, OP, INPUT, DEVICE, ATTRIBUTE };
enum { ENTRY_KEY = 1, ENTRY_VALUE, MOST_ENTRY_FIELDS = 16 };

/* These give the types of the outputs. `T` does not: it is also what Equal or HistogramSummary takes. */
#define OUTPUT_TYPES "dtype|DstT|out_type|output_type|output_types|Tout"

static struct graph_input input_of(struct span text)
{
    bool is_control = span_skip(&text, SPAN("^"));
    return (struct graph_input){ text.ptr, (uint32_t)text.len, is_control };
}

bool tf_node_read(struct span message, size_t most_inputs, size_t most_other_fields, struct tf_node *node,
                  graph_inputs *inputs)
{
    struct span *const places[] = { [NAME] = &node->name, [OP] = &node->op, [DEVICE] = &node->device };
    struct wire_reader reader = { .rest = message };
    struct wire_field field;
    *node = (struct tf_node){ SPAN(""), SPAN(""), SPAN("") };
    while (node->inputs <= most_inputs && node->other_fields <= most_other_fields &&
           wire_next(&reader, &field)) {
        if (field.number <= ATTRIBUTE && field.type != WIRE_BYTES)
            return false;
        ++*(field.number == INPUT ? &node->inputs : &node->other_fields);
        if (field.number == INPUT)
            VECTOR_PUSH(inputs, input_of(field.bytes));
        else if (field.number < COUNT_OF(places))
            *places[field.number] = field.bytes;
    }
    return !reader.damaged;
}

static bool read_entry(struct span message, struct graph_attribute *attribute)
{
    struct wire_reader reader = { .rest = message };
    struct wire_field field;
    *attribute = (struct graph_attribute){ SPAN(""), SPAN("") };
    for (size_t i = 0; i < MOST_ENTRY_FIELDS && wire_next(&reader, &field); i++)
        if (field.number <= ENTRY_VALUE && field.type == WIRE_BYTES)
            *(field.number == ENTRY_KEY ? &attribute->name : &attribute->value) = field.bytes;
    return !reader.damaged && !reader.rest.len;
}

bool tf_node_next_attribute(struct wire_reader *node, struct graph_attribute *attribute)
{
    for (struct wire_field field; wire_next(node, &field);) {
        if (field.number == ATTRIBUTE) {
            node->damaged |= !read_entry(field.bytes, attribute);
            return !node->damaged;
        }
    }
    return false;
}

struct span tf_node_of_input(struct span input)
{
    struct span name, slot;
    int64_t number;
    return span_split_last(input, ':', &name, &slot) && span_to_int(slot, &number) ? name : input;
}

size_t tf_node_outputs(struct span message, struct graph_slot slots[TF_MOST_ELEMENTS])
{
    struct shape shapes[TF_MOST_ELEMENTS];
    enum datatype types[TF_MOST_ELEMENTS];
    struct span shapes_value = { 0 }, types_value = { 0 };
    struct wire_reader reader = { .rest = message };
    for (struct graph_attribute attribute; tf_node_next_attribute(&reader, &attribute);) {
        if (span_is(attribute.name, "_output_shapes"))
            shapes_value = attribute.value;
        if (span_choice(attribute.name, OUTPUT_TYPES) >= 0)
            types_value = attribute.value;
    }
    size_t shape_count = tf_attribute_shapes(shapes_value, shapes);
    size_t type_count = tf_attribute_types(types_value, types);
    size_t count = shapes_value.ptr ? shape_count : type_count;
    for (size_t i = 0; i < count; i++)
        slots[i] = (struct graph_slot){ type_count == count ? types[i] : DT_UNDEFINED,
                                        shapes_value.ptr ? shapes[i] : TF_UNKNOWN_SHAPE };
    return count;
}
