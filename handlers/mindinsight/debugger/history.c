/* tensor-history and tensor-graphs: the tensors around one leaf. */
#include "handlers/api/graph/json.h"
#include "handlers/mindinsight/debugger/conditions.h"
#include "handlers/mindinsight/debugger/lookup.h"
#include "handlers/mindinsight/debugger/metadata.h"
#include "handlers/mindinsight/debugger/tensor_view.h"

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

static void want_neighbours(struct tensor_view *asking, struct graph_ref leaf, enum edge_side side)
{
    for (size_t i = 0, count = node_edge_count(leaf.graph, leaf.node, side); i < count; i++)
        want_slots(asking, neighbour(leaf, side, i));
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

static void emit_history_rows(struct request *req, struct rank *rank, struct graph_ref leaf, const char *role)
{
    for (size_t slot = 0, count = node_slot_count(leaf.graph, leaf.node); slot < count; slot++)
        emit_history_row(reply_json(req), session_of(req), rank, (struct tensor_key){ leaf, slot }, role);
}

static enum outcome want_history(struct request *req, struct rank *rank, struct graph_ref leaf)
{
    struct tensor_view asking = { rank, LEVEL_BASE };
    want_slots(&asking, leaf);
    want_neighbours(&asking, leaf, EDGE_INPUT);
    emit_object(&asking.origin, NULL);
    field_emit(&asking.origin, "node_name", json_object_get(req->parsed_body, "name"));
    field_emit(&asking.origin, "graph_name", json_object_get(req->parsed_body, "graph_name"));
    emit_int(&asking.origin, "rank_id", rank->id);
    emit_bool(&asking.origin, "stats", true);
    emit_string(&asking.origin, "level", "base");
    emit_object_end(&asking.origin);
    return tensor_view_ask(req, &asking);
}

static enum outcome tensor_history(struct request *req)
{
    if (session_of(req)->state == STATE_PENDING)
        return metadata_reply(req, METADATA_STATE | METADATA_STEP);
    struct fields body = lookup_fields(req);
    struct span name = SPAN(""), graph_name = SPAN("");
    struct rank *rank;
    const struct graph_view *view;
    struct graph_ref leaf;
    if (!field_string(body, "name", &name) || !field_string(body, "graph_name", &graph_name) ||
        !(rank = lookup_rank_in_fields(req, body)) || !(view = lookup_view(req, rank, graph_name)) ||
        !lookup_in_view(req, view, name, &DEBUGGER_NO_GRAPH, &leaf))
        return FAILED;
    if (!leaf.graph || node_is_scope(leaf.graph, leaf.node))
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "'name' must be a leaf, not the scope '%.*s'",
                         SPAN_ARGS(name));
    enum outcome outcome = want_history(req, rank, leaf);
    if (outcome != DONE)
        return outcome;

    struct buffer *out = reply_begin(req);
    emit_array(out, "tensor_history");
    emit_history_rows(req, rank, leaf, "output");
    for (size_t i = 0, count = node_edge_count(leaf.graph, leaf.node, EDGE_INPUT); i < count; i++)
        emit_history_rows(req, rank, neighbour(leaf, EDGE_INPUT, i), "input");
    emit_array_end(out);
    metadata_emit(out, session_of(req), METADATA_STEP);
    return reply_end(req);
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

static void emit_neighbours(struct request *req, struct rank *rank, struct graph_ref leaf,
                            enum edge_side side)
{
    struct buffer *out = reply_json(req);
    for (size_t i = 0, count = node_edge_count(leaf.graph, leaf.node, side); i < count; i++) {
        emit_node_head(req, rank, neighbour(leaf, side, i));
        emit_raw(out, side_names[side], SPAN("{}"));
        emit_object(out, side_names[!side]);
        emit_edge(out, leaf, side, i, leaf.node);
        buffer_add(out, SPAN("}}"));
    }
}

static void emit_own_edges(struct buffer *out, struct graph_ref leaf, enum edge_side side)
{
    emit_object(out, side_names[side]);
    for (size_t i = 0, count = node_edge_count(leaf.graph, leaf.node, side); i < count; i++)
        emit_edge(out, leaf, side, i, neighbour(leaf, side, i).node);
    emit_object_end(out);
}

static enum outcome want_tensor_graph(struct request *req, struct rank *rank, struct graph_ref leaf)
{
    struct tensor_view asking = { rank, LEVEL_STATISTICS };
    want_neighbours(&asking, leaf, EDGE_INPUT);
    want_neighbours(&asking, leaf, EDGE_OUTPUT);
    want_slots(&asking, leaf);
    emit_object(&asking.origin, NULL);
    emit_span(&asking.origin, "tensor_name", request_query(req, "tensor_name"));
    emit_string(&asking.origin, "graph_name", request_query(req, "graph_name").ptr);
    emit_bool(&asking.origin, "stats", true);
    emit_string(&asking.origin, "level", "stats");
    emit_object_end(&asking.origin);
    return tensor_view_ask(req, &asking);
}

static enum outcome tensor_graphs(struct request *req)
{
    struct rank *rank = lookup_rank_in_query(req, "rank_id");
    struct tensor_key key;
    if (!rank || !lookup_tensor(req, rank, request_query(req, "graph_name"),
                                request_query(req, "tensor_name"), &DEBUGGER_NO_NODE, &key))
        return FAILED;
    enum outcome outcome = want_tensor_graph(req, rank, key.ref);
    if (outcome != DONE)
        return outcome;

    struct buffer *out = reply_begin(req);
    emit_object(out, "graph");
    emit_array(out, "nodes");
    emit_neighbours(req, rank, key.ref, EDGE_INPUT);
    emit_neighbours(req, rank, key.ref, EDGE_OUTPUT);
    emit_node_head(req, rank, key.ref);
    emit_own_edges(out, key.ref, EDGE_INPUT);
    emit_own_edges(out, key.ref, EDGE_OUTPUT);
    buffer_add(out, SPAN("}]}}"));
    return DONE;
}

static const struct route routes[] = {
    { HTTP_POST, "/tensor-history", tensor_history, "A leaf's outputs and inputs.", .needs = NEEDS_BODY },
    { HTTP_GET, "/tensor-graphs", tensor_graphs, "A tensor's neighbours, with statistics.",
      .needs = NEEDS_WAITING, .data = &CANNOT_SHOW_TENSOR_GRAPH },
};

const struct route_table PEER_HISTORY_ROUTES = { MINDINSIGHT_SESSION, ROUTES(routes),
                                                 .prepare = lookup_peer_session };
