#include "proto/graph_text.h"

#include "base/decimal.h"

enum { MAX_NESTING = 100, MAX_FIELD = 20 };

/* What a field holds: a scalar, or from M_VALUE on a message. */
enum form {
    UNKNOWN,
    BOOL,
    INT32,
    INT64,
    UINT64,
    FLOAT,
    DOUBLE,
    DATATYPE,
    EDGE_TYPE,
    TEXT,
    M_VALUE,
    M_NAMED_VALUE,
    M_TYPE,
    M_TENSOR_TYPE,
    M_SEQUENCE_TYPE,
    M_SHAPE,
    M_DIMENSION,
    M_TENSOR,
    M_GRAPH,
    M_NODE,
    M_INPUT,
    M_ATTRIBUTE,
    M_PARAMETER,
    M_OUTPUT,
    M_ANF_TENSOR,
    M_ANF_GRAPH,
    M_ANF_NODE,
};

struct member {
    struct span name;
    enum form form;
    bool repeats;
};

/* A message's members, from field 1 on. */
struct schema {
    const struct member *members;
    size_t count;
};

// clang-format off
#define ONE(name, form) { { name, sizeof(name) - 1 }, form, false }
#define MANY(name, form) { { name, sizeof(name) - 1 }, form, true }
#define SCHEMA(...) { (const struct member[]){ __VA_ARGS__ }, COUNT_OF(((struct member[]){ __VA_ARGS__ })) }

#define GRAPH_MEMBERS \
    MANY("node", M_NODE), ONE("name", TEXT), MANY("parameters", M_PARAMETER), MANY("outputs", M_OUTPUT), \
    MANY("const_vals", M_NAMED_VALUE)
#define NODE_MEMBERS \
    MANY("input", M_INPUT), ONE("name", TEXT), ONE("op_type", TEXT), ONE("scope", TEXT), \
    MANY("attribute", M_ATTRIBUTE), ONE("output_type", M_TYPE), ONE("output_i", UINT64), ONE("full_name", TEXT)

static const struct schema SCHEMAS[] = {
    [M_VALUE] = SCHEMA(
        ONE("dtype", DATATYPE), ONE("bool_val", BOOL), ONE("int_val", INT64), ONE("uint_val", UINT64),
        ONE("float_val", FLOAT), ONE("double_val", DOUBLE), ONE("str_val", TEXT), ONE("tensor_val", M_TENSOR),
        ONE("graph", M_GRAPH), MANY("bool_vals", BOOL), MANY("int_vals", INT64), MANY("uint_vals", UINT64),
        MANY("float_vals", FLOAT), MANY("double_vals", DOUBLE), MANY("str_vals", TEXT),
        MANY("tensor_vals", M_TENSOR), MANY("graphs", M_GRAPH), MANY("values", M_VALUE),
        MANY("dict_val", M_NAMED_VALUE), ONE("type_val", M_TYPE)),
    [M_NAMED_VALUE] = SCHEMA(ONE("key", TEXT), ONE("value", M_VALUE), ONE("full_name", TEXT)),
    [M_TYPE] = SCHEMA(
        ONE("data_type", DATATYPE), ONE("tensor_type", M_TENSOR_TYPE), ONE("sequence_type", M_SEQUENCE_TYPE)),
    [M_TENSOR_TYPE] = SCHEMA(ONE("elem_type", DATATYPE), ONE("shape", M_SHAPE)),
    [M_SEQUENCE_TYPE] = SCHEMA(MANY("elem_types", M_TYPE)),
    [M_SHAPE] = SCHEMA(MANY("dim", M_DIMENSION)),
    [M_DIMENSION] = SCHEMA(ONE("size", INT64), ONE("name", TEXT)),
    [M_TENSOR] = SCHEMA(
        ONE("node_name", TEXT), ONE("slot", TEXT), ONE("tensor_content", TEXT), MANY("dims", INT64),
        ONE("data_type", DATATYPE), ONE("finished", BOOL), ONE("iter", TEXT), ONE("truncate", BOOL)),
    [M_GRAPH] = SCHEMA(GRAPH_MEMBERS, ONE("root_name", TEXT)),
    [M_NODE] = SCHEMA(NODE_MEMBERS, ONE("source_address", TEXT)),
    [M_INPUT] = SCHEMA(ONE("name", TEXT), ONE("type", EDGE_TYPE)),
    [M_ATTRIBUTE] = SCHEMA(ONE("name", TEXT), ONE("value", M_VALUE)),
    [M_PARAMETER] = SCHEMA(ONE("name", TEXT), ONE("type", M_TYPE), ONE("default_val", M_VALUE)),
    [M_OUTPUT] = SCHEMA(ONE("name", TEXT), ONE("type", M_TYPE)),
    [M_ANF_TENSOR] = SCHEMA(
        MANY("dims", INT64), ONE("data_type", DATATYPE), MANY("float_data", FLOAT), MANY("int32_data", INT32),
        MANY("int64_data", INT64), MANY("double_data", DOUBLE), MANY("uint64_data", UINT64),
        ONE("raw_data", TEXT)),
    [M_ANF_GRAPH] = SCHEMA(GRAPH_MEMBERS),
    [M_ANF_NODE] = SCHEMA(NODE_MEMBERS, ONE("", UNKNOWN), ONE("instance_name", TEXT)),
};
// clang-format on

