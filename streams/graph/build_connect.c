/* Lays out children, leaves and edges for reading. Each list is counted, given its place, then filled. */
#include "streams/graph/build.h"

static struct node *node_at(const struct graph_builder *builder, size_t node)
{
    return table_node(builder->graph, (node_id)node);
}

static struct node *node_ranked(const struct graph_builder *builder, size_t rank)
{
    return node_at(builder, builder->graph->table.items[rank]);
}

static bool is_leaf(const struct node *node)
{
    return node->kind < NODE_NAME_SCOPE;
}

/* Gives a counted list the next places, and empties it to be filled. */
static void place(struct range *list, size_t *next)
{
    list->first = (uint32_t)*next;
    *next += list->count;
    list->count = 0;
}

static void clear_marks(struct graph_builder *builder)
{
    build_zeros(&builder->marks, builder->graph->nodes.count);
}

/* ---- The tree ---- */

static void count_in_parent(struct graph_builder *builder, size_t rank)
{
    struct node *node = node_ranked(builder, rank), *parent = node_at(builder, node->parent);
    parent->children.count++;
    if (is_leaf(node)) {
        node->leaves.count = 1;
        parent->leaves.count++;
    }
}

/* A scope has a higher id than its parent, so from the end each is complete when it is reached. */
static void sum_leaves(struct graph_builder *builder, size_t from_end)
{
    const struct node *node = node_at(builder, builder->graph->nodes.count - 1 - from_end);
    if (!is_leaf(node) && node->parent != NO_NODE)
        node_at(builder, node->parent)->leaves.count += node->leaves.count;
}

static void begin_tree(struct graph_builder *builder)
{
    struct graph *graph = builder->graph;
    clear_marks(builder);
    build_zeros(&graph->children, graph->table.count);
    build_zeros(&graph->leaves, node_at(builder, GRAPH_TOP)->leaves.count);
    for (size_t i = 0; i < CATEGORY_COUNT; i++)
        graph->categories[i] = xcalloc(table_bit_words(graph), sizeof(uint64_t));
    build_open_index(&graph->by_full_name, graph->leaves.count);
    builder->placed = 0;
}

/* A scope's mark is how many of its leaves have a place. */
static void place_leaves(struct graph_builder *builder, struct node *node)
{
    uint32_t *taken = &builder->marks.items[node->parent];
    node->leaves.first = node_at(builder, node->parent)->leaves.first + *taken;
    *taken += node->leaves.count;
}

static void place_scope(struct graph_builder *builder, size_t id)
{
    struct node *node = node_at(builder, id);
    place(&node->children, &builder->placed);
    if (!is_leaf(node) && id != GRAPH_TOP)
        place_leaves(builder, node);
}

/* MindSpore's parameters include the step's inputs and the optimizer's state. */
static bool is_named_as_weight(struct span name)
{
    return (span_ends_with_nocase(name, SPAN(".weight")) || span_ends_with_nocase(name, SPAN(".bias"))) &&
           !span_find_nocase(name, SPAN("optimizer-"));
}

/* What only leads to a gradient: masks, transposed weights and the seed as much as gradients. */
static bool is_part_of_autograd(const struct graph *graph, node_id leaf)
{
    return graph->is_ours && (node_is_numbered(graph, leaf) || span_is(node_type(graph, leaf), "Seed"));
}

static void categorise(struct graph *graph, node_id leaf)
{
    bool backward = node_is_backward(graph, leaf);
    bool is_parameter = node_kind(graph, leaf) == NODE_PARAMETER;
    const bool belongs[CATEGORY_COUNT] = {
        [CATEGORY_TENSOR] = true,
        [CATEGORY_PARAMETER] = is_parameter,
        [CATEGORY_WEIGHT] =
            is_parameter && !backward && (graph->is_ours || is_named_as_weight(node_full_name(graph, leaf))),
        [CATEGORY_GRADIENT] = backward && !is_parameter && !is_part_of_autograd(graph, leaf),
        [CATEGORY_ACTIVATION] =
            !backward && graph->op_types.items[table_leaf(graph, leaf)->op_type].is_activation,
    };
    size_t bit = table_node(graph, leaf)->leaves.first;
    for (size_t i = 0; i < CATEGORY_COUNT; i++)
        graph->categories[i][bit / BITS_PER_WORD] |= (uint64_t)belongs[i] << bit % BITS_PER_WORD;
}

