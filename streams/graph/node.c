/* The functions of graph.h that are about one node. */
#include <ctype.h>

#include "proto/graph_value.h"
#include "streams/graph/tables.h"

static struct node_list list_of(const id_vector *ids, struct range range)
{
    return (struct node_list){ range.count ? ids->items + range.first : NULL, range.count };
}

static struct span bytes_of(const struct graph *graph, struct range range)
{
    return (struct span){ graph->proto.ptr + range.first, range.count };
}

enum node_kind node_kind(const struct graph *graph, node_id node)
{
    return (enum node_kind)table_node(graph, node)->kind;
}

struct span node_name(const struct graph *graph, node_id node)
{
    return (struct span){ table_node(graph, node)->name, table_node(graph, node)->name_len };
}

struct span node_full_name(const struct graph *graph, node_id node)
{
    if (node_is_scope(graph, node) || !table_leaf(graph, node)->full_name.count)
        return node_name(graph, node);
    return bytes_of(graph, table_leaf(graph, node)->full_name);
}

struct span node_stem_of(struct span full_name)
{
    struct span head = full_name;
    while (head.len && isdigit((unsigned char)head.ptr[head.len - 1]))
        head.len--;
    bool is_numbered = head.len < full_name.len && span_ends_with(head, SPAN("-op"));
    return is_numbered ? span_take(&head, head.len - strlen("-op")) : full_name;
}

bool node_is_input(const struct graph *graph, node_id node)
{
    return node_kind(graph, node) == NODE_OPERATOR && span_is(node_type(graph, node), "Input");
}

struct span node_stem(const struct graph *graph, node_id node)
{
    bool has_key = node_kind(graph, node) == NODE_PARAMETER || node_kind(graph, node) == NODE_CONSTANT;
    return has_key ? node_key(graph, node) : node_stem_of(node_full_name(graph, node));
}

bool node_is_numbered(const struct graph *graph, node_id node)
{
    struct span name = node_full_name(graph, node);
    return node_kind(graph, node) == NODE_OPERATOR && node_stem_of(name).len < name.len;
}

bool node_is_backward(const struct graph *graph, node_id node)
{
    struct span name = node_full_name(graph, node);
    return span_equal_nocase(span_take(&name, strlen("gradients/")), SPAN("gradients/"));
}

struct span node_type(const struct graph *graph, node_id node)
{
    enum node_kind kind = node_kind(graph, node);
    return graph->op_types.items[kind == NODE_OPERATOR ? table_leaf(graph, node)->op_type : kind].name;
}

node_id node_parent(const struct graph *graph, node_id node)
{
    return table_node(graph, node)->parent;
}

struct node_list node_children(const struct graph *graph, node_id node)
{
    return list_of(&graph->children, table_node(graph, node)->children);
}

struct node_list node_leaves(const struct graph *graph, node_id node)
{
    return list_of(&graph->leaves, table_node(graph, node)->leaves);
}

uint32_t node_position(const struct graph *graph, node_id node)
{
    return node_kind(graph, node) == NODE_OPERATOR ? table_leaf(graph, node)->position : NO_NODE;
}

size_t node_edge_count(const struct graph *graph, node_id node, enum edge_side side)
{
    return table_node(graph, node)->edges[side].count;
}

struct graph_edge node_edge(const struct graph *graph, node_id node, enum edge_side side, size_t index)
{
    uint32_t id = graph->edges[side].items[table_node(graph, node)->edges[side].first + index];
    struct link link = graph->links.items[id];
    return (struct graph_edge){ link.producer, link.consumer, link.is_control,
                                table_node(graph, link.producer)->independent_layout };
}

bool node_has_dynamic_shape(const struct graph *graph, node_id node)
{
    return table_node(graph, node)->is_dynamic;
}

bool node_has_independent_layout(const struct graph *graph, node_id node)
{
    return table_node(graph, node)->independent_layout;
}

bool node_category_parse(struct span text, enum node_category *category)
{
    int index = span_choice(text, "tensor|parameter|weight|gradient|activation");
    if (index >= 0)
        *category = (enum node_category)index;
    return index >= 0;
}

bool node_is_in_category(const struct graph *graph, node_id node, enum node_category category)
{
    return !node_is_scope(graph, node) &&
           (category == CATEGORY_TENSOR ||
            table_bit_is_set(graph->categories[category], table_node(graph, node)->leaves.first));
}

size_t node_slot_count(const struct graph *graph, node_id node)
{
    return node_is_scope(graph, node) ? 0 : table_output_type(graph, node)->slots.count;
}

bool node_slot(const struct graph *graph, node_id node, size_t index, struct graph_slot *slot)
{
    if (index >= node_slot_count(graph, node))
        return false;
    if (node_kind(graph, node) == NODE_CONSTANT)
        graph_value_type(node_value(graph, node), graph->dialect, slot);
    else
        graph_slot_read(graph->slot_types.items[table_output_type(graph, node)->slots.first + index], slot);
    return true;
}

struct span node_shapes_text(const struct graph *graph, node_id node)
{
    return node_is_scope(graph, node) ? SPAN("[]") : table_output_type(graph, node)->shapes;
}

struct span node_type_text(const struct graph *graph, node_id node)
{
    return node_is_scope(graph, node) ? SPAN("") : table_output_type(graph, node)->text;
}

struct span node_stack(const struct graph *graph, node_id node)
{
    return node_is_scope(graph, node) ? SPAN("") : bytes_of(graph, table_leaf(graph, node)->stack);
}

struct span node_message(const struct graph *graph, node_id node)
{
    return node_is_scope(graph, node) ? SPAN("") : bytes_of(graph, table_leaf(graph, node)->message);
}

struct span node_key(const struct graph *graph, node_id node)
{
    struct graph_leaf leaf = { .name = SPAN("") };
    if (node_kind(graph, node) == NODE_PARAMETER)
        graph_parameter_read(node_message(graph, node), &leaf);
    else if (node_kind(graph, node) == NODE_CONSTANT)
        graph_constant_read(node_message(graph, node), &leaf);
    return leaf.name;
}

struct span node_value(const struct graph *graph, node_id node)
{
    struct graph_leaf leaf = { 0 };
    if (node_kind(graph, node) == NODE_CONSTANT)
        graph_constant_read(node_message(graph, node), &leaf);
    return leaf.value;
}

bool node_is_scope(const struct graph *graph, node_id node)
{
    return node_kind(graph, node) >= NODE_NAME_SCOPE;
}

node_id node_edge_peer(struct graph_edge edge, enum edge_side side)
{
    return side == EDGE_INPUT ? edge.producer : edge.consumer;
}
