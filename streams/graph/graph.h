/* A computation graph as a tree of scopes. It never changes once built (streams/graph/builder.h), and is
 * shared by counting. It pins the GraphProto's bytes, and reads attributes, types and stacks from them
 * when asked. Every span that it gives lasts as long as the graph, and need not end in NUL. */
#pragma once

#include "base/span.h"
#include "proto/graph.h"

struct graph;

/* A node's number within its graph, below graph_node_count. */
typedef uint32_t node_id;

/* Names lie in the file, which is far larger than the processor's cache. A loop over many prefetches those
 * of the item this far ahead. */
enum { LOOK_AHEAD = 12 };

#define GRAPH_TOP ((node_id)0) /* the nameless scope that holds everything */
#define NO_NODE ((node_id)UINT32_MAX)

enum node_kind { NODE_OPERATOR, NODE_PARAMETER, NODE_CONSTANT, NODE_NAME_SCOPE, NODE_AGGREGATION_SCOPE };

enum node_category {
    CATEGORY_TENSOR, /* any leaf */
    CATEGORY_PARAMETER,
    CATEGORY_WEIGHT,
    CATEGORY_GRADIENT,
    CATEGORY_ACTIVATION,
};

struct node_list {
    const node_id *items;
    size_t count;
};

/* Edges join leaves. A scope's edges are those that cross its border, one for each leaf outside. */
struct graph_edge {
    node_id producer;
    node_id consumer;
    bool is_control;
    bool independent_layout; /* the producer is in a group of parameters */
};

enum edge_side { EDGE_INPUT, EDGE_OUTPUT };

struct graph *graph_pin(struct graph *graph);
void graph_release(struct graph *graph); /* accepts NULL */

struct span graph_name(const struct graph *graph);
struct span graph_root_name(const struct graph *graph);
size_t graph_node_count(const struct graph *graph); /* GRAPH_TOP included */
size_t
graph_source_count(const struct graph *graph); /* the operators, parameters and constants of its file */
struct span graph_proto(const struct graph *graph);
size_t graph_memory(const struct graph *graph); /* bytes held, the pinned ones included */

/* Whether stepscope's own library drew it, which shows in a node of the type Gradient. Such a graph has no
 * groups, all its parameters are weights, and its gradients are those of the parameters. */
bool graph_is_ours(const struct graph *graph);

/* NO_NODE if there is none. The empty name is GRAPH_TOP. Of leaves that share a full name, the last. */
node_id graph_find(const struct graph *graph, struct span name);
node_id graph_find_full_name(const struct graph *graph, struct span full_name);

/* The first copy of the parameter that the job calls `key`, or NO_NODE. It looks at every parameter. */
node_id graph_find_parameter(const struct graph *graph, struct span key);

/* Every node but GRAPH_TOP, in the order that listings and searches follow. */
struct node_list graph_table(const struct graph *graph);

/* The operators in the order of the file, which is the order in which they run. */
struct node_list graph_operators(const struct graph *graph);

enum node_kind node_kind(const struct graph *graph, node_id node);

bool node_is_scope(const struct graph *graph, node_id node);

struct span node_name(const struct graph *graph, node_id node);      /* its path in the tree */
struct span node_full_name(const struct graph *graph, node_id node); /* what the job calls it */
struct span node_type(const struct graph *graph, node_id node);      /* "MatMul", "Parameter", "name_scope" */
node_id node_parent(const struct graph *graph, node_id node);        /* NO_NODE for GRAPH_TOP */
struct node_list node_children(const struct graph *graph, node_id node);

/* A full name less the `-opN` that numbers an operator. Of a parameter or constant, its key. */
struct span node_stem(const struct graph *graph, node_id node);
struct span node_stem_of(struct span full_name);
bool node_is_numbered(const struct graph *graph, node_id node);

bool node_is_input(const struct graph *graph, node_id node);    /* a tensor from outside a step of ours */
bool node_is_backward(const struct graph *graph, node_id node); /* it lies in the scope Gradients */

/* The leaves at or below a node, constants included, depth first. */
struct node_list node_leaves(const struct graph *graph, node_id node);

/* An operator's index in graph_operators; NO_NODE for any other node. */
uint32_t node_position(const struct graph *graph, node_id node);

size_t node_edge_count(const struct graph *graph, node_id node, enum edge_side side);
struct graph_edge node_edge(const struct graph *graph, node_id node, enum edge_side side, size_t index);

/* The leaf at the far end of an edge. */
node_id node_edge_peer(struct graph_edge edge, enum edge_side side);

bool node_has_dynamic_shape(const struct graph *graph, node_id node);
bool node_has_independent_layout(const struct graph *graph, node_id node);

bool node_category_parse(struct span text, enum node_category *category); /* "tensor", "weight", ... */
bool node_is_in_category(const struct graph *graph, node_id node, enum node_category category);

/* A leaf's outputs. False past the last one. */
size_t node_slot_count(const struct graph *graph, node_id node);
bool node_slot(const struct graph *graph, node_id node, size_t index, struct graph_slot *slot);

/* The same as MindInsight words them: [[2,3],[]] and DT_TENSOR[DT_FLOAT32]. */
struct span node_shapes_text(const struct graph *graph, node_id node);
struct span node_type_text(const struct graph *graph, node_id node);

/* An operator's source_address, for stack_frame_next (proto/stack.h). Empty for any other node. */
struct span node_stack(const struct graph *graph, node_id node);

/* A parameter's name or a constant's key, as the file gives it. Empty for any other node. */
struct span node_key(const struct graph *graph, node_id node);

/* A constant's ValueProto, for graph_value_read (proto/graph_value.h). Its `ptr` is NULL if it has none. */
struct span node_value(const struct graph *graph, node_id node);

/* The leaf's own message: a NodeProto, ParameterProto or NamedValueProto. Empty for a scope. */
struct span node_message(const struct graph *graph, node_id node);
enum graph_dialect graph_dialect(const struct graph *graph);
