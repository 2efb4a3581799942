/* Bytes that grow at the end. All zeros is an empty buffer. */
#pragma once

#include <stdarg.h>

#include "base/memory.h"
#include "base/span.h"

struct buffer {
    char *data;
    size_t len;
    size_t room;
};

void buffer_grow(struct buffer *buffer, size_t extra);
void buffer_free(struct buffer *buffer);

/* Where `extra` more bytes may be written. The caller then adds what it wrote to `len`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (buffer->room - buffer->len <= extra)
        buffer_grow(buffer, extra);
    return buffer->data + buffer->len;
}

static inline void buffer_add(struct buffer *buffer, struct span bytes)
{
    if (bytes.len)
        memcpy(buffer_reserve(buffer, bytes.len), bytes.ptr, bytes.len);
    buffer->len += bytes.len;
}

static inline void buffer_add_byte(struct buffer *buffer, char byte)
{
    *buffer_reserve(buffer, 1) = byte;
    buffer->len++;
}

static inline void buffer_set(struct buffer *buffer, struct span text)
{
    buffer->len = 0;
    buffer_add(buffer, text);
}

static inline struct span buffer_span(const struct buffer *buffer)
{
    return (struct span){ buffer->data ? buffer->data : "", buffer->len };
}

PRINTF_LIKE(2, 3) void buffer_format(struct buffer *buffer, const char *format, ...);
PRINTF_LIKE(2, 0) void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments);

/* The content as a C string, valid until the buffer changes. */
const char *buffer_string(struct buffer *buffer);

void buffer_drop_front(struct buffer *buffer, size_t count);
