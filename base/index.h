/* Finds small numbers by a hash of what they stand for; the caller compares the candidates.
 * Unlike base/map.h it never rehashes, which would stall the loop, and it takes half the memory. */
#pragma once

#include <stdint.h>

#include "base/span.h"
#include "base/vector.h"

#define INDEX_END UINT32_MAX

struct index_link {
    uint32_t next; /* an id plus one, as are the heads, so that fresh zeros end a chain */
    uint32_t hash;
};

struct index {
    uint32_t *heads;
    uint32_t mask;
    VECTOR(struct index_link) links; /* by id */
};

/* It takes any number of ids, and is quickest up to `expected`. */
static inline void index_open(struct index *index, size_t expected)
{
    size_t room = 16;
    while (room < expected)
        room *= 2;
    *index = (struct index){ .heads = xcalloc(room, sizeof *index->heads), .mask = (uint32_t)room - 1 };
}

static inline void index_free(struct index *index)
{
    free(index->heads);
    free(index->links.items);
    *index = (struct index){ 0 };
}

static inline size_t index_memory(const struct index *index)
{
    return (index->mask + (size_t)1) * sizeof *index->heads + index->links.room * sizeof(struct index_link);
}

/* The latest id is found first. */
static inline void index_add(struct index *index, uint32_t id, uint32_t hash)
{
    VECTOR_RESERVE(&index->links, (size_t)id + 1);
    index->links.items[id] = (struct index_link){ index->heads[hash & index->mask], hash };
    index->heads[hash & index->mask] = id + 1;
}

PREFETCHER void index_prefetch(const struct index *index, uint32_t hash)
{
    __builtin_prefetch(&index->heads[hash & index->mask]);
}

/* The second half of that, for when the first has had time to arrive. */
PREFETCHER void index_prefetch_chain(const struct index *index, uint32_t hash)
{
    uint32_t head = index->heads[hash & index->mask];
    if (head)
        __builtin_prefetch(&index->links.items[head - 1]);
}

static inline uint32_t index_hash_of(const struct index *index, uint32_t id)
{
    return index->links.items[id].hash;
}

static inline void index_remove(struct index *index, uint32_t id)
{
    uint32_t *at = &index->heads[index_hash_of(index, id) & index->mask];
    while (*at != id + 1)
        at = &index->links.items[*at - 1].next;
    *at = index->links.items[id].next;
}

/* The next id with this hash. Start from INDEX_END. */
static inline uint32_t index_next(const struct index *index, uint32_t hash, uint32_t after)
{
    uint32_t at = after == INDEX_END ? index->heads[hash & index->mask] : index->links.items[after].next;
    while (at && index->links.items[at - 1].hash != hash)
        at = index->links.items[at - 1].next;
    return at - 1;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): `id` is declared here
#define INDEX_FOREACH(id, index, hash)                                        \
    for (uint32_t id = index_next(index, hash, INDEX_END); (id) != INDEX_END; \
         (id) = index_next(index, hash, id))
