#include "proto/graph_value.h"

#include "base/emit.h"

/* The fields of a ValueProto. From BOOLS on they repeat. */
enum {
    DTYPE = 1,
    BOOL,
    INT,
    UINT,
    FLOAT,
    DOUBLE,
    TEXT,
    TENSOR,
    BOOLS = 10,
    TEXTS = 15,
    VALUES = 18,
    TYPE = 20
};
enum { TENSOR_CONTENT = 3 };

enum { MAX_NESTING = 32 };
#define MAX_LIST_BYTES (256 * KIB) /* a longer list is not walked */

struct outline {
    enum datatype dtype;
    struct wire_field held; /* the first field beside the dtype; its number is 0 if there is none */
};

static struct outline outline_of(struct span message)
{
    struct outline outline = { 0 };
    struct wire_reader reader = { .rest = message };
    struct wire_field field;
    while (!(outline.dtype && outline.held.number) && wire_next(&reader, &field)) {
        if (field.number == DTYPE)
            outline.dtype = datatype_of((int64_t)field.value);
        else if (!outline.held.number && field.number <= TYPE)
            outline.held = field;
    }
    return outline;
}

static bool is_list(const struct outline *outline)
{
    uint32_t number = outline->held.number;
    return (number >= BOOLS && number <= TEXTS) || number == VALUES ||
           (!number && (outline->dtype == DT_TUPLE || outline->dtype == DT_LIST));
}

/* Gives the tensor's content. */
static struct span read_tensor(struct span message, enum graph_dialect dialect, struct graph_slot *slot)
{
    uint32_t dims = dialect == DIALECT_DEBUGGER ? 4 : 1, data_type = dims + 1;
    struct wire_reader reader = { .rest = message };
    struct wire_field field;
    struct span content = { 0 };
    uint64_t size;
    while (wire_next(&reader, &field)) {
        if (field.number == data_type)
            slot->dtype = datatype_of((int64_t)field.value);
        else if (field.number == TENSOR_CONTENT)
            content = field.bytes;
        while (field.number == dims && wire_next_repeated(&reader, &field, WIRE_VARINT, &size))
            if (!shape_add_axis(&slot->shape, (int64_t)size))
                return (struct span){ 0 };
    }
    return content;
}

enum datatype graph_value_type(struct span message, enum graph_dialect dialect, struct graph_slot *slot)
{
    struct outline outline = outline_of(message);
    *slot = (struct graph_slot){ .dtype = outline.dtype == DT_TENSOR ? DT_UNDEFINED : outline.dtype };
    if (outline.dtype == DT_TENSOR && outline.held.number == TENSOR)
        read_tensor(outline.held.bytes, dialect, slot);
    return outline.dtype;
}

/* A walk writes the value as JSON, and gathers its numbers. */
struct walk {
    struct buffer *json;
    struct buffer numbers; /* doubles */
    bool only_numbers;
};

static void walk_number(struct walk *walk, const char *key, uint32_t number, uint64_t bits)
{
    double value = number == DOUBLE  ? wire_double(bits)
                   : number == FLOAT ? wire_float(bits)
                   : number == INT   ? (double)(int64_t)bits
                                     : (double)bits;
    buffer_add(&walk->numbers, (struct span){ (const char *)&value, sizeof value });
    if (number == BOOL)
        emit_bool(walk->json, key, bits);
    else if (number == INT)
        emit_int(walk->json, key, (int64_t)bits);
    else if (number == UINT)
        emit_uint(walk->json, key, bits);
    else
        emit_double(walk->json, key, value);
}

static void walk_text(struct walk *walk, const char *key, struct span text)
{
    walk->only_numbers = false;
    emit_span(walk->json, key, text);
}

