#include "streams/inspect/trace.h"

#include "streams/dumps/replay.h"

enum { INPUTS_PER_FETCH = 64 };

/* These hand on what they are given, so they are finite if their inputs are, with or without a value. */
static const char *const CONDUITS[] = { "Load",    "Depend",    "TupleGetItem", "MakeTuple",
                                        "Reshape", "Transpose", "ExpandDims",   "Squeeze" };

static bool is_conduit(const struct graph *graph, node_id node)
{
    for (size_t i = 0; i < COUNT_OF(CONDUITS); i++)
        if (span_is(node_type(graph, node), CONDUITS[i]))
            return true;
    return false;
}

static enum health health_of_slot(struct rank *rank, struct tensor_key key)
{
    const struct stats *stats = probe_find_statistics(rank, key);
    if (stats)
        return stats->nan ? HEALTH_NAN : stats_nonfinite(stats) ? HEALTH_INFINITE : HEALTH_FINITE;
    struct graph_slot slot;
    uint64_t bytes;
    node_slot(key.ref.graph, key.ref.node, key.slot, &slot);
    bool is_empty = shape_bytes(&slot.shape, slot.dtype, &bytes) && !bytes;
    return datatype_is_float(slot.dtype) && !is_empty ? HEALTH_UNKNOWN : HEALTH_FINITE;
}

static enum health health_of(struct rank *rank, struct graph_ref ref, bool is_previous)
{
    enum health worst = HEALTH_FINITE;
    for (size_t slot = 0; slot < node_slot_count(ref.graph, ref.node); slot++) {
        enum health health = health_of_slot(rank, (struct tensor_key){ ref, slot, is_previous });
        worst = MAX(worst, health);
    }
    return worst;
}

/* MindSpore dumps a parameter as the step left it. Our own dumps, like a live job, have it as it was used. */
static bool holds_updated_parameters(const struct session *session, const struct rank *rank)
{
    const struct dump *dump = session->kind == SESSION_DUMP ? replay_dump(session) : NULL;
    const struct dump_rank *files = dump ? dump_find_rank(dump, rank->id) : NULL;
    return files && !files->was_watched;
}

/* A step's data are parameters too, but they have no owner: inputs0, where a weight is fc.weight. */
static bool is_state(struct graph_ref parameter)
{
    return span_find(node_key(parameter.graph, parameter.node), SPAN(".")) ||
           span_find(node_name(parameter.graph, parameter.node), SPAN("optimizer-"));
}

static enum health health_when_used(const struct session *session, struct rank *rank, struct graph_ref ref)
{
    enum health now = health_of(rank, ref, false);
    if (!cache_has_past(&rank->cache, ref) || !holds_updated_parameters(session, rank) || !is_state(ref))
        return now;
    enum health before = health_of(rank, ref, true);
    return before == HEALTH_UNKNOWN ? now : before;
}

static void free_trace(void *trace)
{
    VECTOR_FREE(&((struct trace *)trace)->path);
}

struct trace *trace_new(struct arena *arena, struct graph_ref start)
{
    struct trace *trace = ARENA_NEW(arena, struct trace);
    *trace = (struct trace){ start.graph, start.node, marks_new(arena, start.graph) };
    arena_defer(arena, free_trace, trace);
    return trace;
}

static void go_to(struct trace *trace, node_id node, enum health health)
{
    enum node_kind kind = node_kind(trace->graph, node);
    marks_add(trace->visited, node);
    VECTOR_PUSH(&trace->path, (struct trace_link){ node, health, .suspect = NO_NODE });
    if (health == HEALTH_FINITE)
        trace->end = TRACE_FINITE;
    else if (kind != NODE_OPERATOR)
        trace->end = health == HEALTH_UNKNOWN ? TRACE_UNKNOWN
                     : kind == NODE_PARAMETER ? TRACE_PARAMETER
                                              : TRACE_CONSTANT;
    else if (trace->visits++ == TRACE_MAX_NODES)
        trace->end = TRACE_LIMIT;
}

