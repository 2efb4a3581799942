#include "base/buffer.h"

#include <stdio.h>

enum { FIRST_ROOM = 240 };

void buffer_grow(struct buffer *buffer, size_t extra)
{
    buffer->room = MAX(buffer->len + extra + 1, MAX(buffer->room * 2, FIRST_ROOM));
    buffer->data = xrealloc(buffer->data, buffer->room, 1);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){ 0 };
}

void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    char *end = buffer_reserve(buffer, 0);
    size_t left = buffer->room - buffer->len;
    int written = vsnprintf(end, left, format, arguments);
    size_t length = (size_t)MAX(written, 0);
    if (length >= left)
        vsnprintf(buffer_reserve(buffer, length), length + 1, format, again);
    va_end(again);
    buffer->len += length;
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(buffer, format, arguments);
    va_end(arguments);
}

const char *buffer_string(struct buffer *buffer)
{
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}

void buffer_drop_front(struct buffer *buffer, size_t count)
{
    buffer->len -= count;
    if (buffer->len)
        memmove(buffer->data, buffer->data + count, buffer->len);
}
