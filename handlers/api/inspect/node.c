/* One node in detail, and the tree of its inputs or outputs. */
#include "handlers/api/inspect/node_json.h"
#include "proto/graph_text.h"
#include "streams/inspect/neighbours.h"
#include "streams/inspect/probe.h"

enum { MOST_EDGES = 10000, LEAVES_PER_FETCH = 256 };

struct details {
    struct staged_request staged;
    enum edge_side side;
};

static size_t shown_edges(const struct details *details, enum edge_side side)
{
    struct graph_ref ref = details->staged.node;
    return MIN(node_edge_count(ref.graph, ref.node, side),
               (size_t)parameter_int(details->staged.req, "limit"));
}

/* A job that is not paused is no failure here: its slots say so. */
static enum outcome fetch_statistics(struct staged_request *staged)
{
    struct details *details = (struct details *)staged;
    struct graph_ref ref = staged->node;
    if (!parameter_bool(staged->req, "statistics"))
        return DONE;
    if (!staged_hold_step(staged))
        return FAILED;
    node_id leaves[LEAVES_PER_FETCH + 1] = { ref.node };
    struct node_list batch = { leaves, 1 };
    size_t shown = shown_edges(details, EDGE_INPUT), end = MIN(staged->at + LEAVES_PER_FETCH, shown);
    for (size_t i = staged->at; i < end; i++) {
        struct graph_edge edge = node_edge(ref.graph, ref.node, EDGE_INPUT, i);
        if (!edge.is_control)
            leaves[batch.count++] = edge.producer;
    }
    enum outcome fetch = probe_statistics(staged->session, staged->rank, ref.graph, batch, false);
    if (fetch == PARKED)
        return staged_await(staged, fetch);
    staged->at = end;
    return outcome_if_done(end == shown);
}

static void emit_attribute(struct buffer *out, const struct graph *graph, struct graph_attribute attribute)
{
    if (attribute.value.len > GRAPH_MAX_SHOWN_VALUE)
        return;
    struct buffer text = { 0 };
    graph_text_print(&text, attribute.value, graph_dialect(graph));
    emit_key(out, attribute.name);
    emit_span(out, NULL, span_trim(buffer_span(&text)));
    buffer_free(&text);
}

static void emit_attributes(struct buffer *out, struct graph_ref ref)
{
    enum node_kind kind = node_kind(ref.graph, ref.node);
    struct wire_reader message = { .rest = node_message(ref.graph, ref.node) };
    struct graph_attribute attribute;
    uint64_t ignored;
    emit_object(out, "attributes");
    if (kind == NODE_CONSTANT)
        emit_attribute(out, ref.graph,
                       (struct graph_attribute){ SPAN("value"), node_value(ref.graph, ref.node) });
    while (kind == NODE_OPERATOR && graph_attribute_next(&message, &attribute, &ignored))
        emit_attribute(out, ref.graph, attribute);
    emit_object_end(out);
}

static enum outcome write_node(struct staged_request *staged)
{
    struct buffer *out = staged_json(staged);
    struct graph_ref ref = staged->node;
    node_json_open(staged, NULL, ref, parameter_bool(staged->req, "statistics"));
    emit_attributes(out, ref);
    emit_array(out, "stack");
    struct span stack = node_stack(ref.graph, ref.node);
    for (struct stack_frame frame; stack_frame_next(&stack, &frame);)
        node_json_frame(out, NULL, &frame);
    emit_array_end(out);
    emit_int(out, "step", staged->session->job.step);
    return DONE;
}

