#include "streams/inspect/cursors.h"

/* The node at the cursor, which moves past the graphs whose lists it has finished. */
static bool peek(struct cursor *cursor, const struct graph_view *view,
                 struct node_list (*list_of)(const struct graph *), struct graph_ref *ref)
{
    for (; cursor->graph < view->count; cursor->graph++, cursor->at = 0) {
        struct node_list list = list_of(view->graphs[cursor->graph]);
        if (cursor->at < list.count) {
            *ref = (struct graph_ref){ view->graphs[cursor->graph], list.items[cursor->at] };
            return true;
        }
    }
    return false;
}

bool cursor_next_node(struct cursor *cursor, const struct graph_view *view, struct graph_ref *ref)
{
    return peek(cursor, view, graph_table, ref) && ++cursor->at;
}

bool cursor_next_operator(struct cursor *cursor, const struct graph_view *view, struct graph_ref *ref)
{
    return peek(cursor, view, graph_operators, ref) && ++cursor->at;
}

bool cursor_next_use(struct cursor *cursor, const struct graph_view *view, struct graph_ref *ref,
                     bool *is_input)
{
    if (!peek(cursor, view, graph_operators, ref))
        return false;
    *is_input = cursor->input < node_edge_count(ref->graph, ref->node, EDGE_INPUT);
    if (*is_input)
        ref->node = node_edge(ref->graph, ref->node, EDGE_INPUT, cursor->input++).producer;
    else
        *cursor = (struct cursor){ cursor->graph, cursor->at + 1 };
    return true;
}

struct marks cursor_marks_new(struct arena *arena, const struct graph *graph)
{
    return (struct marks){ arena_alloc(arena, graph_node_count(graph) / 8 + 1, 1) };
}
