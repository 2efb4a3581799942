#include "base/span.h"

#include "base/memory.h"

static char lower(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c + ('a' - 'A')) : c;
}

static bool is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

int span_compare(struct span a, struct span b)
{
    size_t common = MIN(a.len, b.len);
    int order = common ? memcmp(a.ptr, b.ptr, common) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

bool span_equal_nocase(struct span a, struct span b)
{
    if (a.len != b.len)
        return false;
    for (size_t i = 0; i < a.len; i++)
        if (lower(a.ptr[i]) != lower(b.ptr[i]))
            return false;
    return true;
}

bool span_starts_with(struct span span, struct span prefix)
{
    return span_equal(span_take(&span, prefix.len), prefix);
}

bool span_ends_with_nocase(struct span span, struct span suffix)
{
    span_take(&span, span.len > suffix.len ? span.len - suffix.len : 0);
    return span_equal_nocase(span, suffix);
}

bool span_ends_with(struct span span, struct span suffix)
{
    if (span.len < suffix.len)
        return false;
    span_take(&span, span.len - suffix.len);
    return span_equal(span, suffix);
}

struct span span_common_start(struct span a, struct span b)
{
    size_t length = 0;
    while (length < a.len && length < b.len && a.ptr[length] == b.ptr[length])
        length++;
    while (length && length < a.len && (a.ptr[length] & 0xc0) == 0x80)
        length--;
    return (struct span){ a.ptr, length };
}

const char *span_find(struct span span, struct span needle)
{
    if (!needle.len)
        return span.ptr ? span.ptr : "";
    return span.len ? memmem(span.ptr, span.len, needle.ptr, needle.len) : NULL;
}

const char *span_find_nocase(struct span span, struct span needle)
{
    if (!needle.len)
        return span.ptr ? span.ptr : "";
    char first = lower(needle.ptr[0]);
    for (size_t i = 0; i + needle.len <= span.len; i++)
        if (lower(span.ptr[i]) == first &&
            span_equal_nocase((struct span){ span.ptr + i, needle.len }, needle))
            return span.ptr + i;
    return NULL;
}

bool span_skip(struct span *span, struct span prefix)
{
    if (!span_starts_with(*span, prefix))
        return false;
    span_take(span, prefix.len);
    return true;
}

struct span span_cut(struct span *rest, char separator)
{
    const char *found = rest->len ? memchr(rest->ptr, separator, rest->len) : NULL;
    struct span item = span_take(rest, found ? (size_t)(found - rest->ptr) : rest->len);
    *rest = found ? (struct span){ found + 1, rest->len - 1 } : (struct span){ 0 };
    return item;
}

bool span_split_last(struct span span, char separator, struct span *head, struct span *tail)
{
    const char *found = span.len ? memrchr(span.ptr, separator, span.len) : NULL;
    *head = span_take(&span, found ? (size_t)(found - span.ptr) : 0);
    span_take(&span, found ? 1 : 0);
    *tail = span;
    return found != NULL;
}

struct span span_trim(struct span span)
{
    while (span.len && is_blank(span.ptr[0]))
        span_take(&span, 1);
    while (span.len && is_blank(span.ptr[span.len - 1]))
        span.len--;
    return span;
}

int span_choice(struct span span, const char *words)
{
    struct span rest = span_of(words);
    for (int index = 0; rest.ptr; index++)
        if (span_equal(span_cut(&rest, '|'), span))
            return index;
    return -1;
}

bool span_to_bool(struct span span, bool *value)
{
    *value = span_is(span, "1") || span_equal_nocase(span, SPAN("true"));
    return *value || span_is(span, "0") || span_equal_nocase(span, SPAN("false"));
}

bool span_to_int(struct span span, int64_t *value)
{
    bool negative = span_skip(&span, SPAN("-"));
    if (!negative)
        span_skip(&span, SPAN("+"));
    int64_t sum = 0;
    for (size_t i = 0; i < span.len; i++) {
        int digit = span.ptr[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, negative ? -digit : digit, &sum))
            return false;
    }
    if (span.len)
        *value = sum;
    return span.len > 0;
}

/* Up to 15 digits and a power of ten are both exact in a double, so one division rounds as strtod would. */
static bool read_short_decimal(struct span span, double *value)
{
    bool negative = span_skip(&span, SPAN("-"));
    int64_t digits = 0, scale = 0;
    if (span.len < 2 || span.len > 15)
        return false;
    for (size_t i = 0; i < span.len; i++) {
        if (span.ptr[i] == '.' && !scale) {
            scale = 1;
        } else if (span.ptr[i] >= '0' && span.ptr[i] <= '9') {
            digits = digits * 10 + (span.ptr[i] - '0');
            scale *= 10;
        } else {
            return false;
        }
    }
    *value = (negative ? -1.0 : 1.0) * (double)digits / (double)(scale ? scale : 1);
    return true;
}

bool span_to_double(struct span span, double *value)
{
    char text[128], *end;
    if (read_short_decimal(span, value))
        return true;
    if (!span.len || span.len >= sizeof text || is_blank(span.ptr[0]))
        return false;
    memcpy(text, span.ptr, span.len);
    text[span.len] = '\0';
    double parsed = strtod(text, &end);
    if (end != text + span.len || strpbrk(text, "xX"))
        return false;
    *value = parsed;
    return true;
}

size_t span_utf8_length(struct span span)
{
    static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
    const unsigned char *bytes = (const unsigned char *)span.ptr;
    if (!span.len || bytes[0] < 0x80)
        return span.len > 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > span.len)
        return 0;
    uint32_t code = bytes[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fu);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[length] || code > 0x10ffff || surrogate ? 0 : length;
}

struct span span_without_mark(struct span text)
{
    span_skip(&text, SPAN("\xef\xbb\xbf"));
    return text;
}