static void walk_value(struct walk *walk, const char *key, struct span message, int depth);

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING
static void walk_list(struct walk *walk, const char *key, struct span message, int depth)
{
    struct wire_reader reader = { .rest = message };
    struct wire_field field;
    uint64_t bits;
    emit_array(walk->json, key);
    while (wire_next(&reader, &field)) {
        uint32_t single = field.number - (BOOLS - BOOL);
        enum wire_type type = single == FLOAT ? WIRE_FIXED32 : single == DOUBLE ? WIRE_FIXED64 : WIRE_VARINT;
        if (field.number == VALUES)
            walk_value(walk, NULL, field.bytes, depth + 1);
        else if (field.number == TEXTS)
            walk_text(walk, NULL, field.bytes);
        while (single >= BOOL && single <= DOUBLE && wire_next_repeated(&reader, &field, type, &bits))
            walk_number(walk, NULL, single, bits);
    }
    emit_array_end(walk->json);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING
static void walk_value(struct walk *walk, const char *key, struct span message, int depth)
{
    struct outline outline = outline_of(message);
    uint32_t number = outline.held.number;
    if (message.len > MAX_LIST_BYTES || depth > MAX_NESTING) {
        walk_text(walk, key, SPAN("Too large to show."));
    } else if (is_list(&outline)) {
        walk_list(walk, key, message, depth);
    } else if (number >= BOOL && number <= DOUBLE) {
        walk_number(walk, key, number, outline.held.value);
    } else if (number == TEXT) {
        walk_text(walk, key, outline.held.bytes);
    } else if (number == TYPE) { /* a TypeProto starts as a ValueProto does */
        walk_text(walk, key, span_of(datatype_name(outline_of(outline.held.bytes).dtype)));
    } else {
        walk->only_numbers = false;
        emit_null(walk->json, key);
    }
}

void graph_value_emit(struct buffer *out, const char *key, struct span message)
{
    struct walk walk = { .json = out };
    walk_value(&walk, key, message, 0);
    buffer_free(&walk.numbers);
}

static void read_list(struct graph_value *value, struct span message, struct arena *arena)
{
    struct buffer unused = { 0 };
    struct walk walk = { .json = &unused, .only_numbers = true };
    walk_value(&walk, NULL, message, 0);
    if (walk.only_numbers && walk.numbers.len) {
        value->content = arena_copy(arena, buffer_span(&walk.numbers));
        value->element_type = DT_FLOAT64;
    }
    buffer_free(&walk.numbers);
    buffer_free(&unused);
}

/* An integer is cut to its declared width. Any other number keeps the type of its field. */
static void read_number(struct graph_value *value, const struct outline *outline, struct arena *arena)
{
    static const enum datatype carried[] = {
        [BOOL] = DT_BOOL, [INT] = DT_INT64, [UINT] = DT_UINT64, [FLOAT] = DT_FLOAT32, [DOUBLE] = DT_FLOAT64,
    };
    enum datatype type = carried[outline->held.number];
    uint64_t bits = type == DT_BOOL ? outline->held.value != 0 : outline->held.value;
    if (!datatype_is_float(type) && DATATYPES[outline->dtype].class == DATATYPES[type].class)
        type = outline->dtype;
    value->kind = VALUE_NUMBER;
    value->element_type = type;
    value->content = arena_copy(arena, (struct span){ (const char *)&bits, datatype_size(type) });
}

struct graph_value graph_value_read(struct span message, struct arena *arena)
{
    struct outline outline = outline_of(message);
    uint32_t number = outline.held.number;
    struct graph_value value = { .kind = VALUE_OTHER, .type.dtype = outline.dtype };
    if (outline.dtype == DT_TENSOR) {
        value.type.dtype = DT_UNDEFINED;
        if (number == TENSOR)
            value.content = read_tensor(outline.held.bytes, DIALECT_DEBUGGER, &value.type);
        value.element_type = value.type.dtype;
        value.kind = value.content.ptr && datatype_size(value.type.dtype) ? VALUE_TENSOR : VALUE_ABSENT;
    } else if (is_list(&outline)) {
        read_list(&value, message, arena);
    } else if (number >= BOOL && number <= DOUBLE) {
        read_number(&value, &outline, arena);
    } else if (number == TEXT) {
        value.content = outline.held.bytes;
    } else if (number != TYPE) {
        value.kind = VALUE_ABSENT;
    }
    return value.kind == VALUE_ABSENT ? (struct graph_value){ .kind = VALUE_ABSENT } : value;
}
