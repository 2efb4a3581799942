#include "proto/tf_attribute.h"

#include <inttypes.h>

#include "proto/tf_tensor.h"

/* An AttrValue and its ListValue number their fields alike, up to TENSOR. */
enum { LIST = 1, STRING, INT, FLOAT, BOOL, TYPE, SHAPE, TENSOR, PLACEHOLDER, FUNCTION };
enum { LISTED_FUNCTION = 9, FUNCTION_NAME = 1 };
enum { SHAPE_AXIS = 2, SHAPE_UNKNOWN_RANK = 3, AXIS_SIZE = 1, TENSOR_TYPE = 1, TENSOR_SHAPE = 2 };
enum { MOST_FIELDS = 2048, REFERENCE_TYPES = 100 };

/* By TensorFlow's DataType. A reference to a type has its number plus REFERENCE_TYPES. */
static const struct type_row {
    const char *name;
    enum datatype ours;
} TYPES[] = {
    { "invalid" },
    { "float32", DT_FLOAT32 },
    { "float64", DT_FLOAT64 },
    { "int32", DT_INT32 },
    { "uint8", DT_UINT8 },
    { "int16", DT_INT16 },
    { "int8", DT_INT8 },
    { "string", DT_STRING },
    { "complex64" },
    { "int64", DT_INT64 },
    { "bool", DT_BOOL },
    { "qint8" },
    { "quint8" },
    { "qint32" },
    { "bfloat16", DT_BFLOAT16 },
    { "qint16" },
    { "quint16" },
    { "uint16", DT_UINT16 },
    { "complex128" },
    { "float16", DT_FLOAT16 },
    { "resource" },
    { "variant" },
    { "uint32", DT_UINT32 },
    { "uint64", DT_UINT64 },
};

static struct type_row type_numbered(uint64_t number)
{
    number -= number > REFERENCE_TYPES ? REFERENCE_TYPES : 0;
    return number < COUNT_OF(TYPES) ? TYPES[number] : (struct type_row){ 0 };
}

/* ---- The elements of a value ---- */

/* A single value is walked as a list of one. */
struct walk {
    struct wire_reader reader;
    struct wire_field field; /* what is left of the latest */
    size_t fields, elements; /* taken so far, the former at every level */
    bool is_list, is_cut, damaged;
};

struct element {
    uint32_t kind;
    uint64_t bits;
    struct span bytes;
};

static bool next_field(struct walk *walk, struct wire_reader *reader, struct wire_field *field)
{
    if (reader->rest.len && walk->fields++ >= MOST_FIELDS) {
        walk->is_cut = true;
        return false;
    }
    bool found = wire_next(reader, field);
    walk->damaged |= reader->damaged;
    return found;
}

/* The last field with this number, or all zeros. */
static struct wire_field find_field(struct walk *walk, struct span message, uint32_t number)
{
    struct wire_reader reader = { .rest = message };
    struct wire_field field, found = { 0 };
    while (next_field(walk, &reader, &field))
        if (field.number == number)
            found = field;
    return found;
}

static struct walk walk_begin(struct span value)
{
    struct walk walk = { 0 };
    struct span list = find_field(&walk, value, LIST).bytes;
    walk.is_list = list.ptr;
    walk.reader.rest = walk.is_list ? list : value;
    return walk;
}

static bool take_from_field(struct walk *walk, struct element *element)
{
    struct wire_field *field = &walk->field;
    *element = (struct element){ .kind = field->number, .bytes = field->bytes };
    if (field->number >= INT && field->number <= TYPE)
        return wire_next_repeated(&walk->reader, field, field->number == FLOAT ? WIRE_FIXED32 : WIRE_VARINT,
                                  &element->bits);
    if (walk->is_list && field->number == LISTED_FUNCTION)
        element->kind = FUNCTION;
    *field = (struct wire_field){ 0 };
    return element->bytes.ptr && element->kind > LIST && element->kind <= FUNCTION;
}

static bool next_element(struct walk *walk, struct element *element)
{
    while (!take_from_field(walk, element))
        if (!next_field(walk, &walk->reader, &walk->field))
            return false;
    walk->is_cut |= walk->elements++ == TF_MOST_ELEMENTS;
    return !walk->is_cut;
}

/* False if the rank is not known, or is more than a shape holds. */
static bool read_shape(struct walk *walk, struct span message, struct shape *shape)
{
    struct wire_reader reader = { .rest = message };
    bool is_known = true;
    shape->rank = 0;
    for (struct wire_field field; next_field(walk, &reader, &field);) {
        if (field.number == SHAPE_AXIS)
            is_known &= shape_add_axis(shape, (int64_t)find_field(walk, field.bytes, AXIS_SIZE).value);
        else if (field.number == SHAPE_UNKNOWN_RANK)
            is_known &= !field.value;
    }
    return is_known && !walk->is_cut;
}

struct span tf_attribute_string(struct span value)
{
    return find_field(&(struct walk){ 0 }, value, STRING).bytes;
}

