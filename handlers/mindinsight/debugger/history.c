/* tensor-history and tensor-graphs: the tensors around one leaf. */
#include "handlers/api/graph/json.h"
#include "handlers/mindinsight/debugger/conditions.h"
#include "handlers/mindinsight/debugger/lookup.h"
#include "handlers/mindinsight/debugger/metadata.h"
#include "handlers/mindinsight/debugger/tensor_view.h"

enum { EDGES_PER_LOOK = 16 };

/* A leaf may have 100,000 edges, so a reply is made in parts, and can stop after any edge. */
struct around {
    struct request *req;
    struct rank *rank; /* found anew in each turn */
    struct graph_ref leaf;
    struct tensor_view asking;
    size_t part, edge;
};

/* It has one of the two functions. A list of parts ends with an empty one. */
struct part {
    enum outcome (*once)(struct around *);
    void (*each_edge)(struct around *, enum edge_side, size_t index);
    enum edge_side side;
};

static struct around *begin_around(struct request *req, struct graph_ref leaf, enum view_level level)
{
    struct around *around = ARENA_NEW(&req->arena, struct around);
    *around = (struct around){ req, .leaf = leaf, .asking.level = level };
    arena_own(&req->arena, &around->asking.keys.items);
    return around;
}

static enum outcome do_parts(struct around *around, struct rank *rank, const struct part *parts)
{
    around->rank = around->asking.rank = rank;
    for (const struct part *part; (part = &parts[around->part])->once || part->each_edge; around->part++) {
        enum outcome outcome = part->once ? part->once(around) : DONE;
        if (outcome != DONE) {
            around->req->state = NULL; /* once woken, it looks again at what is lacking */
            return outcome;
        }
        size_t count = part->once ? 0 : node_edge_count(around->leaf.graph, around->leaf.node, part->side);
        while (around->edge < count) {
            part->each_edge(around, part->side, around->edge++);
            if (around->edge % EDGES_PER_LOOK == 0 && !task_has_time())
                return AGAIN;
        }
        around->edge = 0;
    }
    return DONE;
}

static void want_slots(struct tensor_view *asking, struct graph_ref leaf)
{
    for (size_t slot = 0, count = node_slot_count(leaf.graph, leaf.node); slot < count; slot++)
        tensor_view_add(asking, leaf, slot);
}

static struct graph_ref neighbour(struct graph_ref leaf, enum edge_side side, size_t index)
{
    return (struct graph_ref){ leaf.graph,
                               node_edge_peer(node_edge(leaf.graph, leaf.node, side, index), side) };
}

static enum outcome want_own(struct around *around)
{
    want_slots(&around->asking, around->leaf);
    return DONE;
}

static void want_neighbour(struct around *around, enum edge_side side, size_t index)
{
    want_slots(&around->asking, neighbour(around->leaf, side, index));
}

static void emit_history_row(struct buffer *out, const struct session *session, struct rank *rank,
                             struct tensor_key key, const char *role)
{
    const struct graph *graph = key.ref.graph;
    const struct tensor_entry *entry = tensor_view_entry(rank, key);
    emit_object(out, NULL);
    values_emit_name(out, "name", node_name(graph, key.ref.node), key.slot);
    emit_span(out, "node_type", node_type(graph, key.ref.node));
    emit_string(out, "type", role);
    emit_span(out, "graph_name", graph_name(graph));
    if (entry) {
        tensor_view_emit(out, key, entry);
        emit_bool(out, "has_prev_step", tensor_view_has_previous(session, rank, key, LEVEL_BASE));
        emit_string(out, "value", entry->status == TENSOR_EMPTY ? NULL : "click to view");
    } else {
        values_emit_name(out, "full_name", node_full_name(graph, key.ref.node), key.slot);
    }
    if (rank->hits.all.count || rank->id)
        emit_bool(out, "is_hit", conditions_were_hit(&rank->hits, key.ref, key.slot));
    emit_object_end(out);
}

static void emit_history_rows(struct around *around, struct graph_ref leaf, const char *role)
{
    for (size_t slot = 0, count = node_slot_count(leaf.graph, leaf.node); slot < count; slot++)
        emit_history_row(reply_json(around->req), session_of(around->req), around->rank,
                         (struct tensor_key){ leaf, slot }, role);
}

