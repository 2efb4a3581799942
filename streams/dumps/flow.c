#include "streams/dumps/flow.h"

enum { EDGES_PER_TURN = 8192, PASSED_ON = FLOW_HAS_VALUE - 1 };

struct node_flow {
    uint8_t in, out;
};

static struct node_flow *flow_of(const struct flow *flow, struct graph_ref ref)
{
    size_t index = 0;
    while (flow->graphs->graphs.items[index] != ref.graph)
        index++;
    if (!flow->nodes[index])
        flow->nodes[index] = xcalloc(graph_node_count(ref.graph), sizeof(struct node_flow));
    return &flow->nodes[index][ref.node];
}

void flow_mark(struct flow *flow, const struct dumped_node *node, unsigned marks)
{
    if (!flow->nodes)
        flow->nodes = xcalloc(flow->graphs->graphs.count + 1, sizeof(struct node_flow *));
    for (const struct leaf_link *leaf = node->leaves; leaf; leaf = leaf->next)
        flow_of(flow, leaf->ref)->out |= (uint8_t)(marks | FLOW_HAS_VALUE);
}

/* Operators that only choose or copy values, so that a -inf in their output was given to them. */
static bool makes_masks(struct span type)
{
    return span_choice(type, "MaskedFill|Select|Fill|FillV2|FillScalar|Triu|Tril") >= 0;
}

static size_t spread_into(const struct graph *graph, node_id node, struct node_flow *flows)
{
    struct node_flow *own = &flows[node];
    size_t count = node_edge_count(graph, node, EDGE_INPUT);
    for (size_t i = 0; i < count; i++) {
        struct graph_edge edge = node_edge(graph, node, EDGE_INPUT, i);
        if (!edge.is_control &&
            node_slot_count(graph, edge.producer)) /* one with no slot only orders side effects */
            own->in |= flows[edge.producer].out & PASSED_ON;
    }
    if (!(own->out & FLOW_HAS_VALUE))
        own->out = own->in;
    else if (own->out & FLOW_ONLY_NEG_INF && !(own->in & FLOW_SPOILED) &&
             (own->in & FLOW_MASK || makes_masks(node_type(graph, node))))
        own->out |= FLOW_MASK;
    else if (own->out & FLOW_ONLY_NEG_INF)
        own->out |= FLOW_SPOILED;
    return count;
}

enum outcome flow_spread(struct flow *flow)
{
    for (size_t effort = 0; flow->nodes && flow->graph < flow->graphs->graphs.count;
         flow->graph++, flow->position = 0) {
        const struct graph *graph = flow->graphs->graphs.items[flow->graph];
        struct node_list operators = graph_operators(graph);
        while (flow->nodes[flow->graph] && flow->position < operators.count) {
            if (effort > EDGES_PER_TURN)
                return AGAIN;
            effort += 1 + spread_into(graph, operators.items[flow->position++], flow->nodes[flow->graph]);
        }
    }
    return DONE;
}

unsigned flow_into(const struct flow *flow, const struct dumped_node *node)
{
    return node->leaves && flow->nodes ? flow_of(flow, node->leaves->ref)->in : 0;
}

unsigned flow_out_of(const struct flow *flow, const struct dumped_node *node)
{
    return node->leaves && flow->nodes ? flow_of(flow, node->leaves->ref)->out & PASSED_ON : 0;
}

void flow_clear(struct flow *flow)
{
    for (size_t i = 0; flow->nodes && i < flow->graphs->graphs.count; i++)
        free(flow->nodes[i]);
    free(flow->nodes);
    *flow = (struct flow){ flow->graphs };
}