static void fill_tree(struct graph_builder *builder, size_t rank)
{
    struct graph *graph = builder->graph;
    node_id id = graph->table.items[rank];
    struct node *node = node_at(builder, id), *parent = node_at(builder, node->parent);
    graph->children.items[parent->children.first + parent->children.count++] = id;
    if (!is_leaf(node))
        return;
    build_prefetch_name(graph, rank);
    node_id ahead = graph->table.items[MIN(rank + LOOK_AHEAD, graph->table.count - 1)];
    index_prefetch(&graph->by_full_name, index_hash_of(&graph->by_name, ahead)); /* most have one name */
    place_leaves(builder, node);
    graph->leaves.items[node->leaves.first] = id;
    if (node->kind != NODE_CONSTANT)
        categorise(graph, id);
    struct span full_name = node_full_name(graph, id);
    bool same = full_name.ptr == node->name;
    index_add(&graph->by_full_name, id, same ? index_hash_of(&graph->by_name, id) : map_hash(full_name));
}

/* ---- The edges of leaves ---- */

/* Inputs stand as the file has them, but operators before parameters, then the members of groups in the
 * order of the table, then constants. */
static uint64_t input_order(const struct graph *graph, uint32_t link)
{
    const struct node *producer = table_node(graph, graph->links.items[link].producer);
    if (producer->kind == NODE_CONSTANT)
        return (uint64_t)3 << 32 | link;
    if (node_kind(graph, producer->parent) == NODE_AGGREGATION_SCOPE)
        return (uint64_t)2 << 32 | producer->rank;
    return (uint64_t)(producer->kind == NODE_PARAMETER) << 32 | link;
}

static int compare_inputs(const void *a, const void *b, void *graph)
{
    uint64_t first = input_order(graph, *(const uint32_t *)a),
             second = input_order(graph, *(const uint32_t *)b);
    return (first > second) - (first < second);
}

/* A repeated input keeps its first place and its last type. A producer's mark is its latest link plus one. */
static void list_inputs(struct graph_builder *builder, size_t rank)
{
    struct graph *graph = builder->graph;
    id_vector *edges = &graph->edges[EDGE_INPUT];
    struct range *list = &node_ranked(builder, rank)->edges[EDGE_INPUT], links = *list;
    bool sorted = true;
    *list = (struct range){ (uint32_t)edges->count, 0 };
    for (uint32_t id = links.first; id < links.first + links.count; id++) {
        struct link link = graph->links.items[id];
        uint32_t *latest = &builder->marks.items[link.producer];
        if (*latest && graph->links.items[*latest - 1].consumer == link.consumer) {
            graph->links.items[*latest - 1].is_control = link.is_control;
            continue;
        }
        *latest = id + 1;
        sorted = sorted && (!list->count || compare_inputs(VECTOR_LAST(edges), &id, graph) < 0);
        VECTOR_PUSH(edges, id);
        list->count++;
        node_at(builder, link.producer)->edges[EDGE_OUTPUT].count++;
    }
    if (!sorted)
        qsort_r(edges->items + list->first, list->count, sizeof *edges->items, compare_inputs, graph);
    builder->effort -= 60 * (ptrdiff_t)links.count;
}

static size_t count_leaf_edges(const struct graph_builder *builder)
{
    return builder->leaf_edges;
}

static void begin_outputs(struct graph_builder *builder)
{
    builder->leaf_edges = builder->graph->edges[EDGE_INPUT].count;
    build_zeros(&builder->graph->edges[EDGE_OUTPUT], builder->leaf_edges);
    builder->placed = 0;
}

static void place_outputs(struct graph_builder *builder, size_t rank)
{
    place(&node_ranked(builder, rank)->edges[EDGE_OUTPUT], &builder->placed);
}

static void fill_output(struct graph_builder *builder, size_t edge)
{
    struct graph *graph = builder->graph;
    uint32_t link = graph->edges[EDGE_INPUT].items[edge];
    struct range *list = &node_at(builder, graph->links.items[link].producer)->edges[EDGE_OUTPUT];
    graph->edges[EDGE_OUTPUT].items[list->first + list->count++] = link;
}

/* ---- The edges of scopes ----
 * The leaves' edges of the opposite side list the links by their outer end, so a scope's mark need only
 * remember the latest outer leaf that it has taken. */

static const struct node *end_of(const struct graph_builder *builder, uint32_t link, bool producer)
{
    const struct link *ends = &builder->graph->links.items[link];
    return node_at(builder, producer ? ends->producer : ends->consumer);
}

