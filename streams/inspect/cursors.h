/* Ways through the nodes of a view that can stop anywhere, and a set of those that have been met. */
#pragma once

#include "streams/graph/set.h"

/* All zeros is the start. */
struct cursor {
    size_t graph, at, input;
};

/* Every node but the tops, graph by graph. False after the last. */
bool cursor_next_node(struct cursor *cursor, const struct graph_view *view, struct graph_ref *ref);

/* The operators, in the order in which they run. */
bool cursor_next_operator(struct cursor *cursor, const struct graph_view *view, struct graph_ref *ref);

/* The same, each preceded by all its inputs and so not by new ones alone. `*is_input` tells which it is. */
bool cursor_next_use(struct cursor *cursor, const struct graph_view *view, struct graph_ref *ref,
                     bool *is_input);

struct marks {
    uint8_t *bits;
};

struct marks cursor_marks_new(struct arena *arena, const struct graph *graph);

static inline bool cursor_has_marked(struct marks marks, node_id node)
{
    return marks.bits[node / 8] >> node % 8 & 1;
}

/* False if it was marked already. */
static inline bool cursor_mark(struct marks marks, node_id node)
{
    bool is_new = !cursor_has_marked(marks, node);
    marks.bits[node / 8] |= (uint8_t)(1 << node % 8);
    return is_new;
}
