#include <sys/mman.h>
#include <unistd.h>

#include "streams/graph/build.h"

enum { STEP_EFFORT = 400000 };

/* The tables may take this much beside the file. Real graphs need about as much as the file itself. */
#define ALLOWANCE_BASE (64 * MIB)
enum { ALLOWANCE_PER_BYTE = 16 };
#define ALLOWANCE_MOST (8 * GIB) /* which also keeps every id within 30 bits */

static const struct stage *const STAGES[] = {
    &IMPORT_STAGE,   &TIDY_STAGE,    &TRANSCODE_STAGE, &READ_STAGE,
    &OPTIMISE_STAGE, &ARRANGE_STAGE, &CONNECT_STAGE,
};

struct graph_builder *graph_builder_new(struct blob *bytes, struct span proto, struct graph_options options)
{
    struct graph *graph = xcalloc(1, sizeof *graph);
    graph->references = 1;
    graph->dialect = options.dialect;
    graph->bytes = blob_pin(bytes);
    graph->proto = proto.ptr ? proto : SPAN("");
    graph->name = graph->root_name = SPAN("");

    struct graph_builder *builder = xcalloc(1, sizeof *builder);
    builder->graph = graph;
    builder->options = options;
    if (!options.group_from)
        builder->options.group_from = options.optimised ? 10 : 5;
    builder->allowance = MIN(ALLOWANCE_BASE + ALLOWANCE_PER_BYTE * proto.len, ALLOWANCE_MOST);
    if (proto.len > INT32_MAX)
        error_set(&builder->error, &OVER_LIMIT, "the graph is larger than protobuf's limit of 2 GiB");
    else
        graph_budget_take(&graph->budgeted, proto.len, &builder->error);
    return builder;
}

/* True when the pass is complete. */
static bool run_pass(struct graph_builder *builder, const struct pass *pass)
{
    if (!builder->pass_begun && pass->begin)
        pass->begin(builder);
    builder->pass_begun = true;
    for (size_t count; pass->count && builder->cursor < (count = pass->count(builder));) {
        for (; builder->cursor < count; builder->cursor += !builder->visit_again) {
            if (builder->effort <= 0 || builder->error.kind)
                return false;
            builder->effort -= pass->cost;
            builder->visit_again = false;
            pass->visit(builder, builder->cursor);
        }
    }
    return true;
}

enum outcome graph_builder_step(struct graph_builder *builder)
{
    builder->effort = STEP_EFFORT;
    while (builder->stage < COUNT_OF(STAGES) && !builder->error.kind) {
        const struct stage *stage = STAGES[builder->stage];
        if (builder->pass == stage->count || (stage->applies && !stage->applies(builder))) {
            builder->stage++;
            builder->pass = 0;
        } else if (run_pass(builder, &stage->passes[builder->pass])) {
            builder->pass++;
            builder->cursor = 0;
            builder->pass_begun = false;
        } else {
            return builder->error.kind ? DONE : AGAIN;
        }
    }
    return DONE;
}

struct graph *graph_builder_finish(struct graph_builder *builder, struct error *err)
{
    struct graph *graph = builder->error.kind ? NULL : graph_pin(builder->graph);
    if (!graph)
        *err = builder->error;
    else
        graph_budget_keep(&graph->budgeted, graph_memory(graph));
    graph_builder_free(builder);
    return graph;
}

void build_free_import(struct import *import)
{
    VECTOR_FREE(&import->nodes);
    VECTOR_FREE(&import->inputs);
    VECTOR_FREE(&import->producers);
    index_free(&import->by_logged_name);
    index_free(&import->by_name);
    arena_release(&import->texts);
    buffer_free(&import->message);
    blob_release(import->proto);
    *import = (struct import){ 0 };
}

void graph_builder_free(struct graph_builder *builder)
{
    if (!builder)
        return;
    struct index *indexes[] = { &builder->by_id, &builder->by_op_type, &builder->by_output_type,
                                &builder->copies, &builder->by_group };
    for (size_t i = 0; i < COUNT_OF(indexes); i++)
        index_free(indexes[i]);
    build_free_import(&builder->import);
    VECTOR_FREE(&builder->drafts);
    VECTOR_FREE(&builder->input_names);
    VECTOR_FREE(&builder->inputs);
    VECTOR_FREE(&builder->optimiser.queue);
    VECTOR_FREE(&builder->optimiser.place_of);
    VECTOR_FREE(&builder->groups);
    VECTOR_FREE(&builder->marks);
    map_free(&builder->optimiser.scopes);
    buffer_free(&builder->text);
    graph_release(builder->graph);
    free(builder);
}

