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

bool graph_is_ours(const struct graph *graph)
{
    return graph->is_ours;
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

struct node_list graph_table(const struct graph *graph)
{
    return (struct node_list){ graph->table.items, graph->table.count };
}

struct node_list graph_operators(const struct graph *graph)
{
    return (struct node_list){ graph->operators.items, graph->operators.count };
}

node_id graph_find_parameter(const struct graph *graph, struct span key)
{
    for (size_t word = 0; word < table_bit_words(graph); word++) {
        for (uint64_t bits = graph->categories[CATEGORY_PARAMETER][word]; bits; bits &= bits - 1) {
            node_id leaf = graph->leaves.items[word * BITS_PER_WORD + (size_t)__builtin_ctzll(bits)];
            if (span_ends_with(node_name(graph, leaf), key) && span_equal(node_key(graph, leaf), key))
                return leaf;
        }
    }
    return NO_NODE;
}
