/* A GraphDef becomes a list of nodes, and each input names one of them. */
#include "streams/graph/build.h"

enum { LONGEST_INPUT = GRAPH_MAX_NAME + 16 }; /* a name and its slot */

static void begin_importing(struct graph_builder *builder)
{
    builder->reader = (struct wire_reader){ .rest = builder->graph->proto };
}

static bool check_sizes(struct graph_builder *builder, const struct tf_node *node)
{
    struct span name = node->name, start = span_take(&name, 100);
    if (node->other_fields > GRAPH_MAX_ATTRIBUTES)
        return error_set(&builder->error, &OVER_LIMIT, "node %.*s has over %d attributes and other fields",
                         SPAN_ARGS(start), GRAPH_MAX_ATTRIBUTES);
    return build_check_sizes(builder, &(struct graph_leaf){ .name = node->name, .op_type = node->op },
                             node->inputs);
}

static void read_node(struct graph_builder *builder, size_t unused)
{
    struct import *import = &builder->import;
    struct span here = builder->reader.rest;
    struct wire_field field;
    struct tf_node node;
    uint32_t first_input = (uint32_t)import->inputs.count;
    (void)unused;
    bool is_sound = wire_next(&builder->reader, &field);
    if (is_sound && field.number != TF_GRAPH_NODE)
        return;
    if (!is_sound || field.type != WIRE_BYTES ||
        !tf_node_read(field.bytes, GRAPH_MAX_INPUTS, GRAPH_MAX_ATTRIBUTES, &node, &import->inputs)) {
        build_refuse_damage(builder, here);
        return;
    }
    builder->effort -= 20 * (ptrdiff_t)(node.inputs + node.other_fields);
    if (!check_sizes(builder, &node) || !build_check_count(builder, import->nodes.count + 1) ||
        !build_spend(builder, sizeof(struct imported) + node.inputs * sizeof(struct graph_input)))
        return;
    uint32_t id = (uint32_t)import->nodes.count;
    VECTOR_PUSH(&import->nodes, (struct imported){
                                    .message = field.bytes,
                                    .logged_name = node.name,
                                    .op = node.op,
                                    .device = node.device,
                                    .inputs = { first_input, (uint32_t)node.inputs },
                                    .stands_for = id,
                                    .first_user = NO_SOURCE,
                                });
}

static uint32_t find_node(struct graph_builder *builder, struct span name)
{
    uint32_t hash = map_hash(name);
    builder->effort -= (ptrdiff_t)name.len;
    INDEX_FOREACH (id, &builder->import.by_logged_name, hash)
        if (span_equal(builder->import.nodes.items[id].logged_name, name))
            return id;
    return NO_SOURCE;
}

static void begin_indexing(struct graph_builder *builder)
{
    index_open(&builder->import.by_logged_name, builder->import.nodes.count);
    build_zeros(&builder->import.producers, builder->import.inputs.count);
}

/* Of nodes with one name, inputs mean the first. */
static void index_node(struct graph_builder *builder, size_t id)
{
    struct span name = builder->import.nodes.items[id].logged_name;
    if (find_node(builder, name) == NO_SOURCE)
        index_add(&builder->import.by_logged_name, (uint32_t)id, map_hash(name));
}

static size_t count_inputs(const struct graph_builder *builder)
{
    return builder->import.inputs.count;
}

/* A name may itself end in what looks like a slot. */
static void resolve_input(struct graph_builder *builder, size_t at)
{
    struct graph_input input = builder->import.inputs.items[at];
    struct span name = { input.name, input.name_len };
    uint32_t producer = NO_SOURCE;
    if (name.len <= LONGEST_INPUT && (producer = find_node(builder, name)) == NO_SOURCE)
        producer = find_node(builder, tf_node_of_input(name));
    builder->import.producers.items[at] = producer;
}

static const struct pass PASSES[] = {
    { build_field_count, read_node, 150, begin_importing },
    { build_imported_count, index_node, 200, begin_indexing },
    { count_inputs, resolve_input, 200 },
};

const struct stage IMPORT_STAGE = { PASSES, COUNT_OF(PASSES), build_is_imported };