bool build_is_imported(const struct graph_builder *builder)
{
    return builder->options.dialect == DIALECT_IMPORTED;
}

size_t build_field_count(const struct graph_builder *builder)
{
    return builder->cursor + (builder->reader.rest.len != 0);
}

size_t build_imported_count(const struct graph_builder *builder)
{
    return builder->import.nodes.count;
}

size_t build_operator_count(const struct graph_builder *builder)
{
    return builder->source_counts[NODE_OPERATOR];
}

size_t build_node_count(const struct graph_builder *builder)
{
    return builder->graph->nodes.count;
}

size_t build_table_count(const struct graph_builder *builder)
{
    return builder->graph->table.count;
}

bool build_spend(struct graph_builder *builder, size_t bytes)
{
    if (bytes > builder->allowance)
        return error_set(&builder->error, &OVER_LIMIT,
                         "the graph's scopes and edges would take over %d times the size of its file",
                         ALLOWANCE_PER_BYTE);
    builder->allowance -= bytes;
    return graph_budget_take(&builder->graph->budgeted, 2 * bytes,
                             &builder->error); /* tables grow by doubling */
}

struct span build_name(struct graph_builder *builder, struct span scope, struct span last)
{
    size_t length = scope.len + (scope.len != 0) + last.len;
    char *name = arena_alloc(&builder->graph->texts, length + 1, 1), *at = name;
    if (scope.len)
        at = stpcpy(mempcpy(at, scope.ptr, scope.len), "/");
    if (last.len)
        memcpy(at, last.ptr, last.len);
    build_spend(builder, length);
    builder->effort -= (ptrdiff_t)length;
    return (struct span){ name, length };
}

/* In small pages, each look at a large one would miss the TLB. */
void build_open_index(struct index *index, size_t expected)
{
    index_open(index, expected);
    size_t size = (index->mask + (size_t)1) * sizeof *index->heads;
    size_t lead = (uintptr_t)index->heads % (size_t)getpagesize();
    if (size >= 4 * MIB)
        madvise((char *)index->heads - lead, lead + size, MADV_HUGEPAGE);
}

void build_zeros(id_vector *ids, size_t count)
{
    free(ids->items);
    *ids = (id_vector){ xcalloc(count + 1, sizeof *ids->items), count, count + 1 };
}

bool build_refuse_damage(struct graph_builder *builder, struct span message)
{
    return error_set(&builder->error, &BAD_VALUE, "the graph is damaged or nested too deeply near byte %td",
                     message.ptr - builder->graph->proto.ptr);
}

bool build_check_count(struct graph_builder *builder, size_t nodes)
{
    size_t most = builder->options.max_nodes;
    return !most || nodes <= most ||
           error_set(&builder->error, &OVER_LIMIT, "the graph has over %zu nodes; see --max-graph-node-size",
                     most);
}

bool build_check_sizes(struct graph_builder *builder, const struct graph_leaf *leaf, size_t inputs)
{
    struct span name = leaf->full_name.len ? leaf->full_name : leaf->name, start = span_take(&name, 100);
    if (MAX(MAX(leaf->name.len, leaf->full_name.len), MAX(leaf->scope.len, leaf->op_type.len)) >
        GRAPH_MAX_NAME)
        return error_set(&builder->error, &OVER_LIMIT, "node %.*s has a name of over %d bytes",
                         SPAN_ARGS(start), GRAPH_MAX_NAME);
    if (inputs > GRAPH_MAX_INPUTS)
        return error_set(&builder->error, &OVER_LIMIT, "node %.*s has over %d inputs", SPAN_ARGS(start),
                         GRAPH_MAX_INPUTS);
    return true;
}

void build_check_name(struct graph_builder *builder, struct span name)
{
    if (build_is_imported(builder))
        return;
    if (name.len && (memchr(name.ptr, '<', name.len) || memchr(name.ptr, '>', name.len) ||
                     memchr(name.ptr, '"', name.len)))
        error_set(&builder->error, &BAD_VALUE, "a node's name may not hold <, > or \": %.*s",
                  SPAN_ARGS(name));
}
