/* A set of one graph's leaves, a bit for each. Constants are never members. */
#pragma once

#include "streams/graph/graph.h"

/* The values are those of `watched` in MindInsight's replies. */
enum coverage { COVERS_NO_CANDIDATE = -1, COVERS_NONE = 0, COVERS_SOME = 1, COVERS_ALL = 2 };

struct leaf_set {
    struct graph *graph; /* pinned */
    uint64_t bits[];
};

struct leaf_set *leaf_set_new(struct graph *graph); /* empty */
struct leaf_set *leaf_set_of_category(struct graph *graph, enum node_category category);

/* The members of a category that belong to a node: those at or below it, and a layer's gradients, though
 * they lie in the scope Gradients. */
struct leaf_set *leaf_set_belonging_to(struct graph *graph, node_id node, enum node_category category);

struct leaf_set *leaf_set_copy(const struct leaf_set *set);
void leaf_set_free(struct leaf_set *set); /* accepts NULL */

/* These take the leaves at or below `node`, 64 at a time, so none needs slicing. */
void leaf_set_put(struct leaf_set *set, node_id node, bool member);
enum coverage leaf_set_coverage_in(const struct leaf_set *set_or_null, const struct graph *graph,
                                   node_id node);

static inline enum coverage leaf_set_coverage(const struct leaf_set *set, node_id node)
{
    return leaf_set_coverage_in(set, set->graph, node);
}

/* These take the members of another set of the same graph. */
void leaf_set_put_all(struct leaf_set *set, const struct leaf_set *other, bool member);
enum coverage leaf_set_coverage_of(const struct leaf_set *set, const struct leaf_set *other);

size_t leaf_set_count(const struct leaf_set *set);
bool leaf_set_equal(const struct leaf_set *a, const struct leaf_set *b); /* of one graph */
bool leaf_set_has(const struct leaf_set *set, node_id leaf);

/* The next member, or NO_NODE. `cursor` starts at 0. */
node_id leaf_set_next(const struct leaf_set *set, size_t *cursor);