static const struct schema *schema_of(enum form form, enum graph_dialect dialect)
{
    if (dialect == DIALECT_ANF_IR)
        form = form == M_TENSOR  ? M_ANF_TENSOR
               : form == M_GRAPH ? M_ANF_GRAPH
               : form == M_NODE  ? M_ANF_NODE
                                 : form;
    return &SCHEMAS[form];
}

static enum wire_type wire_type_of(enum form form)
{
    return form >= TEXT     ? WIRE_BYTES
           : form == FLOAT  ? WIRE_FIXED32
           : form == DOUBLE ? WIRE_FIXED64
                            : WIRE_VARINT;
}

/* NULL for what protobuf treats as an unknown field: a strange number, wire type or enum value. */
static inline const struct member *member_of(const struct schema *schema, const struct wire_field *field)
{
    if (field->number > schema->count)
        return NULL;
    const struct member *member = &schema->members[field->number - 1];
    if (field->type != wire_type_of(member->form) && !(member->repeats && field->type == WIRE_BYTES))
        return NULL;
    if (member->form == DATATYPE && !datatype_is_known((int64_t)field->value))
        return NULL;
    return member->form == UNKNOWN || (member->form == EDGE_TYPE && field->value > 1) ? NULL : member;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING
static bool check(struct span message, enum form form, enum graph_dialect dialect, int depth)
{
    const struct schema *schema = schema_of(form, dialect);
    struct wire_reader reader = { .rest = message };
    struct wire_field field;
    uint64_t ignored;
    if (depth > MAX_NESTING)
        return false;
    while (wire_next(&reader, &field)) {
        const struct member *member = field.type == WIRE_BYTES ? member_of(schema, &field) : NULL;
        if (!member)
            continue;
        if (member->form > TEXT && !check(field.bytes, member->form, dialect, depth + 1))
            return false;
        while (member->form < TEXT &&
               wire_next_repeated(&reader, &field, wire_type_of(member->form), &ignored))
            continue;
    }
    return !reader.damaged;
}

bool graph_text_check(struct span value, enum graph_dialect dialect)
{
    return dialect == DIALECT_IMPORTED || value.len > GRAPH_MAX_SHOWN_VALUE ||
           check(value, M_VALUE, dialect, 0);
}

struct printer {
    struct buffer *out;
    enum graph_dialect dialect;
    size_t indent;
};

/* Writes the indent and the text, and gives room for `extra` more bytes. */
static char *begin_line(const struct printer *printer, struct span text, size_t extra)
{
    char *at = buffer_reserve(printer->out, printer->indent + text.len + extra);
    for (size_t i = 0; i < printer->indent; i++)
        *at++ = ' ';
    return mempcpy(at, text.ptr, text.len);
}

static void end_line(const struct printer *printer, char *at)
{
    *at++ = '\n';
    printer->out->len = (size_t)(at - printer->out->data);
}

static char *write_number(char *at, enum form form, uint64_t bits)
{
    switch (form) {
    case BOOL:
        return bits ? stpcpy(at, "true") : stpcpy(at, "false");
    case INT32:
        return at + decimal_from_int(at, (int32_t)bits);
    case INT64:
        return at + decimal_from_int(at, (int64_t)bits);
    case FLOAT:
        return at + decimal_from_double(at, wire_float(bits));
    case DOUBLE:
        return at + decimal_from_double(at, wire_double(bits));
    case DATATYPE:
        return stpcpy(at, datatype_name(datatype_of((int64_t)bits)));
    case EDGE_TYPE:
        return stpcpy(at, bits ? "CONTROL_EDGE" : "DATA_EDGE");
    default:
        return at + decimal_from_uint(at, bits);
    }
}

static char *write_text(char *at, struct span text)
{
    static const char letters[128] = {
        ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['"'] = '"', ['\''] = '\'', ['\\'] = '\\',
    };
    *at++ = '"';
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.ptr[i];
        if (c < sizeof letters && letters[c]) {
            *at++ = '\\';
            *at++ = letters[c];
        } else if (c < ' ' || c > '~') {
            *at++ = '\\';
            for (int shift = 6; shift >= 0; shift -= 3)
                *at++ = (char)('0' + (c >> shift & 7));
        } else {
            *at++ = (char)c;
        }
    }
    *at++ = '"';
    return at;
}