static enum outcome ask_for_history(struct around *around)
{
    struct request *req = around->req;
    struct buffer *origin = &around->asking.origin;
    emit_object(origin, NULL);
    field_emit(origin, "node_name", json_object_get(req->parsed_body, "name"));
    field_emit(origin, "graph_name", json_object_get(req->parsed_body, "graph_name"));
    emit_int(origin, "rank_id", around->rank->id);
    emit_bool(origin, "stats", true);
    emit_string(origin, "level", "base");
    emit_object_end(origin);
    return tensor_view_ask(req, &around->asking);
}

static enum outcome begin_history(struct around *around)
{
    emit_array(reply_begin(around->req), "tensor_history");
    emit_history_rows(around, around->leaf, "output");
    return DONE;
}

static void emit_input_rows(struct around *around, enum edge_side side, size_t index)
{
    emit_history_rows(around, neighbour(around->leaf, side, index), "input");
}

static enum outcome end_history(struct around *around)
{
    emit_array_end(reply_json(around->req));
    metadata_emit(reply_json(around->req), session_of(around->req), METADATA_STEP);
    return reply_end(around->req);
}

static const struct part HISTORY[] = {
    { want_own },
    { .each_edge = want_neighbour, EDGE_INPUT },
    { ask_for_history },
    { begin_history },
    { .each_edge = emit_input_rows, EDGE_INPUT },
    { end_history },
    { 0 },
};

static enum outcome tensor_history(struct request *req)
{
    struct fields body = lookup_fields(req);
    struct rank *rank;
    if (req->state)
        return (rank = lookup_rank_in_fields(req, body)) ? do_parts(req->state, rank, HISTORY) : FAILED;
    if (session_of(req)->state == STATE_PENDING)
        return metadata_reply(req, METADATA_STATE | METADATA_STEP);
    struct span name = SPAN(""), graph_name = SPAN("");
    const struct graph_view *view;
    struct graph_ref leaf;
    if (!field_string(body, "name", &name) || !field_string(body, "graph_name", &graph_name) ||
        !(rank = lookup_rank_in_fields(req, body)) || !(view = lookup_view(req, rank, graph_name)) ||
        !lookup_in_view(req, view, name, &DEBUGGER_NO_GRAPH, &leaf))
        return FAILED;
    if (!leaf.graph || node_is_scope(leaf.graph, leaf.node))
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "'name' must be a leaf, not the scope '%.*s'",
                         SPAN_ARGS(name));
    req->state = begin_around(req, leaf, LEVEL_BASE);
    return do_parts(req->state, rank, HISTORY);
}

static void emit_slot(struct buffer *out, const struct session *session, struct rank *rank,
                      struct tensor_key key)
{
    const struct tensor_entry *entry = cache_find(&rank->cache, key);
    emit_object(out, NULL);
    emit_format(out, "slot", "%zu", key.slot);
    if (entry && (entry->has_stats || entry->status == TENSOR_CACHED)) {
        tensor_view_emit_statistics(out, "statistics", entry->has_stats ? &entry->stats : NULL);
        tensor_view_emit_shape(out, entry);
    }
    if (conditions_were_hit(&rank->hits, key.ref, key.slot))
        conditions_emit_hits(out, "watch_points", &rank->hits, key.ref, key.slot);
    if (tensor_view_has_previous(session, rank, key, LEVEL_STATISTICS))
        emit_bool(out, "has_prev_step", true);
    emit_object_end(out);
}

/* Opens the node's object, and writes all but its edges. */
static void emit_node_head(struct request *req, struct rank *rank, struct graph_ref ref)
{
    struct buffer *out = reply_begin(req);
    emit_span(out, "name", node_name(ref.graph, ref.node));
    emit_span(out, "full_name", node_full_name(ref.graph, ref.node));
    emit_span(out, "type", node_type(ref.graph, ref.node));
    emit_span(out, "graph_name", graph_name(ref.graph));
    graph_json_stack(out, "stack_info", ref.graph, ref.node);
    emit_array(out, "slots");
    for (size_t slot = 0, count = node_slot_count(ref.graph, ref.node); slot < count; slot++)
        emit_slot(out, session_of(req), rank, (struct tensor_key){ ref, slot });
    emit_array_end(out);
}

