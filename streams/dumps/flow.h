/* Follows marks through a rank's graphs at one step, to tell where something began from where it spread. */
#pragma once

#include "streams/dumps/listing.h"

enum flow_mark {
    /* What a leaf passes on. One with no value passes on what it was given. */
    FLOW_SPOILED = 1,   /* NaN or infinity */
    FLOW_MASK = 2,      /* -inf that was put there on purpose */
    FLOW_DEAD = 4,      /* a gradient of zeros */
    FLOW_BAD_INPUT = 8, /* a parameter that came into the step spoiled */
    FLOW_DOUBT = 16,    /* one that left the step spoiled, and may have come so */
    FLOW_DIFFERENT = 32,
    /* What it holds. */
    FLOW_HAS_VALUE = 64,
    FLOW_ONLY_NEG_INF = 128,
};

/* Begin with the graphs set. */
struct flow {
    const struct graph_set *graphs;
    struct node_flow **nodes; /* by graph */
    size_t graph, position;
};

void flow_mark(struct flow *flow, const struct dumped_node *node, unsigned marks);

/* After all the marking. */
enum outcome flow_spread(struct flow *flow);

/* What its inputs passed to it, and what it passes on. Both are 0 for a node that is in no graph. */
unsigned flow_into(const struct flow *flow, const struct dumped_node *node);
unsigned flow_out_of(const struct flow *flow, const struct dumped_node *node);

void flow_clear(struct flow *flow);
