/* The graphs of one rank, and the view that a request has of them. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "streams/graph/graph.h"

/* A node of some graph. In a joint view GRAPH_TOP stands for the scope named after its graph, and the top
 * of the view itself has no graph. */
struct graph_ref {
    struct graph *graph;
    node_id node;
};

/* The number that ends its name, as in kernel_graph_3 or kernel_graph3; else INT64_MAX. */
int64_t graph_set_number(const struct graph *graph);

/* All zeros is an empty set. It holds a reference to each graph. */
struct graph_set {
    VECTOR(struct graph *) graphs;
};

/* Takes over the references. The batch is sorted by the number that ends each name, and follows the graphs
 * that are held; one whose name is held replaces that graph in its place. */
void graph_set_add(struct graph_set *set, struct graph **batch, size_t count);
void graph_set_clear(struct graph_set *set);

struct graph *graph_set_find(const struct graph_set *set, struct span graph_name); /* or NULL */

/* The leaf with a full name, in the last graph that has one. */
bool graph_set_find_full_name(const struct graph_set *set, struct span full_name, struct graph_ref *found);

/* The same, or else a parameter by its bare name. */
bool graph_set_find_own_name(const struct graph_set *set, struct span name, struct graph_ref *found);

/* One graph, or several joined, where each name starts with its graph's and a slash. */
struct graph_view {
    struct graph **graphs;
    size_t count;
};

static inline bool graph_set_is_joint(const struct graph_view *view)
{
    return view->count > 1;
}

/* The graph of that name, or with an empty name all of them. They stay pinned until the arena is released,
 * whatever becomes of the set. NULL if there is no such graph, or none at all. */
const struct graph_view *graph_set_view(struct arena *arena, const struct graph_set *set,
                                        struct span graph_name);
const struct graph_view *graph_set_view_of(struct arena *arena, struct graph *graph);

/* Resolves a name as the view shows it. The empty name is the top. */
bool graph_set_view_find(const struct graph_view *view, struct span name, struct graph_ref *found);