/* The leaf's own copy of its edge, under the name of `far_end`. */
static void emit_edge(struct buffer *out, struct graph_ref leaf, enum edge_side side, size_t index,
                      node_id far_end)
{
    struct graph_edge edge = node_edge(leaf.graph, leaf.node, side, index);
    emit_key(out, node_name(leaf.graph, far_end));
    emit_object(out, NULL);
    graph_json_edge_members(out, leaf.graph, edge, side);
    emit_array(out, "slot_mapping");
    for (size_t slot = 0, count = node_slot_count(leaf.graph, edge.producer); slot < count; slot++) {
        emit_array(out, NULL);
        emit_format(out, NULL, "%zu", slot);
        emit_string(out, NULL, "");
        emit_array_end(out);
    }
    emit_array_end(out);
    emit_object_end(out);
}

static const char *const side_names[] = { [EDGE_INPUT] = "input", [EDGE_OUTPUT] = "output" };

static enum outcome ask_for_graph(struct around *around)
{
    struct request *req = around->req;
    struct buffer *origin = &around->asking.origin;
    emit_object(origin, NULL);
    emit_span(origin, "tensor_name", request_query(req, "tensor_name"));
    emit_string(origin, "graph_name", request_query(req, "graph_name").ptr);
    emit_bool(origin, "stats", true);
    emit_string(origin, "level", "stats");
    emit_object_end(origin);
    return tensor_view_ask(req, &around->asking);
}

static enum outcome begin_graph(struct around *around)
{
    emit_object(reply_begin(around->req), "graph");
    emit_array(reply_json(around->req), "nodes");
    return DONE;
}

static void emit_neighbour(struct around *around, enum edge_side side, size_t index)
{
    struct buffer *out = reply_json(around->req);
    emit_node_head(around->req, around->rank, neighbour(around->leaf, side, index));
    emit_raw(out, side_names[side], SPAN("{}"));
    emit_object(out, side_names[!side]);
    emit_edge(out, around->leaf, side, index, around->leaf.node);
    buffer_add(out, SPAN("}}"));
}

static enum outcome begin_own_inputs(struct around *around)
{
    emit_node_head(around->req, around->rank, around->leaf);
    emit_object(reply_json(around->req), side_names[EDGE_INPUT]);
    return DONE;
}

static void emit_own_edge(struct around *around, enum edge_side side, size_t index)
{
    emit_edge(reply_json(around->req), around->leaf, side, index, neighbour(around->leaf, side, index).node);
}

static enum outcome begin_own_outputs(struct around *around)
{
    emit_object_end(reply_json(around->req));
    emit_object(reply_json(around->req), side_names[EDGE_OUTPUT]);
    return DONE;
}

static enum outcome end_graph(struct around *around)
{
    buffer_add(reply_json(around->req), SPAN("}}]}}"));
    return DONE;
}

static const struct part TENSOR_GRAPH[] = {
    { .each_edge = want_neighbour, EDGE_INPUT },
    { .each_edge = want_neighbour, EDGE_OUTPUT },
    { want_own },
    { ask_for_graph },
    { begin_graph },
    { .each_edge = emit_neighbour, EDGE_INPUT },
    { .each_edge = emit_neighbour, EDGE_OUTPUT },
    { begin_own_inputs },
    { .each_edge = emit_own_edge, EDGE_INPUT },
    { begin_own_outputs },
    { .each_edge = emit_own_edge, EDGE_OUTPUT },
    { end_graph },
    { 0 },
};

static enum outcome tensor_graphs(struct request *req)
{
    struct rank *rank = lookup_rank_in_query(req, "rank_id");
    struct tensor_key key;
    if (!rank)
        return FAILED;
    if (!req->state) {
        if (!lookup_tensor(req, rank, request_query(req, "graph_name"), request_query(req, "tensor_name"),
                           &DEBUGGER_NO_NODE, &key))
            return FAILED;
        req->state = begin_around(req, key.ref, LEVEL_STATISTICS);
    }
    return do_parts(req->state, rank, TENSOR_GRAPH);
}

static const struct route routes[] = {
    { HTTP_POST, "/tensor-history", tensor_history, "A leaf's outputs and inputs.", .needs = NEEDS_BODY },
    { HTTP_GET, "/tensor-graphs", tensor_graphs, "A tensor's neighbours, with statistics.",
      .needs = NEEDS_WAITING, .data = &CANNOT_SHOW_TENSOR_GRAPH },
};

const struct route_table PEER_HISTORY_ROUTES = { MINDINSIGHT_SESSION, ROUTES(routes),
                                                 .prepare = lookup_peer_session };
