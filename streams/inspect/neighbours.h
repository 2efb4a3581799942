/* The tree of a node's inputs or outputs, depth first. Each node is expanded once. */
#pragma once

#include "streams/inspect/cursors.h"

struct neighbour {
    node_id node;
    size_t depth; /* from 1 */
    bool is_control;
    bool is_repeated;
    bool is_cut; /* it has more beyond the deepest level */
};

struct neighbour_options {
    enum edge_side side;
    size_t depth;
    bool with_control; /* those edges follow the data edges of each node */
};

struct neighbour_walk;

struct neighbour_walk *neighbour_walk_new(struct arena *arena, struct graph_ref root,
                                          struct neighbour_options options);

enum neighbour_result { NEIGHBOUR_FOUND, NEIGHBOUR_SKIPPED, NO_MORE_NEIGHBOURS };

/* Tries one more edge. */
enum neighbour_result neighbour_walk_next(struct neighbour_walk *walk, struct neighbour *neighbour);
