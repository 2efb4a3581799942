/* The watchpoint hits of one rank: in the order they came, and in a row for each node. */
#pragma once

#include "streams/debugger/spec.h"
#include "streams/graph/set.h"

enum { HITS_MAX = 4000000 };

struct hit {
    struct graph_ref ref;
    struct watch_spec *spec;
    uint32_t slot;
    uint32_t error_code; /* bits of enum condition_error */
    double actual_value; /* of the spec's threshold */
    bool has_actual_value;
    uint32_t next_in_row; /* an index plus 1, or 0 */
};

struct hit_row {
    uint32_t first, last; /* indices */
};

struct graph_hits {
    struct graph *graph; /* pinned */
    struct node_hits *nodes;
    VECTOR(struct hit_row) rows; /* in order of first hit */
};

/* All zeros is empty. */
struct hits {
    VECTOR(struct hit) all;
    VECTOR(struct graph_hits) graphs;  /* by graph number */
    VECTOR(struct watch_spec *) specs; /* each pinned once, so that clearing need not visit the hits */
};

/* Pins what the hit refers to. An exact repeat is dropped. False past HITS_MAX. */
bool hits_add(struct hits *hits, struct hit hit);

/* Adds all of `from`, and empties it. */
void hits_take_all(struct hits *hits, struct hits *from);
void hits_clear(struct hits *hits);

/* How many there are at or below a node. */
size_t hits_count_at(const struct hits *hits, struct graph_ref ref);

/* A leaf's hits, in the order they came. NULL follows the last. */
const struct hit *hits_first_of(const struct hits *hits, struct graph_ref leaf);

static inline const struct hit *hits_next_of(const struct hits *hits, const struct hit *hit)
{
    return hit->next_in_row ? &hits->all.items[hit->next_in_row - 1] : NULL;
}
