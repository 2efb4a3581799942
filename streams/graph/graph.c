#include "base/map.h"
#include "proto/graph_value.h"
#include "streams/graph/tables.h"

struct graph *graph_pin(struct graph *graph)
{
    graph->references++;
    return graph;
}

#define EACH_VECTOR(DO, graph)                                                                        \
    (DO((graph)->op_types), DO((graph)->output_types), DO((graph)->slot_types), DO((graph)->sources), \
     DO((graph)->nodes), DO((graph)->links), DO((graph)->table), DO((graph)->operators),              \
     DO((graph)->children), DO((graph)->leaves), DO((graph)->edges[0]), DO((graph)->edges[1]))

void graph_release(struct graph *graph)
{
    if (!graph || --graph->references)
        return;
#define FREE_ITEMS(vector) free((vector).items)
    EACH_VECTOR(FREE_ITEMS, graph);
    for (size_t i = 0; i < CATEGORY_COUNT; i++)
        free(graph->categories[i]);
    index_free(&graph->by_name);
    index_free(&graph->by_full_name);
    arena_release(&graph->texts);
    blob_release(graph->bytes);
    graph_budget_keep(&graph->budgeted, 0);
    free(graph);
}

size_t graph_memory(const struct graph *graph)
{
    size_t total = sizeof *graph + graph->bytes->len + graph->texts.used + index_memory(&graph->by_name) +
                   index_memory(&graph->by_full_name);
#define ADD_ITEMS(vector) (total += (vector).count * sizeof *(vector).items)
    EACH_VECTOR(ADD_ITEMS, graph);
    return total;
}

struct span graph_name(const struct graph *graph)
{
    return graph->name;
}

struct span graph_root_name(const struct graph *graph)
{
    return graph->root_name;
}

enum graph_dialect graph_dialect(const struct graph *graph)
{
    return graph->dialect;
}

size_t graph_node_count(const struct graph *graph)
{
    return graph->nodes.count;
}

node_id graph_find(const struct graph *graph, struct span name)
{
    uint32_t hash = map_hash(name);
    INDEX_FOREACH (node, &graph->by_name, hash)
        if (span_equal(node_name(graph, node), name))
            return node;
    return NO_NODE;
}

size_t graph_source_count(const struct graph *graph)
{
    return graph->sources.count;
}

struct span graph_proto(const struct graph *graph)
{
    return graph->proto;
}

node_id graph_find_full_name(const struct graph *graph, struct span full_name)
{
    uint32_t hash = map_hash(full_name);
    INDEX_FOREACH (node, &graph->by_full_name, hash)
        if (span_equal(node_full_name(graph, node), full_name))
            return node;
    return NO_NODE;
}

static struct node_list list_of(const id_vector *ids, struct range range)
{
    return (struct node_list){ range.count ? ids->items + range.first : NULL, range.count };
}

static struct span bytes_of(const struct graph *graph, struct range range)
{
    return (struct span){ graph->proto.ptr + range.first, range.count };
}

struct node_list graph_table(const struct graph *graph)
{
    return (struct node_list){ graph->table.items, graph->table.count };
}

struct node_list graph_operators(const struct graph *graph)
{
    return (struct node_list){ graph->operators.items, graph->operators.count };
}

enum node_kind node_kind(const struct graph *graph, node_id node)
{
    return (enum node_kind)graph_node(graph, node)->kind;
}

struct span node_name(const struct graph *graph, node_id node)
{
    return (struct span){ graph_node(graph, node)->name, graph_node(graph, node)->name_len };
}

struct span node_full_name(const struct graph *graph, node_id node)
{
    if (node_is_scope(graph, node) || !graph_source(graph, node)->full_name.count)
        return node_name(graph, node);
    return bytes_of(graph, graph_source(graph, node)->full_name);
}

struct span node_type(const struct graph *graph, node_id node)
{
    enum node_kind kind = node_kind(graph, node);
    return graph->op_types.items[kind == NODE_OPERATOR ? graph_source(graph, node)->op_type : kind].name;
}

node_id node_parent(const struct graph *graph, node_id node)
{
    return graph_node(graph, node)->parent;
}

