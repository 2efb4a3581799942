/* How a graph is stored. Only streams/graph/ includes this. */
#pragma once

#include "base/arena.h"
#include "base/blob.h"
#include "base/index.h"
#include "streams/graph/budget.h"
#include "streams/graph/graph.h"

enum { CATEGORY_COUNT = CATEGORY_ACTIVATION + 1, BITS_PER_WORD = 64 };

struct range {
    uint32_t first, count;
};

/* An operator type. Those of the other kinds of node come first, at the index of their kind. */
struct op_type {
    struct span name;
    bool is_activation;
};

/* What a leaf produces. A large graph has few distinct ones, so each is put into words once. */
struct output_type {
    struct span message;
    struct span shapes;
    struct span text;
    struct range slots; /* in slot_types; a constant has its one slot in its value */
    bool is_dynamic;
};

/* An operator, parameter or constant of the file. The last two may be the source of several leaves. */
struct source {
    struct range message; /* these three are bytes of the GraphProto */
    struct range full_name;
    struct range stack;
    uint32_t op_type;
    uint32_t output_type;
    uint32_t position;
};

struct node {
    const char *name;
    uint32_t name_len;
    node_id parent;
    struct range leaves;   /* in `leaves`; a leaf's holds itself */
    struct range edges[2]; /* in `edges`, for each edge_side */
    struct range children; /* in `children` */
    uint32_t source;       /* of a leaf */
    uint32_t rank;         /* its place in `table` */
    uint8_t kind;
    uint8_t depth;
    bool is_dynamic;
    bool independent_layout;
};

struct link {
    node_id producer;
    node_id consumer : 30;
    bool is_control : 1;
    bool is_dynamic : 1;
};

typedef VECTOR(uint32_t) id_vector;

struct graph {
    unsigned references;
    size_t budgeted;
    enum graph_dialect dialect;
    bool is_ours;
    struct blob *bytes;
    struct span proto;
    struct span name, root_name;
    struct arena texts; /* the names and words that the file does not hold */

    VECTOR(struct op_type) op_types;
    VECTOR(struct output_type) output_types;
    graph_slot_types slot_types;
    VECTOR(struct source) sources;
    VECTOR(struct node) nodes;
    VECTOR(struct link) links;

    id_vector table, operators, children, leaves; /* nodes */
    id_vector edges[2];                           /* links; the leaves' come before the scopes' */
    struct index by_name, by_full_name;

    /* A bit for each of `leaves`. Constants are in none. */
    uint64_t *categories[CATEGORY_COUNT];
};

static inline struct node *table_node(const struct graph *graph, node_id node)
{
    return &graph->nodes.items[node];
}

static inline struct source *table_leaf(const struct graph *graph, node_id leaf)
{
    return &graph->sources.items[table_node(graph, leaf)->source];
}

static inline struct output_type *table_output_type(const struct graph *graph, node_id leaf)
{
    return &graph->output_types.items[table_leaf(graph, leaf)->output_type];
}

static inline size_t table_bit_words(const struct graph *graph)
{
    return graph->leaves.count / BITS_PER_WORD + 1;
}

static inline bool table_bit_is_set(const uint64_t *bits, size_t index)
{
    return bits[index / BITS_PER_WORD] >> index % BITS_PER_WORD & 1;
}
