#include "proto/tape.h"

#include <ctype.h>

#include "base/emit.h"
#include "proto/bytes.h"

/* Each scan_ function moves `at` past what it names, or is false with `at` on the fault. */
struct scan {
    const char *at, *end;
    size_t lines;
    bool is_irregular;
};

/* The first byte that is no blank, or NUL at the end. */
static inline char peek(struct scan *scan)
{
    for (; scan->at < scan->end; scan->at++) {
        char c = *scan->at;
        if (c > ' ' || (c != ' ' && c != '\n' && c != '\r' && c != '\t'))
            return c;
        scan->lines += c == '\n';
    }
    return '\0';
}

static inline bool scan_byte(struct scan *scan, char wanted)
{
    bool found = scan->at < scan->end && *scan->at == wanted;
    scan->at += found;
    return found;
}

/* Stops at a quote, a backslash, or a byte that is not printable ASCII. */
static inline const char *skip_plain(const char *at, const char *end)
{
    for (; end - at >= (ptrdiff_t)sizeof(byte_lanes); at += sizeof(byte_lanes)) {
        byte_lanes bytes = bytes_at(at);
        size_t length = bytes_first((bytes < ' ') | (bytes == '"') | (bytes == '\\'));
        if (length < sizeof bytes)
            return at + length;
    }
    while (at < end && (signed char)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}

static const char ESCAPE_LETTERS[] = "\"\\/bfnrt", ESCAPED_BYTES[] = "\"\\/\b\f\n\r\t";

/* The length of the escape at the front, or 0 if it is none. `code` is what it stands for. */
static size_t read_escape(struct span text, uint32_t *code)
{
    if (text.len < 2 || text.ptr[0] != '\\')
        return 0;
    const char *letter = memchr(ESCAPE_LETTERS, text.ptr[1], sizeof ESCAPE_LETTERS - 1);
    *code = letter ? (uint32_t)ESCAPED_BYTES[letter - ESCAPE_LETTERS] : 0;
    if (letter || text.ptr[1] != 'u' || text.len < 6)
        return letter ? 2 : 0;
    for (size_t i = 2; i < 6; i++) {
        int digit = (unsigned char)text.ptr[i];
        if (!isxdigit(digit))
            return 0;
        *code = *code << 4 | (uint32_t)(digit <= '9' ? digit - '0' : (digit | ' ') - 'a' + 10);
    }
    return 6;
}

static inline bool scan_string(struct scan *scan)
{
    for (scan->at++; (scan->at = skip_plain(scan->at, scan->end)) < scan->end;) {
        if (scan_byte(scan, '"'))
            return true;
        uint32_t code;
        struct span rest = { scan->at, (size_t)(scan->end - scan->at) };
        size_t length = (signed char)*scan->at < 0 ? span_utf8_length(rest) : read_escape(rest, &code);
        scan->is_irregular |= !length;
        scan->at += MAX(length, 1);
    }
    return false;
}

static inline bool scan_digits(struct scan *scan)
{
    const char *start = scan->at;
    while (scan->at < scan->end && *scan->at >= '0' && *scan->at <= '9')
        scan->at++;
    return scan->at > start;
}

static inline bool scan_number(struct scan *scan)
{
    if (!scan_byte(scan, '0') && !scan_digits(scan))
        return false;
    if (scan_byte(scan, '.') && !scan_digits(scan))
        return false;
    if (!scan_byte(scan, 'e') && !scan_byte(scan, 'E'))
        return true;
    if (!scan_byte(scan, '-'))
        scan_byte(scan, '+');
    return scan_digits(scan);
}

static inline bool scan_scalar(struct scan *scan, char first)
{
    static const char *const words[] = { "true", "false", "null", "NaN", "Infinity" };
    if (first == '"')
        return scan_string(scan);
    bool is_negative = scan_byte(scan, '-');
    if (scan->at < scan->end && *scan->at <= '9')
        return scan_number(scan);
    struct span rest = { scan->at, (size_t)(scan->end - scan->at) };
    for (size_t i = is_negative ? COUNT_OF(words) - 1 : 0; i < COUNT_OF(words); i++)
        if (span_skip(&rest, span_of(words[i]))) {
            scan->is_irregular = *scan->at < 'a';
            scan->at = rest.ptr;
            return true;
        }
    return false;
}

static inline __attribute__((always_inline)) bool add_scalar(struct tape *tape, struct scan *scan, char first)
{
    const char *start = scan->at;
    scan->is_irregular = false;
    if (!scan_scalar(scan, first))
        return false;
    VECTOR_PUSH(&tape->nodes,
                (struct tape_node){ start, (uint32_t)(scan->at - start), 1, scan->is_irregular });
    if (scan->is_irregular)
        tape->regular_from = tape->nodes.count;
    return true;
}

/* The bracket that would close the innermost container. In ASCII it is two past the one that opened it. */
static inline char closer(const struct tape *tape)
{
    return tape->depth ? (char)(tape->nodes.items[tape->open].text[0] + 2) : '\0';
}

/* After a value: closes the containers that end here, and takes the comma before the next value. */
static inline enum tape_status close_containers(struct tape *tape, struct scan *scan)
{
    for (; tape->depth; tape->depth--) {
        if (peek(scan) == ',' && scan_byte(scan, ','))
            return TAPE_UNFINISHED;
        if (!scan_byte(scan, closer(tape)))
            return TAPE_MALFORMED;
        size_t index = tape->open;
        struct tape_node *node = &tape->nodes.items[index];
        tape->open = node->size;
        *node = (struct tape_node){ node->text, (uint32_t)(scan->at - node->text),
                                    (uint32_t)(tape->nodes.count - index), tape->regular_from > index };
    }
    return TAPE_DONE;
}

static inline enum tape_status add_value(struct tape *tape, struct scan *scan)
{
    if (closer(tape) == '}' &&
        !(peek(scan) == '"' && add_scalar(tape, scan, '"') && peek(scan) && scan_byte(scan, ':')))
        return TAPE_MALFORMED;
    char first = peek(scan);
    if (first != '{' && first != '[')
        return add_scalar(tape, scan, first) ? close_containers(tape, scan) : TAPE_MALFORMED;
    if (tape->depth++ == TAPE_MAX_DEPTH)
        return TAPE_MALFORMED;
    VECTOR_PUSH(&tape->nodes, (struct tape_node){ .text = scan->at++, .size = (uint32_t)tape->open });
    tape->open = tape->nodes.count - 1;
    return peek(scan) == closer(tape) ? close_containers(tape, scan) : TAPE_UNFINISHED;
}

enum tape_status tape_parse(struct tape *tape, struct span *rest, size_t budget)
{
    if (!rest->len)
        return TAPE_MALFORMED;
    struct scan scan = { rest->ptr, rest->ptr + rest->len };
    struct tape local = *tape; /* so that it can stay in registers */
    enum tape_status status = TAPE_UNFINISHED;
    while (status == TAPE_UNFINISHED && budget--)
        status = add_value(&local, &scan);
    *tape = local;
    tape->lines += scan.lines;
    span_take(rest, (size_t)(scan.at - rest->ptr));
    return status;
}

void tape_skip_blanks(struct tape *tape, struct span *rest)
{
    if (!rest->len)
        return;
    struct scan scan = { rest->ptr, rest->ptr + rest->len };
    peek(&scan);
    tape->lines += scan.lines;
    span_take(rest, (size_t)(scan.at - rest->ptr));
}

const struct tape_node *tape_parse_all(struct tape *tape, struct span text)
{
    tape_clear(tape);
    return tape_parse(tape, &text, SIZE_MAX) == TAPE_DONE && !span_trim(text).len ? tape->nodes.items : NULL;
}

void tape_clear(struct tape *tape)
{
    tape->nodes.count = tape->depth = tape->open = tape->regular_from = 0;
}

void tape_free(struct tape *tape)
{
    VECTOR_FREE(&tape->nodes);
    tape_clear(tape);
}

static char *put_utf8(char *to, uint32_t code)
{
    static const uint32_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return to;
}

struct span tape_text(const struct tape_node *node, struct arena *arena)
{
    struct span rest = tape_word(node);
    if (!tape_is_string(node) || !memchr(rest.ptr, '\\', rest.len))
        return rest;
    char *start = arena_alloc(arena, rest.len, 1), *to = start;
    while (rest.len) {
        uint32_t code, low;
        if (!span_take(&rest, read_escape(rest, &code)).len) {
            *to++ = *span_take(&rest, 1).ptr;
            continue;
        }
        if (code >> 10 == 0xd800 >> 10 && read_escape(rest, &low) && low >> 10 == 0xdc00 >> 10) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
            span_take(&rest, 6);
        }
        to = put_utf8(to, code >> 11 == 0xd800 >> 11 ? 0xfffd : code);
    }
    return (struct span){ start, (size_t)(to - start) };
}

