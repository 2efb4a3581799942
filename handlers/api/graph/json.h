/* Graphs in MindInsight's JSON shapes.
 *
 * One scope can have 100,000 children or edges, so each reply is a writer that goes on where it stopped:
 *
 *     if (!req->state) {
 *         emit_object(out, NULL);
 *         req->state = graph_json_listing(&req->arena, "nodes", view, scope, NULL);
 *     }
 *     if (graph_json_step(req->state, out) == AGAIN)
 *         return AGAIN;
 *     emit_object_end(out);
 *
 * A writer belongs to the arena, which the view must last as long as. It writes one value under `key`, as
 * the functions of base/emit.h do. */
#pragma once

#include "base/buffer.h"
#include "streams/graph/leaf_set.h"
#include "streams/graph/search.h"
#include "streams/graph/stacks.h"

/* With these, each node gains `watched` and `disable`. They are copied, and asked in any later turn. */
struct graph_marks {
    /* The watchpoint's leaves in this graph, now or as they were at its creation. NULL means none. */
    const struct leaf_set *(*leaves)(void *context, const struct graph *graph, bool at_creation);
    void *context;
};

struct graph_json;

/* [Node]: the children of a scope. `marks` may be NULL, here and below. */
struct graph_json *graph_json_listing(struct arena *arena, const char *key, const struct graph_view *view,
                                      struct graph_ref scope, const struct graph_marks *marks);

/* [Node]: every leaf below a scope of one graph. */
struct graph_json *graph_json_leaves(struct arena *arena, const char *key, const struct graph_view *view,
                                     struct graph_ref scope);

/* {"nodes", "scope_name", "children"}: the listings from the top down to the node's parent. */
struct graph_json *graph_json_path(struct arena *arena, const char *key, const struct graph_view *view,
                                   struct graph_ref node, const struct graph_marks *marks);

/* [{"name", "type", "is_dynamic_shape_node", "nodes"}]: runs the search, then writes its tree. */
struct graph_json *graph_json_search(struct arena *arena, const char *key, const struct graph_view *view,
                                     struct graph_query query, const struct graph_marks *marks);

/* {"total", "offset", "stack_infos"}, or {}: page `offset` of `limit` files, where 0 means all. */
struct graph_json *graph_json_stacks(struct arena *arena, const char *key, const struct stack_index *index,
                                     size_t offset, size_t limit);

/* Writes for well under a millisecond. */
enum outcome graph_json_step(struct graph_json *writer, struct buffer *out);

/* Pieces, for replies of another shape. */

/* An edge's members, into an open object: shape, edge_type, independent_layout and data_type. */
void graph_json_edge_members(struct buffer *out, const struct graph *graph, struct graph_edge edge,
                             enum edge_side side);

/* [{"file_path", "line_no", "code_line", "has_substack"}] */
void graph_json_stack(struct buffer *out, const char *key, const struct graph *graph, node_id node);

/* [name]: those of the set's graphs. */
void graph_json_names(struct buffer *out, const char *key, const struct graph_set *set);