static enum outcome write_edges(struct staged_request *staged)
{
    static const char *const keys[][2] = {
        [EDGE_INPUT] = { "input_count", "inputs" },
        [EDGE_OUTPUT] = { "output_count", "outputs" },
    };
    struct details *details = (struct details *)staged;
    struct buffer *out = staged_json(staged);
    struct graph_ref ref = staged->node;
    enum edge_side side = details->side;
    if (!staged->at) {
        emit_uint(out, keys[side][0], node_edge_count(ref.graph, ref.node, side));
        emit_array(out, keys[side][1]);
    }
    if (staged->at < shown_edges(details, side)) {
        struct graph_edge edge = node_edge(ref.graph, ref.node, side, staged->at++);
        node_json_open(staged, NULL, (struct graph_ref){ ref.graph, node_edge_peer(edge, side) },
                       parameter_bool(staged->req, "statistics") && side == EDGE_INPUT && !edge.is_control);
        emit_bool(out, "control", edge.is_control);
        emit_object_end(out);
        return AGAIN;
    }
    emit_array_end(out);
    if (side == EDGE_OUTPUT)
        emit_object_end(out);
    details->side = EDGE_OUTPUT;
    return DONE;
}

struct tree {
    struct staged_request staged;
    struct neighbour_walk *walk;
    int64_t room;
};

static enum outcome begin_tree(struct staged_request *staged)
{
    struct tree *tree = (struct tree *)staged;
    struct request *req = staged->req;
    struct neighbour_options options = { (enum edge_side)parameter_int(req, "side"),
                                         (size_t)parameter_int(req, "depth"),
                                         parameter_bool(req, "control") };
    tree->room = parameter_int(req, "limit");
    tree->walk = neighbour_walk_new(staged->arena, staged->node, options);
    emit_object(staged_json(staged), NULL);
    node_json(staged, "node", staged->node, AS_DECLARED);
    emit_array(staged_json(staged), "neighbours");
    return DONE;
}

static enum outcome write_tree(struct staged_request *staged)
{
    struct tree *tree = (struct tree *)staged;
    struct buffer *out = staged_json(staged);
    struct neighbour neighbour;
    enum neighbour_result result = neighbour_walk_next(tree->walk, &neighbour);
    if (result == NEIGHBOUR_SKIPPED)
        return AGAIN;
    if (result == NO_MORE_NEIGHBOURS || !tree->room--) {
        emit_array_end(out);
        emit_bool(out, "truncated", result == NEIGHBOUR_FOUND);
        emit_object_end(out);
        return DONE;
    }
    node_json_open(staged, NULL, (struct graph_ref){ staged->node.graph, neighbour.node }, AS_DECLARED);
    emit_uint(out, "depth", neighbour.depth);
    emit_bool(out, "control", neighbour.is_control);
    emit_bool(out, "repeated", neighbour.is_repeated);
    emit_bool(out, "cut", neighbour.is_cut);
    emit_object_end(out);
    return AGAIN;
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/node", staged_serve, "Describes one node in detail.",
      "graph_name name type kind slots attributes stack inputs outputs step",
      PARAMETERS(NODE_ROW, { "statistics", TAKES_BOOL, "false", "Fetch those of its slots and data inputs." },
                 { "limit", TAKES_INTEGER, "200", "The most inputs, and the most outputs.", 0, MOST_EDGES }),
      PLAN(struct details, staged_find_node, fetch_statistics, write_node, write_edges, write_edges) },
    { HTTP_GET, "/neighbours", staged_serve, "Gives the tree of a node's inputs or outputs, depth first.",
      "node neighbours truncated",
      PARAMETERS(NODE_ROW, { "side", TAKES_CHOICE, "inputs|outputs", "Which way to go." },
                 { "depth", TAKES_INTEGER, "1", "How far to go.", 1 },
                 { "control", TAKES_BOOL, "false", "Follow control edges too." },
                 { "limit", TAKES_INTEGER, "10000", "The most neighbours.", 0, MOST_LISTED }),
      PLAN(struct tree, staged_find_node, begin_tree, write_tree) },
};
/* clang-format on */

const struct route_table NODE_ROUTES = { SESSION_PREFIX, ROUTES(routes), "Graphs", STAGED_PARAMETERS,
                                         lookup_session };
