/* A view of bytes that something else owns. It need not end in NUL, and may hold one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct span {
    const char *ptr; /* NULL means absent, where that differs from empty */
    size_t len;
};

#define SPAN(literal) ((struct span){ "" literal, sizeof(literal) - 1 })

/* The arguments of a "%.*s". */
#define SPAN_ARGS(span) (int)(span).len, ((span).ptr ? (span).ptr : "")

static inline struct span span_of(const char *text)
{
    return (struct span){ text, text ? strlen(text) : 0 };
}

static inline bool span_equal(struct span a, struct span b)
{
    return a.len == b.len && (!a.len || memcmp(a.ptr, b.ptr, a.len) == 0);
}

static inline bool span_is(struct span span, const char *text)
{
    return span_equal(span, span_of(text));
}

/* Removes up to `count` bytes from the front and returns them. */
static inline struct span span_take(struct span *span, size_t count)
{
    struct span front = { span->ptr, count < span->len ? count : span->len };
    if (front.len)
        *span = (struct span){ span->ptr + front.len, span->len - front.len };
    return front;
}

/* GCC takes a function that only prefetches for one with no effect, and drops the call unless it is inlined.
 */
#define PREFETCHER __attribute__((always_inline)) static inline

/* For a name or the like, of up to three cache lines. */
PREFETCHER void span_prefetch(struct span span)
{
    if (span.len) {
        __builtin_prefetch(span.ptr);
        __builtin_prefetch(span.ptr + span.len / 2);
        __builtin_prefetch(span.ptr + span.len - 1);
    }
}

int span_compare(struct span a, struct span b);
bool span_equal_nocase(struct span a, struct span b);
bool span_starts_with(struct span span, struct span prefix);
bool span_ends_with(struct span span, struct span suffix);
bool span_ends_with_nocase(struct span span, struct span suffix);

/* The longest start of `a` that `b` has too, and that ends between UTF-8 characters. */
struct span span_common_start(struct span a, struct span b);

/* Where `needle` first occurs, or NULL. Case is folded for ASCII only. */
const char *span_find(struct span span, struct span needle);
const char *span_find_nocase(struct span span, struct span needle);

/* Removes `prefix` if it is there. */
bool span_skip(struct span *span, struct span prefix);

/* Removes and returns what precedes the first `separator`, which is dropped. With none, that is
 * everything and `rest->ptr` becomes NULL, so `while (rest.ptr)` visits every item. */
struct span span_cut(struct span *rest, char separator);

/* Splits at the last `separator`. With none it is false, `head` is empty and `tail` is everything. */
bool span_split_last(struct span span, char separator, struct span *head, struct span *tail);

struct span span_trim(struct span span);

/* Which of the words, written "a|b|c", the span is; or -1. */
int span_choice(struct span span, const char *words);

/* "1", "0", or true or false in any case. */
bool span_to_bool(struct span span, bool *value);

/* The whole span must be one decimal number. */
bool span_to_int(struct span span, int64_t *value);
bool span_to_double(struct span span, double *value);

/* The length of the well-formed UTF-8 character at the front, or 0. */
size_t span_utf8_length(struct span span);

/* Without the byte-order mark that some editors begin a UTF-8 file with. */
struct span span_without_mark(struct span text);