/* Visits the scopes whose border a link crosses. Where several give a scope the same outer leaf, that of
 * the last inner leaf in the table stays, so going from the end saves most of the work. */
static inline void cross_borders(struct graph_builder *builder, size_t from_end, enum edge_side side,
                                 bool fill)
{
    id_vector *edges = &builder->graph->edges[side];
    const uint32_t *links = builder->graph->edges[!side].items;
    size_t at = builder->leaf_edges - 1 - from_end;
    __builtin_prefetch(end_of(builder, links[at - MIN(at, 2 * LOOK_AHEAD)], true));
    __builtin_prefetch(end_of(builder, links[at - MIN(at, 2 * LOOK_AHEAD)], false));
    uint32_t link = links[at];
    const struct node *inner = end_of(builder, link, side == EDGE_OUTPUT);
    const struct node *outer = end_of(builder, link, side == EDGE_INPUT);
    if (inner->kind == NODE_CONSTANT || outer->kind == NODE_CONSTANT)
        return;
    for (node_id id = inner->parent;; id = node_at(builder, id)->parent) {
        struct node *scope = node_at(builder, id);
        struct range *list = &scope->edges[side];
        if (outer->leaves.first - scope->leaves.first < scope->leaves.count)
            return;
        if (builder->marks.items[id] != outer->rank + 1) {
            builder->marks.items[id] = outer->rank + 1;
            list->count++;
        } else if (!fill ||
                   end_of(builder, edges->items[list->first + list->count - 1], side == EDGE_OUTPUT)->rank >
                       inner->rank) {
            return;
        }
        if (fill)
            edges->items[list->first + list->count - 1] = link;
        builder->effort -= 15;
    }
}

static void count_scope_edges(struct graph_builder *builder, size_t edge)
{
    cross_borders(builder, edge, builder->side, false);
}

static void place_scope_edges(struct graph_builder *builder, size_t id)
{
    struct node *node = node_at(builder, id);
    if (!is_leaf(node) && build_spend(builder, 2 * sizeof(uint32_t) * node->edges[builder->side].count))
        place(&node->edges[builder->side], &builder->graph->edges[builder->side].count);
}

static void begin_scope_edges(struct graph_builder *builder)
{
    id_vector *edges = &builder->graph->edges[builder->side];
    VECTOR_RESERVE(edges, edges->count);
    clear_marks(builder);
}

static void fill_scope_edges(struct graph_builder *builder, size_t edge)
{
    cross_borders(builder, edge, builder->side, true);
}

static void turn_to_outputs(struct graph_builder *builder)
{
    builder->side = EDGE_OUTPUT;
    clear_marks(builder);
}

static size_t count_if_dynamic(const struct graph_builder *builder)
{
    return builder->any_dynamic ? builder->graph->nodes.count : 0;
}

static void find_dynamic_edge(struct graph_builder *builder, size_t id)
{
    const struct graph *graph = builder->graph;
    struct node *node = node_at(builder, id);
    for (int side = EDGE_INPUT; side <= EDGE_OUTPUT; side++) {
        struct range list = node->edges[side];
        for (size_t i = 0; i < list.count && !node->is_dynamic; i++)
            node->is_dynamic = graph->links.items[graph->edges[side].items[list.first + i]].is_dynamic;
        builder->effort -= 5 * (ptrdiff_t)list.count;
    }
}

static const struct pass PASSES[] = {
    { build_table_count, count_in_parent, 20 },
    { build_node_count, sum_leaves, 20 },
    { build_node_count, place_scope, 20, begin_tree },
    { build_table_count, fill_tree, 120 },

    { build_table_count, list_inputs, 20, clear_marks },
    { build_table_count, place_outputs, 20, begin_outputs },
    { count_leaf_edges, fill_output, 30 },

    { count_leaf_edges, count_scope_edges, 50, clear_marks },
    { build_node_count, place_scope_edges, 20 },
    { count_leaf_edges, fill_scope_edges, 50, begin_scope_edges },
    { count_leaf_edges, count_scope_edges, 50, turn_to_outputs },
    { build_node_count, place_scope_edges, 20 },
    { count_leaf_edges, fill_scope_edges, 50, begin_scope_edges },

    { count_if_dynamic, find_dynamic_edge, 20 },
};

const struct stage CONNECT_STAGE = { PASSES, COUNT_OF(PASSES) };
