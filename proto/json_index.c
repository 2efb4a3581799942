#include "proto/json_index.h"

#include <ctype.h>

#include "base/emit.h"
#include "proto/bytes.h"

/* Each scan_ function moves `at` past what it names, or is false with `at` on the fault. */
struct scan {
    const char *at, *end;
    size_t lines;
    bool is_irregular;
};

/* One call that is not inlined would keep the scan in memory, and not in registers. */
#define INLINED inline __attribute__((always_inline))

/* The first byte that is no blank, or NUL at the end. */
static INLINED char peek(struct scan *scan)
{
    while (scan->at < scan->end) {
        char c = *scan->at;
        if (c > ' ' || (c != ' ' && c != '\n' && c != '\r' && c != '\t'))
            return c;
        scan->at++;
        scan->lines += c == '\n';
        if (c == '\n' && scan->end - scan->at >= (ptrdiff_t)sizeof(byte_lanes)) /* the indentation */
            scan->at += bytes_first(bytes_at(scan->at) != ' ');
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

static INLINED bool scan_string(struct scan *scan)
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

static INLINED bool scan_digits(struct scan *scan)
{
    const char *start = scan->at;
    if (scan->end - scan->at >= (ptrdiff_t)sizeof(byte_lanes)) {
        byte_lanes bytes = bytes_at(scan->at);
        scan->at += bytes_first((bytes < '0') | (bytes > '9'));
    }
    while (scan->at < scan->end && *scan->at >= '0' && *scan->at <= '9')
        scan->at++;
    return scan->at > start;
}

static INLINED bool scan_number(struct scan *scan)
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

static INLINED bool scan_scalar(struct scan *scan, char first)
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

static INLINED bool add_scalar(struct json_index *json, struct scan *scan, char first)
{
    const char *start = scan->at;
    scan->is_irregular = false;
    if (!scan_scalar(scan, first))
        return false;
    VECTOR_PUSH(&json->nodes,
                (struct json_node){ start, (uint32_t)(scan->at - start), 1, scan->is_irregular });
    if (scan->is_irregular)
        json->regular_from = json->nodes.count;
    return true;
}

/* The bracket that would close the innermost container. In ASCII it is two past the one that opened it. */
static inline char closer(const struct json_index *json)
{
    return json->depth ? (char)(json->nodes.items[json->open].text[0] + 2) : '\0';
}

/* After a value: closes the containers that end here, and takes the comma before the next value. */
static INLINED enum outcome close_containers(struct json_index *json, struct scan *scan)
{
    for (; json->depth; json->depth--) {
        if (peek(scan) == ',' && scan_byte(scan, ','))
            return AGAIN;
        if (!scan_byte(scan, closer(json)))
            return FAILED;
        size_t index = json->open;
        struct json_node *node = &json->nodes.items[index];
        json->open = node->size;
        *node = (struct json_node){ node->text, (uint32_t)(scan->at - node->text),
                                    (uint32_t)(json->nodes.count - index), json->regular_from > index };
    }
    return DONE;
}

static inline enum outcome add_value(struct json_index *json, struct scan *scan)
{
    if (closer(json) == '}' &&
        !(peek(scan) == '"' && add_scalar(json, scan, '"') && peek(scan) && scan_byte(scan, ':')))
        return FAILED;
    char first = peek(scan);
    if (first != '{' && first != '[')
        return add_scalar(json, scan, first) ? close_containers(json, scan) : FAILED;
    if (json->depth++ == JSON_INDEX_MAX_DEPTH)
        return FAILED;
    VECTOR_PUSH(&json->nodes, (struct json_node){ .text = scan->at++, .size = (uint32_t)json->open });
    json->open = json->nodes.count - 1;
    return peek(scan) == closer(json) ? close_containers(json, scan) : AGAIN;
}

enum outcome json_index_parse(struct json_index *json, struct span *rest, size_t budget)
{
    if (!rest->len)
        return FAILED;
    struct scan scan = { rest->ptr, rest->ptr + rest->len };
    struct json_index local = *json; /* so that it can stay in registers */
    enum outcome status = AGAIN;
    while (status == AGAIN && budget--)
        status = add_value(&local, &scan);
    *json = local;
    json->lines += scan.lines;
    span_take(rest, (size_t)(scan.at - rest->ptr));
    return status;
}

void json_index_skip_blanks(struct json_index *json, struct span *rest)
{
    if (!rest->len)
        return;
    struct scan scan = { rest->ptr, rest->ptr + rest->len };
    peek(&scan);
    json->lines += scan.lines;
    span_take(rest, (size_t)(scan.at - rest->ptr));
}

const struct json_node *json_index_parse_all(struct json_index *json, struct span text)
{
    json_index_clear(json);
    return json_index_parse(json, &text, SIZE_MAX) == DONE && !span_trim(text).len ? json->nodes.items : NULL;
}

void json_index_clear(struct json_index *json)
{
    json->nodes.count = json->depth = json->open = json->regular_from = 0;
}

void json_index_free(struct json_index *json)
{
    VECTOR_FREE(&json->nodes);
    json_index_clear(json);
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

struct span json_index_text(const struct json_node *node, struct arena *arena)
{
    struct span rest = json_index_word(node);
    if (!json_index_is_string(node) || !memchr(rest.ptr, '\\', rest.len))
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

double json_index_number(const struct json_node *node)
{
    int64_t whole;
    double value;
    if (!json_index_is_number(node))
        return 0;
    return span_to_int(json_index_word(node), &whole)      ? (double)whole
           : span_to_double(json_index_word(node), &value) ? value
                                                           : 0;
}

const struct json_node *json_index_find(const struct json_node *object, struct span key)
{
    if (json_index_is_object(object))
        JSON_INDEX_FOREACH (member, object)
            if (member[-1].len == key.len + 2 && span_equal(json_index_word(member - 1), key))
                return member;
    return NULL;
}

const struct json_node *json_index_at(const struct json_node *parent, size_t index)
{
    JSON_INDEX_FOREACH (item, parent)
        if (!index--)
            return item;
    return NULL;
}

size_t json_index_count(const struct json_node *parent)
{
    size_t count = 0;
    JSON_INDEX_FOREACH (item, parent)
        count++;
    return count;
}

void json_index_emit_key(struct buffer *out, const struct json_node *member)
{
    json_index_emit(out, NULL, member - 1);
    buffer_add_byte(out, ':');
}

void json_index_emit(struct buffer *out, const char *key, const struct json_node *node)
{
    if (node && !node->is_irregular) {
        emit_raw(out, key, (struct span){ node->text, node->len });
    } else if (json_index_is_string(node)) {
        struct arena scratch = { 0 };
        emit_span(out, key, json_index_text(node, &scratch));
        arena_release(&scratch);
    } else if (node && json_index_first(node)) {
        emit_raw(out, key, (struct span){ node->text, 1 });
        JSON_INDEX_FOREACH (item, node) {
            if (json_index_is_object(node))
                json_index_emit_key(out, item);
            json_index_emit(out, NULL, item);
        }
        buffer_add_byte(out, node->text[node->len - 1]);
    } else {
        emit_null(out, key);
    }
}
