/* Protobuf's wire format: a walker for the large or hot messages, and protobuf-c made safe for the rest. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/error.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

struct wire_field {
    uint32_t number;
    uint64_t value;      /* the bits of a number; 0 for WIRE_BYTES */
    struct span bytes;   /* empty unless WIRE_BYTES */
    enum wire_type type; /* not beside `number`, or GCC tests the two with one slow load from the stack */
};

/* Start with { .rest = message }, call wire_next until it is false, then look at `damaged`. */
struct wire_reader {
    struct span rest;
    bool damaged;
};

/* Takes a varint from the front. False, taking nothing, if it is cut short or too long. */
static inline bool wire_take_varint(struct span *rest, uint64_t *value)
{
    const unsigned char *bytes = (const unsigned char *)rest->ptr;
    if (rest->len && bytes[0] < 0x80) {
        *rest = (struct span){ rest->ptr + 1, rest->len - 1 };
        *value = bytes[0];
        return true;
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < rest->len && i < 10; i++) {
        sum |= (uint64_t)(bytes[i] & 0x7f) << (7 * i);
        if (bytes[i] < 0x80) {
            *rest = (struct span){ rest->ptr + i + 1, rest->len - i - 1 };
            *value = sum;
            return true;
        }
    }
    return false;
}

/* Takes a number of the given type from the front. */
static inline bool wire_take_number(struct span *rest, enum wire_type type, uint64_t *value)
{
    if (type == WIRE_VARINT)
        return wire_take_varint(rest, value);
    uint32_t half;
    if (type == WIRE_FIXED64 && rest->len >= sizeof *value) {
        memcpy(value, span_take(rest, sizeof *value).ptr, sizeof *value);
    } else if (type == WIRE_FIXED32 && rest->len >= sizeof half) {
        memcpy(&half, span_take(rest, sizeof half).ptr, sizeof half);
        *value = half;
    } else {
        return false;
    }
    return true;
}

/* Always inlined, so that the reader and the field stay in registers. */
__attribute__((always_inline)) static inline bool wire_next(struct wire_reader *reader,
                                                            struct wire_field *field)
{
    struct span rest = reader->rest, bytes = { 0 };
    uint64_t tag = 0, value = 0, length = 0;
    if (!rest.len)
        return false;
    bool ok = wire_take_varint(&rest, &tag) && tag >= 8 && tag <= UINT32_MAX;
    if (ok && (tag & 7) != WIRE_BYTES) {
        ok = wire_take_number(&rest, (enum wire_type)(tag & 7), &value);
    } else if ((ok = ok && wire_take_varint(&rest, &length) && length <= rest.len)) {
        bytes = (struct span){ rest.ptr, length };
        rest = (struct span){ rest.ptr + length, rest.len - length };
    }
    *field = (struct wire_field){ (uint32_t)(tag >> 3), value, bytes, (enum wire_type)(tag & 7) };
    reader->rest = ok ? rest : (struct span){ 0 };
    reader->damaged |= !ok;
    return ok;
}

/* Takes the next string or message with this number, and passes over other fields. */
static inline bool wire_next_bytes(struct wire_reader *reader, uint32_t number, struct span *bytes)
{
    for (struct wire_field field; wire_next(reader, &field);) {
        if (field.number == number && field.type == WIRE_BYTES) {
            *bytes = field.bytes;
            return true;
        }
    }
    return false;
}

/* Takes the next number of a repeated field whose elements have the given type, packed or not. It uses
 * the field up, and marks the reader damaged if a packed list ends inside a number. */
bool wire_next_repeated(struct wire_reader *reader, struct wire_field *field, enum wire_type element,
                        uint64_t *value);

/* The last string or message with this number; its `ptr` is NULL if there is none. False if damaged. */
bool wire_find_bytes(struct span message, uint32_t number, struct span *found);

/* For a small message: the last field of each number below `count`, or else zeros. False if damaged. */
static inline bool wire_last_fields(struct span message, struct wire_field *fields, size_t count)
{
    struct wire_reader reader = { .rest = message };
    memset(fields, 0, count * sizeof *fields);
    for (struct wire_field field; wire_next(&reader, &field);)
        if (field.number < count)
            fields[field.number] = field;
    return !reader.damaged;
}

static inline double wire_double(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float wire_float(uint64_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Unpacks into the arena, within its limit and a bounded depth. NULL, with BAD_VALUE, on failure. */
void *wire_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, struct span bytes,
                  struct error *err);
