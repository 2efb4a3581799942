#include "streams/inspect/origin.h"

#include "streams/dumps/player.h"

enum { INPUTS_PER_FETCH = 64 };

/* These hand on what they are given, so they are finite if their inputs are, with or without a value. */
static bool is_conduit(const struct graph *graph, node_id node)
{
    return span_choice(node_type(graph, node),
                       "Load|Depend|TupleGetItem|MakeTuple|Reshape|Transpose|ExpandDims|Squeeze") >= 0;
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
    const struct dump *dump = player_dump(session);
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

static bool is_all_zero(struct rank *rank, struct graph_ref ref)
{
    uint64_t count = 0, zeros = 0;
    for (size_t slot = 0; slot < node_slot_count(ref.graph, ref.node); slot++) {
        const struct stats *stats = probe_find_statistics(rank, (struct tensor_key){ ref, slot });
        count += stats ? stats->count : 0;
        zeros += stats ? stats->zero : 0;
    }
    return count && zeros == count;
}

/* On the way of zeros, nothing else counts. */
static enum health health_of_input(const struct origin_walk *walk, const struct session *session,
                                   struct rank *rank, node_id node)
{
    struct graph_ref ref = { walk->graph, node };
    if (walk->path.items[0].health == HEALTH_ZERO)
        return is_all_zero(rank, ref) ? HEALTH_ZERO : HEALTH_FINITE;
    return health_when_used(session, rank, ref);
}

struct origin_walk *origin_walk_new(struct arena *arena, struct graph_ref start)
{
    struct origin_walk *walk = ARENA_NEW(arena, struct origin_walk);
    *walk = (struct origin_walk){ start.graph, start.node, cursor_marks_new(arena, start.graph) };
    arena_own(arena, &walk->path.items);
    return walk;
}

static void go_to(struct origin_walk *walk, node_id node, enum health health)
{
    enum node_kind kind = node_kind(walk->graph, node);
    cursor_mark(walk->visited, node);
    VECTOR_PUSH(&walk->path, (struct origin_link){ node, health, .next = NO_NODE });
    if (health == HEALTH_FINITE)
        walk->end = ORIGIN_FINITE;
    else if (kind != NODE_OPERATOR && health == HEALTH_ZERO)
        walk->end = ORIGIN_ZERO;
    else if (kind != NODE_OPERATOR)
        walk->end = health == HEALTH_UNKNOWN ? ORIGIN_UNKNOWN
                    : kind == NODE_PARAMETER ? ORIGIN_PARAMETER
                                             : ORIGIN_CONSTANT;
    else if (walk->visits++ == ORIGIN_MAX_NODES)
        walk->end = ORIGIN_LIMIT;
}

/* NaN before infinity, an operator before a parameter, the earlier before the later. */
static uint64_t priority_of(const struct graph *graph, node_id node, enum health health)
{
    return (uint64_t)health << 32 | (NO_NODE - node_position(graph, node));
}

static enum outcome judge_inputs(struct origin_walk *walk, struct session *session, struct rank *rank)
{
    struct origin_link *link = VECTOR_LAST(&walk->path);
    size_t end = MIN(link->judged + INPUTS_PER_FETCH, node_edge_count(walk->graph, link->node, EDGE_INPUT));
    node_id inputs[INPUTS_PER_FETCH];
    struct node_list batch = { inputs };
    for (size_t i = link->judged; i < end; i++) {
        struct graph_edge edge = node_edge(walk->graph, link->node, EDGE_INPUT, i);
        if (!edge.is_control)
            inputs[batch.count++] = edge.producer;
    }
    enum outcome fetch =
        probe_statistics(session, rank, walk->graph, batch, holds_updated_parameters(session, rank));
    if (fetch != DONE)
        return fetch;
    for (size_t i = 0; i < batch.count; i++) {
        enum health health = health_of_input(walk, session, rank, inputs[i]);
        uint64_t priority = priority_of(walk->graph, inputs[i], health);
        if (health > HEALTH_UNKNOWN && priority > link->priority &&
            !cursor_has_marked(walk->visited, inputs[i])) {
            link->next = inputs[i];
            link->priority = priority;
        }
    }
    link->judged = end;
    return DONE;
}

/* With no input known to be at fault, those that have no value are looked through, one by one. */
static void look_through_next_input(struct origin_walk *walk, const struct session *session,
                                    struct rank *rank)
{
    struct origin_link *link = VECTOR_LAST(&walk->path);
    struct graph_edge edge = node_edge(walk->graph, link->node, EDGE_INPUT, link->tried++);
    struct graph_ref input = { walk->graph, edge.producer };
    if (edge.is_control || health_of_input(walk, session, rank, input.node) != HEALTH_UNKNOWN)
        return;
    bool is_operator = node_kind(input.graph, input.node) == NODE_OPERATOR;
    link->has_unknown_input |= !is_operator || !is_conduit(input.graph, input.node);
    if (is_operator && !cursor_has_marked(walk->visited, input.node))
        go_to(walk, input.node, HEALTH_UNKNOWN);
}

static void give_up_last_link(struct origin_walk *walk)
{
    struct origin_link link = *VECTOR_LAST(&walk->path);
    if (link.health == HEALTH_UNKNOWN && walk->path.count > 1) {
        walk->path.count--;
        VECTOR_LAST(&walk->path)->has_unknown_input |= link.has_unknown_input;
    } else if (link.health == HEALTH_ZERO) {
        walk->end = ORIGIN_ZERO;
    } else {
        walk->end = link.has_unknown_input || link.health == HEALTH_UNKNOWN ? ORIGIN_UNKNOWN : ORIGIN_FOUND;
    }
}

enum outcome origin_walk_step(struct origin_walk *walk, struct session *session, struct rank *rank)
{
    if (!walk->path.count) {
        enum outcome fetch =
            probe_statistics(session, rank, walk->graph, (struct node_list){ &walk->start, 1 }, false);
        struct graph_ref start = { walk->graph, walk->start };
        if (fetch == DONE)
            go_to(walk, walk->start,
                  walk->follows_zeros && is_all_zero(rank, start) ? HEALTH_ZERO
                                                                  : health_of(rank, start, false));
        return fetch;
    }
    const struct origin_link *link = VECTOR_LAST(&walk->path);
    size_t inputs = node_edge_count(walk->graph, link->node, EDGE_INPUT);
    if (link->judged < inputs)
        return judge_inputs(walk, session, rank);
    if (link->next != NO_NODE)
        go_to(walk, link->next, (enum health)(link->priority >> 32));
    else if (link->tried < inputs)
        look_through_next_input(walk, session, rank);
    else
        give_up_last_link(walk);
    return DONE;
}
