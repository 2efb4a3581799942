#include "streams/inspect/neighbours.h"

struct level {
    node_id node;
    size_t edge;
    bool takes_control; /* the edges are gone through twice: data, then control */
};

struct neighbour_walk {
    const struct graph *graph;
    struct neighbour_options options;
    struct marks expanded, listed;
    VECTOR(struct level) levels;
};

struct neighbour_walk *neighbour_walk_new(struct arena *arena, struct graph_ref root,
                                          struct neighbour_options options)
{
    struct neighbour_walk *walk = ARENA_NEW(arena, struct neighbour_walk);
    *walk = (struct neighbour_walk){ root.graph, options, cursor_marks_new(arena, root.graph),
                                     cursor_marks_new(arena, root.graph) };
    arena_own(arena, &walk->levels.items);
    cursor_mark(walk->expanded, root.node);
    VECTOR_PUSH(&walk->levels, (struct level){ root.node });
    return walk;
}

static bool has_more(const struct neighbour_walk *walk, node_id node)
{
    for (size_t i = 0; i < node_edge_count(walk->graph, node, walk->options.side); i++)
        if (walk->options.with_control || !node_edge(walk->graph, node, walk->options.side, i).is_control)
            return true;
    return false;
}

/* A node that was first met at the deepest level is still expanded when it is met higher up. */
static void visit(struct neighbour_walk *walk, struct neighbour *neighbour)
{
    node_id node = neighbour->node;
    bool was_listed = !cursor_mark(walk->listed, node), is_parent = has_more(walk, node);
    neighbour->is_repeated = is_parent ? cursor_has_marked(walk->expanded, node) : was_listed;
    neighbour->is_cut = is_parent && !neighbour->is_repeated && neighbour->depth == walk->options.depth;
    if (is_parent && !neighbour->is_cut && cursor_mark(walk->expanded, node))
        VECTOR_PUSH(&walk->levels, (struct level){ node });
}

enum neighbour_result neighbour_walk_next(struct neighbour_walk *walk, struct neighbour *neighbour)
{
    if (!walk->levels.count)
        return NO_MORE_NEIGHBOURS;
    struct level *level = VECTOR_LAST(&walk->levels);
    enum edge_side side = walk->options.side;
    if (level->edge == node_edge_count(walk->graph, level->node, side)) {
        if (walk->options.with_control && !level->takes_control)
            *level = (struct level){ level->node, .takes_control = true };
        else
            walk->levels.count--;
        return NEIGHBOUR_SKIPPED;
    }
    struct graph_edge edge = node_edge(walk->graph, level->node, side, level->edge++);
    if (edge.is_control != level->takes_control)
        return NEIGHBOUR_SKIPPED;
    *neighbour = (struct neighbour){ node_edge_peer(edge, side), walk->levels.count, edge.is_control };
    visit(walk, neighbour);
    return NEIGHBOUR_FOUND;
}
