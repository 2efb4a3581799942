#include "proto/wire_put.h"

enum { LONGEST_VARINT = 10, LENGTH_BYTES = 5 };

#define WORTH_MOVING (64 * KIB)

/* Pads the number to `least` bytes, which readers accept. Returns how many it took. */
static size_t write_varint(char *at, uint64_t value, size_t least)
{
    size_t length = 0;
    for (; value >= 0x80 || length + 1 < least; value >>= 7)
        at[length++] = (char)(value | 0x80);
    at[length++] = (char)value;
    return length;
}

static void add_varint(struct buffer *out, uint64_t value)
{
    size_t length = write_varint(buffer_reserve(out, LONGEST_VARINT), value, 1);
    out->len += length;
}

static void add_tag(struct buffer *out, uint32_t field, enum wire_type type)
{
    add_varint(out, field << 3 | type);
}

void wire_put_varint(struct buffer *out, uint32_t field, uint64_t value)
{
    add_tag(out, field, WIRE_VARINT);
    add_varint(out, value);
}

void wire_put_float(struct buffer *out, uint32_t field, float value)
{
    add_tag(out, field, WIRE_FIXED32);
    buffer_add(out, (struct span){ (const char *)&value, sizeof value });
}

void wire_put_double(struct buffer *out, uint32_t field, double value)
{
    add_tag(out, field, WIRE_FIXED64);
    buffer_add(out, (struct span){ (const char *)&value, sizeof value });
}

void wire_put_bytes(struct buffer *out, uint32_t field, struct span bytes)
{
    add_tag(out, field, WIRE_BYTES);
    add_varint(out, bytes.len);
    buffer_add(out, bytes);
}

size_t wire_put_open(struct buffer *out, uint32_t field)
{
    add_tag(out, field, WIRE_BYTES);
    buffer_reserve(out, LENGTH_BYTES);
    out->len += LENGTH_BYTES;
    return out->len - LENGTH_BYTES;
}

void wire_put_close(struct buffer *out, size_t opened_at)
{
    char *at = out->data + opened_at;
    size_t length = out->len - opened_at - LENGTH_BYTES;
    size_t used = write_varint(at, length, length < WORTH_MOVING ? 1 : LENGTH_BYTES);
    if (used < LENGTH_BYTES)
        memmove(at + used, at + LENGTH_BYTES, length);
    out->len -= LENGTH_BYTES - used;
}