static void print_message(struct printer printer, struct span message, enum form form);

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING
static void print_field(const struct printer *printer, const struct member *member, struct wire_field field)
{
    if (member->form > TEXT) {
        end_line(printer, stpcpy(begin_line(printer, member->name, 3), " {"));
        print_message((struct printer){ printer->out, printer->dialect, printer->indent + 2 }, field.bytes,
                      member->form);
        end_line(printer, begin_line(printer, SPAN("}"), 1));
    } else if (member->form == TEXT) {
        char *at = begin_line(printer, member->name, 4 * field.bytes.len + 5);
        end_line(printer, write_text(stpcpy(at, ": "), field.bytes));
    } else {
        struct wire_reader ignored;
        uint64_t bits;
        while (wire_next_repeated(&ignored, &field, wire_type_of(member->form), &bits)) {
            char *at = begin_line(printer, member->name, DECIMAL_MAX_LENGTH + 3);
            end_line(printer, write_number(stpcpy(at, ": "), member->form, bits));
        }
    }
}

/* Fields are shown by number, however they were sent, and of a single field only the last counts. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING
static void print_message(struct printer printer, struct span message, enum form form)
{
    const struct schema *schema = schema_of(form, printer.dialect);
    struct span from[MAX_FIELD + 1]; /* for each number, where the fields to show begin */
    uint32_t present = 0;
    struct wire_reader reader = { .rest = message };
    struct wire_field field;
    for (struct span here = message; wire_next(&reader, &field); here = reader.rest) {
        const struct member *member = member_of(schema, &field);
        if (member && !(member->repeats && present >> field.number & 1)) {
            from[field.number] = here;
            present |= 1u << field.number;
        }
    }
    for (; present; present &= present - 1) {
        uint32_t number = (uint32_t)__builtin_ctz(present);
        const struct member *member = &schema->members[number - 1];
        reader = (struct wire_reader){ .rest = from[number] };
        for (bool more = true; more && wire_next(&reader, &field); more = member->repeats)
            if (field.number == number && member_of(schema, &field))
                print_field(&printer, member, field);
    }
}

void graph_text_print(struct buffer *out, struct span value, enum graph_dialect dialect)
{
    if (dialect == DIALECT_IMPORTED)
        buffer_add(out, value);
    else
        print_message((struct printer){ out, dialect, 0 }, value, M_VALUE);
}
