/* JSON as a flat list of nodes that point into its text. Unlike a jansson tree it is built a piece at a
 * time, copies nothing, and steps over a value of any size at once.
 *
 * It also takes what profilers write although JSON forbids it: NaN and Infinity, and control characters,
 * stray backslashes and bad UTF-8 in strings. json_index_emit writes all of these as proper JSON.
 * Every function that takes a node accepts NULL, for an absent value. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/vector.h"

enum { JSON_INDEX_MAX_DEPTH = 128 };

/* A container is followed by its content. An object's members are a key node, then the value. */
struct json_node {
    const char *text;
    uint32_t len;
    uint32_t size : 31;        /* in nodes, with its content */
    uint32_t is_irregular : 1; /* its text is not proper JSON */
};

/* All zeros is an empty index. */
struct json_index {
    VECTOR(struct json_node) nodes; /* the first is the root */
    size_t lines;                   /* line ends passed so far */
    size_t depth;
    size_t open;         /* the innermost open container, whose `size` names the next one out */
    size_t regular_from; /* no node from here on is irregular */
};

/* Takes one value from the front of `rest`, stopping after about `budget` values inside it. The text must
 * stay where it is, and be under 2 GiB. On FAILED, `rest` begins at the fault. */
enum outcome json_index_parse(struct json_index *json, struct span *rest, size_t budget);

/* Starts afresh, and parses text that is one value and nothing else. The root, or NULL. */
const struct json_node *json_index_parse_all(struct json_index *json, struct span text);

/* Takes the blanks from the front, and counts their lines. */
void json_index_skip_blanks(struct json_index *json, struct span *rest);

void json_index_clear(struct json_index *json); /* keeps the memory and the count of lines */
void json_index_free(struct json_index *json);

static inline bool json_index_is_object(const struct json_node *node)
{
    return node && node->text[0] == '{';
}

static inline bool json_index_is_array(const struct json_node *node)
{
    return node && node->text[0] == '[';
}

static inline bool json_index_is_string(const struct json_node *node)
{
    return node && node->text[0] == '"';
}

static inline bool json_index_is_number(const struct json_node *node)
{
    return node && !node->is_irregular && node->text[0] >= '-' && node->text[0] <= '9';
}

/* The value as written, less a string's quotes. For keys and other words that need no escapes. */
static inline struct span json_index_word(const struct json_node *node)
{
    size_t quote = json_index_is_string(node);
    return node ? (struct span){ node->text + quote, node->len - 2 * quote } : SPAN("");
}

static inline bool json_index_is(const struct json_node *node, const char *word)
{
    return span_is(json_index_word(node), word);
}

/* The same with its escapes decoded, into the arena if there are any. */
struct span json_index_text(const struct json_node *node, struct arena *arena);

double json_index_number(const struct json_node *node); /* 0 for anything else */

/* The items of an array, or the values of an object, whose key is at `item - 1`. NULL after the last. */
static inline const struct json_node *json_index_first(const struct json_node *parent)
{
    return parent && parent->size > 1 ? parent + 1 + json_index_is_object(parent) : NULL;
}

static inline const struct json_node *json_index_next(const struct json_node *parent,
                                                      const struct json_node *item)
{
    return item + item->size < parent + parent->size ? item + item->size + json_index_is_object(parent)
                                                     : NULL;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here
#define JSON_INDEX_FOREACH(item, parent) \
    for (const struct json_node *item = json_index_first(parent); item; item = json_index_next(parent, item))
// NOLINTEND(bugprone-macro-parentheses)

const struct json_node *json_index_find(const struct json_node *object, struct span key);
const struct json_node *json_index_at(const struct json_node *parent, size_t index);
size_t json_index_count(const struct json_node *parent);

static inline const struct json_node *json_index_get(const struct json_node *object, const char *key)
{
    return json_index_find(object, span_of(key));
}

/* As the functions of base/emit.h. An absent value, NaN and the infinities are null. */
void json_index_emit(struct buffer *out, const char *key, const struct json_node *node);

/* The key of an object's member. Its value follows, with a NULL key. */
void json_index_emit_key(struct buffer *out, const struct json_node *member);