double tape_number(const struct tape_node *node)
{
    int64_t whole;
    double value;
    if (!tape_is_number(node))
        return 0;
    return span_to_int(tape_word(node), &whole)      ? (double)whole
           : span_to_double(tape_word(node), &value) ? value
                                                     : 0;
}

const struct tape_node *tape_find(const struct tape_node *object, struct span key)
{
    if (tape_is_object(object))
        TAPE_FOREACH (member, object)
            if (member[-1].len == key.len + 2 && span_equal(tape_word(member - 1), key))
                return member;
    return NULL;
}

const struct tape_node *tape_at(const struct tape_node *parent, size_t index)
{
    TAPE_FOREACH (item, parent)
        if (!index--)
            return item;
    return NULL;
}

size_t tape_count(const struct tape_node *parent)
{
    size_t count = 0;
    TAPE_FOREACH (item, parent)
        count++;
    return count;
}

void tape_emit_key(struct buffer *out, const struct tape_node *member)
{
    tape_emit(out, NULL, member - 1);
    buffer_add_byte(out, ':');
}

void tape_emit(struct buffer *out, const char *key, const struct tape_node *node)
{
    if (node && !node->is_irregular) {
        emit_raw(out, key, (struct span){ node->text, node->len });
    } else if (tape_is_string(node)) {
        struct arena scratch = { 0 };
        emit_span(out, key, tape_text(node, &scratch));
        arena_release(&scratch);
    } else if (node && tape_first(node)) {
        emit_raw(out, key, (struct span){ node->text, 1 });
        TAPE_FOREACH (item, node) {
            if (tape_is_object(node))
                tape_emit_key(out, item);
            tape_emit(out, NULL, item);
        }
        buffer_add_byte(out, node->text[node->len - 1]);
    } else {
        emit_null(out, key);
    }
}
