/* Sources become nodes in scopes and groups, in the order of the table.
 * A name scope is made as soon as something lies in it, but enters the table only after the groups. */
#include "streams/graph/build.h"

#define UNLISTED UINT32_MAX /* the rank of a node that is not yet in the table */

static node_id add_node(struct graph_builder *builder, enum node_kind kind, struct span name, node_id parent)
{
    struct graph *graph = builder->graph;
    struct node node = { .name = name.ptr, .name_len = (uint32_t)name.len, .parent = parent, .kind = kind };
    node.rank = UNLISTED;
    node.depth = parent == NO_NODE ? 0 : table_node(graph, parent)->depth + 1;
    build_spend(builder, sizeof node);
    builder->effort -= 100;
    return (node_id)VECTOR_PUSH(&graph->nodes, node);
}

static void enlist(struct graph *graph, node_id node)
{
    table_node(graph, node)->rank = (uint32_t)VECTOR_PUSH(&graph->table, node);
}

static node_id find_node(const struct graph *graph, struct span name, uint32_t hash, bool scope)
{
    INDEX_FOREACH (node, &graph->by_name, hash)
        if (node_is_scope(graph, node) == scope && span_equal(node_name(graph, node), name))
            return node;
    return NO_NODE;
}

static void rename_node(struct graph_builder *builder, node_id node, node_id parent, struct span last)
{
    struct graph *graph = builder->graph;
    struct span name = build_name(builder, node_name(graph, parent), last);
    index_remove(&graph->by_name, node);
    index_add(&graph->by_name, node, map_hash(name));
    table_node(graph, node)->name = name.ptr;
    table_node(graph, node)->name_len = (uint32_t)name.len;
    table_node(graph, node)->parent = parent;
}