struct node_list node_children(const struct graph *graph, node_id node)
{
    return list_of(&graph->children, graph_node(graph, node)->children);
}

struct node_list node_leaves(const struct graph *graph, node_id node)
{
    return list_of(&graph->leaves, graph_node(graph, node)->leaves);
}

uint32_t node_position(const struct graph *graph, node_id node)
{
    return node_kind(graph, node) == NODE_OPERATOR ? graph_source(graph, node)->position : NO_NODE;
}

size_t node_edge_count(const struct graph *graph, node_id node, enum edge_side side)
{
    return graph_node(graph, node)->edges[side].count;
}

struct graph_edge node_edge(const struct graph *graph, node_id node, enum edge_side side, size_t index)
{
    uint32_t id = graph->edges[side].items[graph_node(graph, node)->edges[side].first + index];
    struct link link = graph->links.items[id];
    return (struct graph_edge){ link.producer, link.consumer, link.is_control,
                                graph_node(graph, link.producer)->independent_layout };
}

bool node_has_dynamic_shape(const struct graph *graph, node_id node)
{
    return graph_node(graph, node)->is_dynamic;
}

bool node_has_independent_layout(const struct graph *graph, node_id node)
{
    return graph_node(graph, node)->independent_layout;
}

bool node_category_parse(struct span text, enum node_category *category)
{
    static const char *const names[CATEGORY_COUNT] = { "tensor", "parameter", "weight", "gradient",
                                                       "activation" };
    for (size_t i = 0; i < CATEGORY_COUNT; i++) {
        if (span_is(text, names[i])) {
            *category = (enum node_category)i;
            return true;
        }
    }
    return false;
}

bool node_is_in_category(const struct graph *graph, node_id node, enum node_category category)
{
    return !node_is_scope(graph, node) &&
           (category == CATEGORY_TENSOR ||
            bit_is_set(graph->categories[category], graph_node(graph, node)->leaves.first));
}

size_t node_slot_count(const struct graph *graph, node_id node)
{
    return node_is_scope(graph, node) ? 0 : graph_output_type(graph, node)->slots.count;
}

bool node_slot(const struct graph *graph, node_id node, size_t index, struct graph_slot *slot)
{
    if (index >= node_slot_count(graph, node))
        return false;
    if (node_kind(graph, node) == NODE_CONSTANT)
        graph_value_type(node_value(graph, node), graph->dialect, slot);
    else
        graph_slot_read(graph->slot_types.items[graph_output_type(graph, node)->slots.first + index], slot);
    return true;
}

struct span node_shapes_text(const struct graph *graph, node_id node)
{
    return node_is_scope(graph, node) ? SPAN("[]") : graph_output_type(graph, node)->shapes;
}

struct span node_type_text(const struct graph *graph, node_id node)
{
    return node_is_scope(graph, node) ? SPAN("") : graph_output_type(graph, node)->text;
}

struct span node_stack(const struct graph *graph, node_id node)
{
    return node_is_scope(graph, node) ? SPAN("") : bytes_of(graph, graph_source(graph, node)->stack);
}

struct span node_message(const struct graph *graph, node_id node)
{
    return node_is_scope(graph, node) ? SPAN("") : bytes_of(graph, graph_source(graph, node)->message);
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

node_id graph_find_parameter(const struct graph *graph, struct span key)
{
    for (size_t word = 0; word < graph_bit_words(graph); word++) {
        for (uint64_t bits = graph->categories[CATEGORY_PARAMETER][word]; bits; bits &= bits - 1) {
            node_id leaf = graph->leaves.items[word * BITS_PER_WORD + (size_t)__builtin_ctzll(bits)];
            if (span_ends_with(node_name(graph, leaf), key) && span_equal(node_key(graph, leaf), key))
                return leaf;
        }
    }
    return NO_NODE;
}

struct span node_value(const struct graph *graph, node_id node)
{
    struct graph_leaf leaf = { 0 };
    if (node_kind(graph, node) == NODE_CONSTANT)
        graph_constant_read(node_message(graph, node), &leaf);
    return leaf.value;
}
