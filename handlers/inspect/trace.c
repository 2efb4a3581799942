/* The way from a NaN or an infinity back to its origin. */
#include "streams/inspect/trace.h"
#include "handlers/inspect/node_json.h"
#include "handlers/inspect/plans.h"

enum { INPUTS_SHOWN = 200 };

struct tracing {
    struct inquiry inquiry;
    struct trace *trace;
};

static enum outcome begin_trace(struct inquiry *inquiry)
{
    struct graph_ref start = inquiry->node;
    if (node_is_scope(start.graph, start.node))
        return error_set(inquiry->err, &BAD_VALUE, "%.*s is a scope; name a node in it",
                         SPAN_ARGS(node_name(start.graph, start.node)));
    ((struct tracing *)inquiry)->trace = trace_new(inquiry->arena, start);
    return DONE;
}

static enum outcome follow_trace(struct inquiry *inquiry)
{
    struct trace *trace = ((struct tracing *)inquiry)->trace;
    if (!inquiry_hold_step(inquiry))
        return FAILED;
    enum outcome outcome = inquiry_await(inquiry, trace_step(trace, inquiry->session, inquiry->rank));
    return outcome == DONE ? done_if(trace->end) : outcome;
}

static void emit_link(struct inquiry *inquiry, const struct trace_link *link)
{
    struct graph *graph = inquiry->node.graph;
    struct buffer *out = inquiry_json(inquiry);
    emit_node_members(inquiry, NULL, (struct graph_ref){ graph, link->node }, WITH_STATISTICS);
    emit_array(out, "inputs");
    for (size_t i = 0; i < MIN(link->judged, INPUTS_SHOWN); i++) {
        struct graph_edge edge = node_edge(graph, link->node, EDGE_INPUT, i);
        if (!edge.is_control)
            emit_node(inquiry, NULL, (struct graph_ref){ graph, edge.producer }, WITH_STATISTICS);
    }
    emit_array_end(out);
    emit_object_end(out);
}

static enum outcome write_trace(struct inquiry *inquiry)
{
    static const char *const ends[] = {
        [TRACE_ORIGIN] = "origin",   [TRACE_PARAMETER] = "parameter", [TRACE_CONSTANT] = "constant",
        [TRACE_UNKNOWN] = "unknown", [TRACE_FINITE] = "finite",       [TRACE_LIMIT] = "limit",
    };
    const struct trace *trace = ((struct tracing *)inquiry)->trace;
    struct buffer *out = inquiry_json(inquiry);
    if (!inquiry_hold_step(inquiry))
        return FAILED;
    if (!inquiry->at) {
        emit_object(out, NULL);
        emit_int(out, "step", inquiry->step);
        emit_string(out, "end", ends[trace->end]);
        emit_array(out, "path");
    }
    emit_link(inquiry, &trace->path.items[inquiry->at++]);
    if (inquiry->at < trace->path.count)
        return AGAIN;
    emit_array_end(out);
    emit_object_end(out);
    return DONE;
}

const struct plan TRACE_PLAN = PLAN(struct tracing, stage_find_node, begin_trace, follow_trace, write_trace);
