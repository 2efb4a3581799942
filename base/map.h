/* A hash map from bytes to a pointer or an index, in no order. All zeros is an empty map.
 * Keys are not copied: each must outlive its entry. */
#pragma once

#include "base/span.h"

struct map_entry {
    const char *key; /* NULL in a free slot */
    uint32_t key_len;
    uint32_t hash;
    union {
        void *pointer;
        size_t index;
    };
};

struct map {
    struct map_entry *slots;
    size_t count;
    size_t room; /* 0 or a power of two */
};

/* An entry's address lasts until the next insertion or removal. */
struct map_entry *map_find(const struct map *map, struct span key);

/* Finds the entry, or adds one with a zero value. `added` may be NULL. A caller whose key is
 * temporary points a new entry's `key` at a lasting copy. */
struct map_entry *map_insert(struct map *map, struct span key, bool *added);

void *map_get(const struct map *map, struct span key); /* the pointer, or NULL */
void map_remove(struct map *map, struct span key);
void map_reserve(struct map *map, size_t count);
void map_free(struct map *map);

/* Removes the entries that `keeps` does not. It may free their keys. */
void map_retain(struct map *map, bool (*keeps)(void *pointer, void *subject), void *subject);

uint32_t map_hash(struct span key);

struct map_entry *map_next(const struct map *map, const struct map_entry *after);

// NOLINTBEGIN(bugprone-macro-parentheses): `entry` is declared here
#define MAP_FOREACH(entry, map) \
    for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))
// NOLINTEND(bugprone-macro-parentheses)