/* A leaf gives way to a scope of the same name: it becomes `(name)` in `parent`. */
static void bracket_leaf(struct graph_builder *builder, node_id leaf, node_id parent)
{
    builder->text.len = 0;
    buffer_add_byte(&builder->text, '(');
    buffer_add(&builder->text, build_last_segment(node_name(builder->graph, leaf)));
    buffer_add_byte(&builder->text, ')');
    rename_node(builder, leaf, parent, buffer_span(&builder->text));
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by GRAPH_MAX_DEPTH
static node_id find_or_add_scope(struct graph_builder *builder, struct span name, int levels_below)
{
    struct graph *graph = builder->graph;
    uint32_t hash = map_hash(name);
    node_id scope = find_node(graph, name, hash, true);
    builder->effort -= 50 + (ptrdiff_t)name.len / 2;
    if (levels_below + (scope == NO_NODE ? 1 : table_node(graph, scope)->depth) > GRAPH_MAX_DEPTH) {
        error_set(&builder->error, &OVER_LIMIT, "a name has over %d segments, under %.*s", GRAPH_MAX_DEPTH,
                  SPAN_ARGS(name));
        return GRAPH_TOP;
    }
    if (scope != NO_NODE)
        return scope;
    build_check_name(builder, build_last_segment(name));
    scope = add_node(builder, NODE_NAME_SCOPE, name,
                     find_or_add_scope(builder, build_scope_of(name), levels_below + 1));
    index_add(&graph->by_name, scope, hash);
    return scope;
}

static node_id scope_named(struct graph_builder *builder, struct span name)
{
    if (!span_equal(node_name(builder->graph, builder->last_scope), name))
        builder->last_scope = find_or_add_scope(builder, name, 1);
    return builder->last_scope;
}

static void begin_arranging(struct graph_builder *builder)
{
    struct graph *graph = builder->graph;
    build_open_index(&graph->by_name, MAX(2 * builder->drafts.count, graph->proto.len / 256));
    index_open(&builder->copies, builder->inputs.count / 2);
    index_open(&builder->by_group, builder->drafts.count);
    index_add(&graph->by_name, add_node(builder, NODE_NAME_SCOPE, SPAN(""), NO_NODE), map_hash(SPAN("")));
}

/* Of operators with one name, the last takes the place of the first. */
static void add_operator(struct graph_builder *builder, size_t source)
{
    struct graph *graph = builder->graph;
    struct draft *draft = &builder->drafts.items[source];
    const struct draft *ahead = build_draft_ahead(builder, source);
    span_prefetch(ahead->scope);
    index_prefetch(&graph->by_name, ahead->name_hash);
    index_prefetch(&graph->by_name, ahead->scope_hash);
    const struct draft *near = draft + (ahead - draft) / 2;
    index_prefetch_chain(&graph->by_name, near->name_hash);
    index_prefetch_chain(&graph->by_name, near->scope_hash);
    node_id parent = scope_named(builder, draft->scope);
    uint32_t hash = draft->name_hash;
    draft->node = find_node(graph, draft->name, hash, false);
    if (draft->node == NO_NODE) {
        draft->node = add_node(builder, NODE_OPERATOR, draft->name, parent);
        index_add(&graph->by_name, draft->node, hash);
        enlist(graph, draft->node);
    }
    struct node *node = table_node(graph, draft->node);
    node->parent = parent;
    node->source = (uint32_t)source;
    node->is_dynamic = draft->marked_dynamic;
}

static void add_unmoved_operator(struct graph_builder *builder, size_t source)
{
    if (!builder->drafts.items[source].dropped && !builder->drafts.items[source].moved)
        add_operator(builder, source);
}

static void add_moved_operator(struct graph_builder *builder, size_t source)
{
    if (builder->drafts.items[source].moved)
        add_operator(builder, source);
}

static void number_operator(struct graph_builder *builder, size_t source)
{
    struct graph *graph = builder->graph;
    const struct draft *draft = &builder->drafts.items[source];
    if (!draft->dropped && table_node(graph, draft->node)->source == source)
        graph->sources.items[source].position = (uint32_t)VECTOR_PUSH(&graph->operators, draft->node);
}

/* Scopes are met much as they were made, so neighbours in either number are neighbours in the index. */
static uint32_t hash_in_scope(uint32_t number, node_id scope)
{
    uint32_t eighth = number / 8;
    return map_hash((struct span){ (const char *)&eighth, sizeof eighth }) + number % 8 + scope;
}

/* A parameter or constant has one copy in each scope that uses it. */
static node_id copy_in_scope(struct graph_builder *builder, uint32_t source, node_id parent)
{
    struct graph *graph = builder->graph;
    uint32_t hash = hash_in_scope(source, parent);
    INDEX_FOREACH (node, &builder->copies, hash)
        if (table_node(graph, node)->source == source && node_parent(graph, node) == parent)
            return node;
    struct span name = build_name(builder, node_name(graph, parent), builder->drafts.items[source].name);
    node_id node = add_node(builder, build_source_kind(builder, source), name, parent);
    table_node(graph, node)->source = source;
    index_add(&builder->copies, node, hash);
    hash = map_hash(name);
    index_add(&graph->by_name, node, hash);
    enlist(graph, node);
    if (node_kind(graph, node) == NODE_CONSTANT && find_node(graph, name, hash, true) != NO_NODE)
        bracket_leaf(builder, node, parent);
    builder->effort -= 200;
    return node;
}

/* An operator's links stand together, one for each input, and its input edges say where for now. */
static void link_inputs(struct graph_builder *builder, size_t rank)
{
    struct graph *graph = builder->graph;
    node_id consumer = graph->table.items[rank];
    if (node_kind(graph, consumer) != NODE_OPERATOR)
        return;
    struct range inputs = builder->drafts.items[table_node(graph, consumer)->source].inputs;
    table_node(graph, consumer)->edges[EDGE_INPUT] =
        (struct range){ (uint32_t)graph->links.count, inputs.count };
    build_spend(builder, inputs.count * (sizeof(struct link) + 2 * sizeof(uint32_t)));
    builder->effort -= 40 * (ptrdiff_t)inputs.count;
    for (size_t i = 0; i < inputs.count && !builder->error.kind; i++) {
        struct draft_input input = builder->inputs.items[inputs.first + i];
        enum node_kind kind = build_source_kind(builder, input.source);
        struct link link = { NO_NODE, consumer, input.is_control };
        link.is_dynamic =
            builder->any_dynamic &&
            graph->output_types.items[graph->sources.items[input.source].output_type].is_dynamic;
        if (kind == NODE_OPERATOR)
            link.producer = builder->drafts.items[input.source].node;
        else if (kind == NODE_PARAMETER)
            link.producer = copy_in_scope(builder, input.source, node_parent(graph, consumer));
        VECTOR_PUSH(&graph->links, link);
    }
}

static void begin_grouping(struct graph_builder *builder)
{
    build_zeros(&builder->marks, builder->graph->nodes.count);
}

/* A leaf's mark is its group. */
static void join_group(struct graph_builder *builder, size_t rank)
{
    node_id leaf = builder->graph->table.items[rank], parent = node_parent(builder->graph, leaf);
    uint32_t op_type = table_leaf(builder->graph, leaf)->op_type, hash = hash_in_scope(op_type, parent);
    INDEX_FOREACH (id, &builder->by_group, hash) {
        struct group *group = &builder->groups.items[id];
        if (group->parent == parent && group->op_type == op_type) {
            builder->marks.items[leaf] = id;
            group->count++;
            return;
        }
    }
    builder->marks.items[leaf] = (uint32_t)builder->groups.count;
    index_add(&builder->by_group, (uint32_t)builder->groups.count, hash);
    VECTOR_PUSH(&builder->groups, (struct group){ parent, op_type, .count = 1, .scope = NO_NODE });
}

static size_t count_groups(const struct graph_builder *builder)
{
    return builder->groups.count;
}

/* Ranks count from the first grouped leaf for now: each group's members, then its scope. */
static void add_group_scope(struct graph_builder *builder, size_t id)
{
    struct graph *graph = builder->graph;
    struct group *group = &builder->groups.items[id];
    if (group->count < builder->options.group_from || graph->is_ours) {
        builder->ungrouped += group->count;
        return;
    }
    builder->text.len = 0;
    buffer_add(&builder->text, graph->op_types.items[group->op_type].name);
    buffer_format(&builder->text, "[%u]_%zu", group->count, builder->group_count++);
    struct span name = build_name(builder, node_name(graph, group->parent), buffer_span(&builder->text));
    build_check_name(builder, name);
    group->scope = add_node(builder, NODE_AGGREGATION_SCOPE, name, group->parent);
    group->next_rank = (uint32_t)builder->grouped;
    builder->grouped += group->count + 1;
    table_node(graph, group->scope)->independent_layout = group->op_type == NODE_PARAMETER;
    index_add(&graph->by_name, group->scope, map_hash(name));
    enlist(graph, group->scope);
}

static void rank_leaf(struct graph_builder *builder, size_t rank)
{
    struct graph *graph = builder->graph;
    node_id leaf = graph->table.items[rank];
    if (node_is_scope(graph, leaf))
        return;
    struct group *group = &builder->groups.items[builder->marks.items[leaf]];
    if (group->scope == NO_NODE) {
        table_node(graph, leaf)->rank = (uint32_t)builder->placed++;
        return;
    }
    rename_node(builder, leaf, group->scope, build_last_segment(node_name(graph, leaf)));
    table_node(graph, leaf)->independent_layout = table_node(graph, group->scope)->independent_layout;
    table_node(graph, leaf)->rank = (uint32_t)builder->ungrouped + group->next_rank++;
    table_node(graph, group->scope)->rank = table_node(graph, leaf)->rank + 1;
    builder->effort -= 200;
}

static void move_to_rank(struct graph_builder *builder, size_t node)
{
    uint32_t rank = table_node(builder->graph, (node_id)node)->rank;
    if (rank != UNLISTED)
        builder->graph->table.items[rank] = (node_id)node;
}

static void end_grouping(struct graph_builder *builder)
{
    VECTOR_FREE(&builder->groups);
    index_free(&builder->by_group);
}

static bool has_namesake(const struct graph *graph, node_id node)
{
    INDEX_FOREACH (other, &graph->by_name, index_hash_of(&graph->by_name, node))
        if (other != node && span_equal(node_name(graph, other), node_name(graph, node)))
            return true;
    return false;
}

/* TensorFlow names the result of a scope as the scope, so it belongs inside. */
static void move_into_namesake(struct graph_builder *builder, node_id leaf, node_id scope)
{
    while (has_namesake(builder->graph, leaf))
        bracket_leaf(builder, leaf, scope);
}

/* Outermost first. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by GRAPH_MAX_DEPTH
static void enlist_scope(struct graph_builder *builder, node_id scope)
{
    struct graph *graph = builder->graph;
    bool listed = table_node(graph, scope)->rank != UNLISTED;
    if (scope == GRAPH_TOP || (listed && node_kind(graph, scope) == NODE_NAME_SCOPE))
        return;
    enlist_scope(builder, node_parent(graph, scope));
    if (listed)
        return;
    enlist(graph, scope);
    node_id leaf = find_node(graph, node_name(graph, scope), index_hash_of(&graph->by_name, scope), false);
    if (leaf != NO_NODE && build_is_imported(builder))
        move_into_namesake(builder, leaf, scope);
    else if (leaf != NO_NODE)
        bracket_leaf(builder, leaf, node_parent(graph, leaf));
    builder->effort -= 100;
}

static uint32_t hash_of_parent(const struct graph *graph, size_t rank)
{
    node_id node = graph->table.items[MIN(rank, graph->table.count - 1)];
    return index_hash_of(&graph->by_name, table_node(graph, node)->parent);
}

/* A name need not start with its node's scope, and then the scopes of both exist. */
static void enlist_scopes_of(struct graph_builder *builder, size_t rank)
{
    struct graph *graph = builder->graph;
    node_id node = graph->table.items[rank];
    if (node_is_scope(graph, node))
        return;
    build_prefetch_name(graph, rank);
    index_prefetch(&graph->by_name, hash_of_parent(graph, rank + LOOK_AHEAD));
    index_prefetch_chain(&graph->by_name, hash_of_parent(graph, rank + LOOK_AHEAD / 2));
    struct span named = build_scope_of(node_name(graph, node));
    if (!span_equal(named, node_name(graph, node_parent(graph, node))))
        enlist_scope(builder, scope_named(builder, named));
    enlist_scope(builder, node_parent(graph, node));
}

/* What is left was the scope of an operator that another replaced. */
static void enlist_empty_scope(struct graph_builder *builder, size_t node)
{
    if (node_kind(builder->graph, (node_id)node) == NODE_NAME_SCOPE)
        enlist_scope(builder, (node_id)node);
}

static void link_constants(struct graph_builder *builder, size_t rank)
{
    struct graph *graph = builder->graph;
    node_id consumer = graph->table.items[rank];
    struct range links = table_node(graph, consumer)->edges[EDGE_INPUT];
    builder->effort -= 5 * (ptrdiff_t)links.count;
    for (size_t i = 0; i < links.count && !builder->error.kind; i++) {
        if (graph->links.items[links.first + i].producer != NO_NODE)
            continue;
        size_t first = builder->drafts.items[table_node(graph, consumer)->source].inputs.first;
        graph->links.items[links.first + i].producer =
            copy_in_scope(builder, builder->inputs.items[first + i].source, node_parent(graph, consumer));
    }
}

static void end_arranging(struct graph_builder *builder)
{
    VECTOR_FREE(&builder->drafts);
    VECTOR_FREE(&builder->inputs);
    index_free(&builder->copies);
}

static const struct pass PASSES[] = {
    { build_operator_count, add_unmoved_operator, 200, begin_arranging },
    { build_operator_count, add_moved_operator, 30 },
    { build_operator_count, number_operator, 30 },
    { build_table_count, link_inputs, 40 },
    { build_table_count, join_group, 120, begin_grouping },
    { count_groups, add_group_scope, 10 },
    { build_table_count, rank_leaf, 30 },
    { build_node_count, move_to_rank, 20 },
    { build_table_count, enlist_scopes_of, 100, end_grouping },
    { build_node_count, enlist_empty_scope, 20 },
    { build_table_count, link_constants, 20 },
    { .begin = end_arranging },
};

const struct stage ARRANGE_STAGE = { PASSES, COUNT_OF(PASSES) };