/* NaN before infinity, an operator before a parameter, the earlier before the later. */
static uint64_t suspicion_of(const struct graph *graph, node_id node, enum health health)
{
    return (uint64_t)health << 32 | (NO_NODE - node_position(graph, node));
}

static enum fetch judge_inputs(struct trace *trace, struct session *session, struct rank *rank)
{
    struct trace_link *link = VECTOR_LAST(&trace->path);
    size_t end = MIN(link->judged + INPUTS_PER_FETCH, node_edge_count(trace->graph, link->node, EDGE_INPUT));
    node_id inputs[INPUTS_PER_FETCH];
    struct node_list batch = { inputs };
    for (size_t i = link->judged; i < end; i++) {
        struct graph_edge edge = node_edge(trace->graph, link->node, EDGE_INPUT, i);
        if (!edge.is_control)
            inputs[batch.count++] = edge.producer;
    }
    enum fetch fetch =
        probe_statistics(session, rank, trace->graph, batch, holds_updated_parameters(session, rank));
    if (fetch != FETCH_READY)
        return fetch;
    for (size_t i = 0; i < batch.count; i++) {
        enum health health = health_when_used(session, rank, (struct graph_ref){ trace->graph, inputs[i] });
        uint64_t suspicion = suspicion_of(trace->graph, inputs[i], health);
        if (health > HEALTH_UNKNOWN && suspicion > link->suspicion && !marks_has(trace->visited, inputs[i])) {
            link->suspect = inputs[i];
            link->suspicion = suspicion;
        }
    }
    link->judged = end;
    return FETCH_READY;
}

/* With no input known to be at fault, those that have no value are looked through, one by one. */
static void look_through_next_input(struct trace *trace, const struct session *session, struct rank *rank)
{
    struct trace_link *link = VECTOR_LAST(&trace->path);
    struct graph_edge edge = node_edge(trace->graph, link->node, EDGE_INPUT, link->tried++);
    struct graph_ref input = { trace->graph, edge.producer };
    if (edge.is_control || health_when_used(session, rank, input) != HEALTH_UNKNOWN)
        return;
    bool is_operator = node_kind(input.graph, input.node) == NODE_OPERATOR;
    link->has_unknown_input |= !is_operator || !is_conduit(input.graph, input.node);
    if (is_operator && !marks_has(trace->visited, input.node))
        go_to(trace, input.node, HEALTH_UNKNOWN);
}

static void give_up_last_link(struct trace *trace)
{
    struct trace_link link = *VECTOR_LAST(&trace->path);
    if (link.health == HEALTH_UNKNOWN && trace->path.count > 1) {
        trace->path.count--;
        VECTOR_LAST(&trace->path)->has_unknown_input |= link.has_unknown_input;
    } else {
        trace->end = link.has_unknown_input || link.health == HEALTH_UNKNOWN ? TRACE_UNKNOWN : TRACE_ORIGIN;
    }
}

enum fetch trace_step(struct trace *trace, struct session *session, struct rank *rank)
{
    if (!trace->path.count) {
        enum fetch fetch =
            probe_statistics(session, rank, trace->graph, (struct node_list){ &trace->start, 1 }, false);
        if (fetch == FETCH_READY)
            go_to(trace, trace->start,
                  health_of(rank, (struct graph_ref){ trace->graph, trace->start }, false));
        return fetch;
    }
    const struct trace_link *link = VECTOR_LAST(&trace->path);
    size_t inputs = node_edge_count(trace->graph, link->node, EDGE_INPUT);
    if (link->judged < inputs)
        return judge_inputs(trace, session, rank);
    if (link->suspect != NO_NODE)
        go_to(trace, link->suspect, (enum health)(link->suspicion >> 32));
    else if (link->tried < inputs)
        look_through_next_input(trace, session, rank);
    else
        give_up_last_link(trace);
    return FETCH_READY;
}
