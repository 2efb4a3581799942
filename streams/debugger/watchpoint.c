#include "streams/debugger/watchpoint.h"

struct watchpoint *watchpoint_new(const struct watch_spec *spec)
{
    struct watchpoint *watchpoint = xcalloc(1, sizeof *watchpoint);
    watchpoint->spec = xmalloc(sizeof *spec);
    *watchpoint->spec = *spec;
    watchpoint->spec->references = 1;
    return watchpoint;
}

static void free_cover(struct watch_cover *cover)
{
    leaf_set_free(cover->leaves);
    leaf_set_free(cover->at_creation);
}

void watchpoint_uncover_all(struct watchpoint *watchpoint)
{
    VECTOR_FOREACH (cover, &watchpoint->covers)
        free_cover(cover);
    VECTOR_FREE(&watchpoint->covers);
}

void watchpoint_free(struct watchpoint *watchpoint)
{
    watchpoint_uncover_all(watchpoint);
    VECTOR_FREE(&watchpoint->edits);
    arena_release(&watchpoint->names);
    spec_release(watchpoint->spec);
    free(watchpoint);
}

static bool has_type(const struct recommendation *recommendation, struct span type)
{
    for (size_t i = 0; i < COUNT_OF(recommendation->types) && recommendation->types[i]; i++)
        if (span_equal_nocase(type, span_of(recommendation->types[i])))
            return true;
    return false;
}

static struct leaf_set *default_leaves(const struct watch_spec *spec, struct graph *graph)
{
    if (spec->entry->target == CATEGORY_GRADIENT) { /* wider than the category: parameters too */
        struct leaf_set *leaves = leaf_set_new(graph);
        node_id gradients = graph_find(graph, SPAN("Gradients"));
        if (gradients != NO_NODE)
            leaf_set_put(leaves, gradients, true);
        return leaves;
    }
    struct leaf_set *leaves = leaf_set_of_category(graph, spec->entry->target);
    if (spec->recommendation && spec->recommendation->types[0]) {
        size_t cursor = 0;
        for (node_id leaf; (leaf = leaf_set_next(leaves, &cursor)) != NO_NODE;)
            leaf_set_put(leaves, leaf, has_type(spec->recommendation, node_type(graph, leaf)));
    }
    return leaves;
}

node_id watchpoint_edit_node(const struct watch_edit *edit, const struct graph *graph)
{
    node_id node = graph_find(graph, edit->node);
    return node == NO_NODE ? graph_find_full_name(graph, edit->node) : node;
}

static void apply(const struct watch_edit *edit, struct watch_cover *cover)
{
    const struct graph *graph = cover->leaves->graph;
    if ((edit->rank != EVERY_RANK && edit->rank != cover->rank) ||
        !span_equal(edit->graph_name, graph_name(graph)))
        return;
    node_id node = watchpoint_edit_node(edit, graph);
    if (node != NO_NODE)
        leaf_set_put(cover->leaves, node, edit->is_watched);
}

static void follow_recipe(const struct watchpoint *watchpoint, struct watch_cover *cover)
{
    leaf_set_free(cover->leaves);
    cover->leaves = leaf_set_copy(cover->at_creation);
    VECTOR_FOREACH (edit, &watchpoint->edits)
        apply(edit, cover);
}

static struct watch_cover *cover_named(struct watchpoint *watchpoint, int64_t rank, struct span name)
{
    VECTOR_FOREACH (cover, &watchpoint->covers)
        if (cover->rank == rank && span_equal(graph_name(cover->leaves->graph), name))
            return cover;
    return VECTOR_ADD(&watchpoint->covers);
}

void watchpoint_cover(struct watchpoint *watchpoint, int64_t rank, struct graph *graph)
{
    struct watch_cover *cover = cover_named(watchpoint, rank, graph_name(graph));
    free_cover(cover);
    *cover = (struct watch_cover){ .rank = rank, .at_creation = default_leaves(watchpoint->spec, graph) };
    follow_recipe(watchpoint, cover);
}

const struct watch_cover *watchpoint_find_cover(const struct watchpoint *watchpoint, int64_t rank,
                                                const struct graph *graph)
{
    VECTOR_FOREACH (cover, &watchpoint->covers)
        if (cover->rank == rank && cover->leaves->graph == graph)
            return cover;
    return NULL;
}

void watchpoint_edit(struct watchpoint *watchpoint, struct watch_edit edit)
{
    edit.graph_name = arena_copy(&watchpoint->names, edit.graph_name);
    edit.node = arena_copy(&watchpoint->names, edit.node);
    VECTOR_PUSH(&watchpoint->edits, edit);
    VECTOR_FOREACH (cover, &watchpoint->covers)
        apply(&edit, cover);
}

void watchpoint_undo_edits(struct watchpoint *watchpoint, size_t count)
{
    watchpoint->edits.count = count;
    VECTOR_FOREACH (cover, &watchpoint->covers)
        follow_recipe(watchpoint, cover);
}

struct watch_edit watchpoint_edit_of(struct graph_ref ref, int64_t rank, bool is_watched)
{
    /* A path holds the numbers of its groups, which change with the graph; a full name does not. */
    struct span name = node_name(ref.graph, ref.node), full_name = node_full_name(ref.graph, ref.node);
    bool full_name_will_do = node_kind(ref.graph, ref.node) == NODE_OPERATOR &&
                             graph_find(ref.graph, full_name) == NO_NODE &&
                             graph_find_full_name(ref.graph, full_name) == ref.node;
    return (struct watch_edit){ rank, graph_name(ref.graph), full_name_will_do ? full_name : name,
                                is_watched };
}
