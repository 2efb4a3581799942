#include "base/emit.h"

#include <math.h>

#include "base/decimal.h"

typedef signed char byte_lanes __attribute__((vector_size(16)));

static bool is_plain(char c)
{
    return (signed char)c >= ' ' && c != '"' && c != '\\';
}

/* How many bytes at the front are ASCII that needs no escape. */
static size_t plain_length(struct span text)
{
    size_t at = 0;
    for (; at + sizeof(byte_lanes) <= text.len; at += sizeof(byte_lanes)) {
        byte_lanes bytes;
        uint64_t halves[2];
        memcpy(&bytes, text.ptr + at, sizeof bytes);
        bytes = (bytes < ' ') | (bytes == '"') | (bytes == '\\');
        memcpy(halves, &bytes, sizeof halves);
        if (halves[0] | halves[1])
            return at +
                   (size_t)(halves[0] ? __builtin_ctzll(halves[0]) : 64 + __builtin_ctzll(halves[1])) / 8;
    }
    while (at < text.len && is_plain(text.ptr[at]))
        at++;
    return at;
}

static void add_escape(struct buffer *out, unsigned char c)
{
    static const char letters[] = { ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['"'] = '"', ['\\'] = '\\' };
    if (c < sizeof letters && letters[c])
        buffer_add(out, (struct span){ (const char[]){ '\\', letters[c] }, 2 });
    else
        buffer_format(out, "\\u%04x", c < 0x80 ? c : 0xfffdu);
}

void emit_string_part(struct buffer *out, struct span text)
{
    for (;;) {
        buffer_add(out, span_take(&text, plain_length(text)));
        if (!text.len)
            return;
        size_t length = (signed char)text.ptr[0] < 0 ? span_utf8_length(text) : 0;
        if (length)
            buffer_add(out, span_take(&text, length));
        else
            add_escape(out, (unsigned char)*span_take(&text, 1).ptr);
    }
}

void emit_string(struct buffer *out, const char *key, const char *text)
{
    if (text)
        emit_span(out, key, span_of(text));
    else
        emit_null(out, key);
}

void emit_format(struct buffer *out, const char *key, const char *format, ...)
{
    struct buffer text = { 0 };
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    emit_span(out, key, buffer_span(&text));
    buffer_free(&text);
}

static char *number_room(struct buffer *out, const char *key)
{
    emit_prefix(out, key);
    return buffer_reserve(out, DECIMAL_MAX_LENGTH);
}

void emit_int(struct buffer *out, const char *key, int64_t value)
{
    size_t length = decimal_from_int(number_room(out, key), value);
    out->len += length;
}

void emit_uint(struct buffer *out, const char *key, uint64_t value)
{
    size_t length = decimal_from_uint(number_room(out, key), value);
    out->len += length;
}

void emit_double_as(struct buffer *out, const char *key, double value, enum nonfinite_spelling spelling)
{
    static const char *const spellings[][3] = {
        [NONFINITE_AS_WORDS] = { "NaN", "Infinity", "-Infinity" },
        [NONFINITE_AS_CAPS] = { "NAN", "INF", "-INF" },
        [NONFINITE_AS_NULL] = { NULL, NULL, NULL },
    };
    if (!isfinite(value)) {
        emit_string(out, key, spellings[spelling][isnan(value) ? 0 : value > 0 ? 1 : 2]);
        return;
    }
    size_t length = decimal_from_double(number_room(out, key), value);
    out->len += length;
}
