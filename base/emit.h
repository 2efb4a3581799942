/* Writes JSON straight into a buffer, with no tree.
 *
 * Each function takes the member's name, which must need no escaping. Pass NULL inside an array, at the
 * top, or after emit_key. Commas place themselves. Text that is not UTF-8 is repaired with U+FFFD. */
#pragma once

#include "base/buffer.h"

static inline void emit_prefix(struct buffer *out, const char *key)
{
    size_t key_len = key ? strlen(key) : 0;
    char *at = buffer_reserve(out, key_len + 4);
    if (out->len && at[-1] != '{' && at[-1] != '[' && at[-1] != ':')
        *at++ = ',';
    if (key) {
        *at++ = '"';
        at = mempcpy(at, key, key_len);
        *at++ = '"';
        *at++ = ':';
    }
    out->len = (size_t)(at - out->data);
}

/* A value that is JSON already. */
static inline void emit_raw(struct buffer *out, const char *key, struct span json)
{
    emit_prefix(out, key);
    buffer_add(out, json);
}

static inline void emit_object(struct buffer *out, const char *key)
{
    emit_raw(out, key, SPAN("{"));
}

static inline void emit_object_end(struct buffer *out)
{
    buffer_add_byte(out, '}');
}

static inline void emit_array(struct buffer *out, const char *key)
{
    emit_raw(out, key, SPAN("["));
}

static inline void emit_array_end(struct buffer *out)
{
    buffer_add_byte(out, ']');
}

static inline void emit_null(struct buffer *out, const char *key)
{
    emit_raw(out, key, SPAN("null"));
}

static inline void emit_bool(struct buffer *out, const char *key, bool value)
{
    if (value)
        emit_raw(out, key, SPAN("true"));
    else
        emit_raw(out, key, SPAN("false"));
}

/* A string in pieces: emit_string_begin, any number of emit_string_part, emit_string_end. */
static inline void emit_string_begin(struct buffer *out, const char *key)
{
    emit_raw(out, key, SPAN("\""));
}

void emit_string_part(struct buffer *out, struct span text);

static inline void emit_string_end(struct buffer *out)
{
    buffer_add_byte(out, '"');
}

static inline void emit_span(struct buffer *out, const char *key, struct span text)
{
    emit_string_begin(out, key);
    emit_string_part(out, text);
    emit_string_end(out);
}

/* NULL gives null. */
void emit_string(struct buffer *out, const char *key, const char *text);
PRINTF_LIKE(3, 4) void emit_format(struct buffer *out, const char *key, const char *format, ...);

/* A member's name that comes from data. Its value follows, with a NULL key. */
static inline void emit_key(struct buffer *out, struct span key)
{
    emit_span(out, NULL, key);
    buffer_add_byte(out, ':');
}

void emit_int(struct buffer *out, const char *key, int64_t value);
void emit_uint(struct buffer *out, const char *key, uint64_t value);

/* JSON has no NaN or infinity, and routes spell them differently. */
enum nonfinite_spelling {
    NONFINITE_AS_WORDS, /* "NaN", "Infinity", "-Infinity" */
    NONFINITE_AS_CAPS,  /* "NAN", "INF", "-INF" */
    NONFINITE_AS_NULL,
};

void emit_double_as(struct buffer *out, const char *key, double value, enum nonfinite_spelling spelling);

static inline void emit_double(struct buffer *out, const char *key, double value)
{
    emit_double_as(out, key, value, NONFINITE_AS_WORDS);
}

/* With one of the functions above if the condition holds, and else as null. */
#define EMIT_IF(condition, emit, out, key, value) ((condition) ? emit(out, key, value) : emit_null(out, key))
