/* JSON as a flat list of nodes that point into its text. Unlike a jansson tree it is built a piece at a
 * time, copies nothing, and steps over a value of any size at once.
 *
 * It also takes what profilers write although JSON forbids it: NaN and Infinity, and control characters,
 * stray backslashes and bad UTF-8 in strings. tape_emit writes all of these as proper JSON.
 * Every function that takes a node accepts NULL, for an absent value. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/vector.h"

enum { TAPE_MAX_DEPTH = 128 };

/* A container is followed by its content. An object's members are a key node, then the value. */
struct tape_node {
    const char *text;
    uint32_t len;
    uint32_t size : 31;        /* in nodes, with its content */
    uint32_t is_irregular : 1; /* its text is not proper JSON */
};

/* All zeros is an empty tape. */
struct tape {
    VECTOR(struct tape_node) nodes; /* the first is the root */
    size_t lines;                   /* line ends passed so far */
    size_t depth;
    size_t open;         /* the innermost open container, whose `size` names the next one out */
    size_t regular_from; /* no node from here on is irregular */
};

enum tape_status { TAPE_DONE, TAPE_UNFINISHED, TAPE_MALFORMED };

/* Takes one value from the front of `rest`, stopping after about `budget` values inside it. The text must
 * stay where it is, and be under 2 GiB. On TAPE_MALFORMED, `rest` begins at the fault. */
enum tape_status tape_parse(struct tape *tape, struct span *rest, size_t budget);

/* Starts afresh, and parses text that is one value and nothing else. The root, or NULL. */
const struct tape_node *tape_parse_all(struct tape *tape, struct span text);

/* Takes the blanks from the front, and counts their lines. */
void tape_skip_blanks(struct tape *tape, struct span *rest);

void tape_clear(struct tape *tape); /* keeps the memory and the count of lines */
void tape_free(struct tape *tape);

static inline bool tape_is_object(const struct tape_node *node)
{
    return node && node->text[0] == '{';
}

static inline bool tape_is_array(const struct tape_node *node)
{
    return node && node->text[0] == '[';
}

static inline bool tape_is_string(const struct tape_node *node)
{
    return node && node->text[0] == '"';
}

static inline bool tape_is_number(const struct tape_node *node)
{
    return node && !node->is_irregular && node->text[0] >= '-' && node->text[0] <= '9';
}

/* The value as written, less a string's quotes. For keys and other words that need no escapes. */
static inline struct span tape_word(const struct tape_node *node)
{
    size_t quote = tape_is_string(node);
    return node ? (struct span){ node->text + quote, node->len - 2 * quote } : SPAN("");
}

static inline bool tape_is(const struct tape_node *node, const char *word)
{
    return span_is(tape_word(node), word);
}

/* The same with its escapes decoded, into the arena if there are any. */
struct span tape_text(const struct tape_node *node, struct arena *arena);

double tape_number(const struct tape_node *node); /* 0 for anything else */

/* The items of an array, or the values of an object, whose key is at `item - 1`. NULL after the last. */
static inline const struct tape_node *tape_first(const struct tape_node *parent)
{
    return parent && parent->size > 1 ? parent + 1 + tape_is_object(parent) : NULL;
}

static inline const struct tape_node *tape_next(const struct tape_node *parent, const struct tape_node *item)
{
    return item + item->size < parent + parent->size ? item + item->size + tape_is_object(parent) : NULL;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here
#define TAPE_FOREACH(item, parent) \
    for (const struct tape_node *item = tape_first(parent); item; item = tape_next(parent, item))
// NOLINTEND(bugprone-macro-parentheses)

const struct tape_node *tape_find(const struct tape_node *object, struct span key);
const struct tape_node *tape_at(const struct tape_node *parent, size_t index);
size_t tape_count(const struct tape_node *parent);

static inline const struct tape_node *tape_get(const struct tape_node *object, const char *key)
{
    return tape_find(object, span_of(key));
}

/* As the functions of base/emit.h. An absent value, NaN and the infinities are null. */
void tape_emit(struct buffer *out, const char *key, const struct tape_node *node);

/* The key of an object's member. Its value follows, with a NULL key. */
void tape_emit_key(struct buffer *out, const struct tape_node *member);