size_t tf_attribute_shapes(struct span value, struct shape shapes[TF_MOST_ELEMENTS])
{
    struct walk walk = walk_begin(value);
    size_t count = 0;
    for (struct element element; next_element(&walk, &element) && element.kind == SHAPE; count++)
        if (!read_shape(&walk, element.bytes, &shapes[count]))
            shapes[count] = TF_UNKNOWN_SHAPE;
    return count;
}

size_t tf_attribute_types(struct span value, enum datatype types[TF_MOST_ELEMENTS])
{
    struct walk walk = walk_begin(value);
    size_t count = 0;
    for (struct element element; next_element(&walk, &element) && element.kind == TYPE;)
        types[count++] = type_numbered(element.bits).ours;
    return count;
}

/* ---- As text ---- */

/* A string may be binary, such as a serialised message. */
static void print_string(struct buffer *out, struct span text, bool quoted)
{
    static const char digits[] = "0123456789abcdef";
    struct span quote = quoted ? SPAN("\"") : SPAN("");
    buffer_add(out, quote);
    for (size_t end = out->len + GRAPH_MAX_SHOWN_VALUE; text.len && out->len <= end;) {
        unsigned char byte = (unsigned char)text.ptr[0];
        size_t length = byte < ' ' && byte != '\n' ? 0 : span_utf8_length(text);
        struct span character = span_take(&text, MAX(length, 1));
        const char escape[] = { '\\', 'x', digits[byte >> 4], digits[byte & 15] };
        buffer_add(out, length ? character : (struct span){ escape, sizeof escape });
    }
    buffer_add(out, text.len ? SPAN("…") : quote);
}

static void print_type(struct buffer *out, uint64_t number)
{
    const char *name = type_numbered(number).name;
    if (name)
        buffer_format(out, "%s%s", name, number > REFERENCE_TYPES ? "_ref" : "");
    else
        buffer_format(out, "type %" PRIu64, number);
}

static void print_shape(struct buffer *out, struct walk *walk, struct span message)
{
    struct shape shape;
    if (read_shape(walk, message, &shape))
        shape_format(out, shape.dims, shape.rank);
    else
        buffer_add(out, SPAN("[unknown rank]"));
}

/* Only a small tensor shows its elements. */
static void print_tensor(struct buffer *out, struct walk *walk, struct span message)
{
    struct tf_tensor tensor;
    double numbers[TF_MOST_ELEMENTS];
    struct span string;
    struct wire_reader reader = { .rest = message };
    uint64_t type = 0;
    struct span shape = { 0 };
    for (struct wire_field field; !(type && shape.ptr) && next_field(walk, &reader, &field);) {
        type = field.number == TENSOR_TYPE ? field.value : type;
        shape = field.number == TENSOR_SHAPE ? field.bytes : shape;
    }
    print_type(out, type);
    print_shape(out, walk, shape);
    if (message.len > GRAPH_MAX_SHOWN_VALUE || !tf_tensor_decode(&tensor, message) ||
        tensor.count > TF_MOST_ELEMENTS)
        return;
    enum datatype ours = type_numbered(type).ours;
    int digits = datatype_is_float(ours) && ours != DT_FLOAT64 ? 7 : 16;
    if (tf_tensor_numbers(&tensor, numbers))
        for (size_t i = 0; i < tensor.count; i++)
            buffer_format(out, "%s %.*g", i ? "," : "", digits, numbers[i]);
    reader = (struct wire_reader){ .rest = message };
    for (size_t i = 0; tf_tensor_next_string(&reader, &string); i++) {
        buffer_add(out, i ? SPAN(", ") : SPAN(" "));
        print_string(out, string, true);
    }
}

static void print_element(struct buffer *out, struct walk *walk, struct element element)
{
    switch (element.kind) {
    case INT:
        buffer_format(out, "%" PRId64, (int64_t)element.bits);
        break;
    case FLOAT:
        buffer_format(out, "%.7g", (double)wire_float(element.bits));
        break;
    case BOOL:
        buffer_add(out, element.bits ? SPAN("true") : SPAN("false"));
        break;
    case TYPE:
        print_type(out, element.bits);
        break;
    case SHAPE:
        print_shape(out, walk, element.bytes);
        break;
    case TENSOR:
        print_tensor(out, walk, element.bytes);
        break;
    case FUNCTION:
        print_string(out, find_field(walk, element.bytes, FUNCTION_NAME).bytes, false);
        break;
    default:
        print_string(out, element.bytes, walk->is_list);
    }
}

bool tf_attribute_print(struct buffer *out, struct span value)
{
    struct walk walk = walk_begin(value);
    size_t end = out->len + GRAPH_MAX_SHOWN_VALUE;
    if (walk.is_list)
        buffer_add_byte(out, '[');
    for (struct element element; next_element(&walk, &element); walk.is_cut |= out->len > end) {
        if (walk.elements > 1)
            buffer_add(out, SPAN(", "));
        print_element(out, &walk, element);
    }
    if (walk.is_cut || walk.is_list)
        buffer_add(out, walk.is_cut ? SPAN(" …") : SPAN("]"));
    return !walk.damaged && !walk.reader.damaged;
}
