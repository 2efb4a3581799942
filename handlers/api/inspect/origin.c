/* The way from a NaN or an infinity back to its origin. */
#include "streams/inspect/origin.h"
#include "handlers/api/inspect/node_json.h"

enum { INPUTS_SHOWN = 200 };

struct walking {
    struct staged_request staged;
    struct origin_walk *walk;
};

static enum outcome begin_walk(struct staged_request *staged)
{
    struct graph_ref start = staged->node;
    if (node_is_scope(start.graph, start.node))
        return error_set(staged->err, &BAD_VALUE, "%.*s is a scope; name a node in it",
                         SPAN_ARGS(node_name(start.graph, start.node)));
    ((struct walking *)staged)->walk = origin_walk_new(staged->arena, start);
    ((struct walking *)staged)->walk->follows_zeros = parameter_bool(staged->req, "zeros");
    return DONE;
}

static enum outcome take_step(struct staged_request *staged)
{
    struct origin_walk *walk = ((struct walking *)staged)->walk;
    if (!staged_hold_step(staged))
        return FAILED;
    enum outcome outcome = staged_await(staged, origin_walk_step(walk, staged->session, staged->rank));
    return outcome == DONE ? outcome_if_done(walk->end) : outcome;
}

static void emit_link(struct staged_request *staged, const struct origin_link *link)
{
    struct graph *graph = staged->node.graph;
    struct buffer *out = staged_json(staged);
    node_json_open(staged, NULL, (struct graph_ref){ graph, link->node }, WITH_STATISTICS);
    emit_array(out, "inputs");
    for (size_t i = 0; i < MIN(link->judged, INPUTS_SHOWN); i++) {
        struct graph_edge edge = node_edge(graph, link->node, EDGE_INPUT, i);
        if (!edge.is_control)
            node_json(staged, NULL, (struct graph_ref){ graph, edge.producer }, WITH_STATISTICS);
    }
    emit_array_end(out);
    emit_object_end(out);
}

static enum outcome write_path(struct staged_request *staged)
{
    static const char *const ends[] = {
        [ORIGIN_FOUND] = "origin",    [ORIGIN_PARAMETER] = "parameter", [ORIGIN_CONSTANT] = "constant",
        [ORIGIN_UNKNOWN] = "unknown", [ORIGIN_FINITE] = "finite",       [ORIGIN_LIMIT] = "limit",
        [ORIGIN_ZERO] = "zero",
    };
    const struct origin_walk *walk = ((struct walking *)staged)->walk;
    struct buffer *out = staged_json(staged);
    if (!staged_hold_step(staged))
        return FAILED;
    if (!staged->at) {
        emit_object(out, NULL);
        emit_int(out, "step", staged->step);
        emit_string(out, "end", ends[walk->end]);
        emit_array(out, "path");
    }
    emit_link(staged, &walk->path.items[staged->at++]);
    if (staged->at < walk->path.count)
        return AGAIN;
    return long_reply_end(staged->req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/trace", staged_serve, "Follows a NaN or an infinity back to its origin.", "step end path",
      PARAMETERS(NODE_ROW, { "zeros", TAKES_BOOL, "false", "If the node is all zeros, follow those." }),
      PLAN(struct walking, staged_find_node, begin_walk, take_step, write_path) },
};
/* clang-format on */

const struct route_table ORIGIN_ROUTES = { SESSION_PREFIX, ROUTES(routes), "Graphs", STAGED_PARAMETERS,
                                           lookup_session };
