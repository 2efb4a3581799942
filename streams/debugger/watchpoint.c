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
    landmark_index_free(cover->landmarks);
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
    /* MindInsight's is wider than the category: parameters too. */
    if (spec->entry->target == CATEGORY_GRADIENT && !graph_is_ours(graph)) {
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

static struct landmark_index *landmarks_of(struct watch_cover *cover)
{
    if (!cover->landmarks)
        cover->landmarks = landmark_index_new(cover->leaves->graph);
    return cover->landmarks;
}

static node_id find_by_name(const struct graph *graph, struct span name)
{
    node_id node = graph_find(graph, name);
    return node == NO_NODE ? graph_find_full_name(graph, name) : node;
}

static void take_landmark(struct watch_edit *edit, struct watch_cover *cover)
{
    const struct graph *graph = cover->leaves->graph;
    node_id node = graph_is_ours(graph) ? find_by_name(graph, edit->node) : NO_NODE;
    if (node != NO_NODE && node_is_numbered(graph, node))
        edit->landmark = landmark_of(landmarks_of(cover), node);
}

/* The type in a group's name, such as mul[5]_0. Empty for any other name. */
static struct span type_of_group(struct span segment)
{
    int64_t number;
    struct span type = span_cut(&segment, '['), count = span_cut(&segment, ']');
    bool is_group =
        span_to_int(count, &number) && span_skip(&segment, SPAN("_")) && span_to_int(segment, &number);
    return is_group ? type : SPAN("");
}

/* An edit may have been saved when graphs of ours had groups. A group gives its scope, and its `type`. */
static node_id find_without_groups(const struct graph *graph, struct span path, struct span *type)
{
    struct buffer name = { 0 };
    while (path.ptr) {
        struct span segment = span_cut(&path, '/');
        if (!(*type = type_of_group(segment)).len)
            buffer_format(&name, "%s%.*s", name.len ? "/" : "", SPAN_ARGS(segment));
    }
    node_id node = graph_find(graph, buffer_span(&name));
    buffer_free(&name);
    return node;
}

static node_id find_edited(const struct watch_edit *edit, struct watch_cover *cover, struct span *type)
{
    const struct graph *graph = cover->leaves->graph;
    bool has_landmark = landmark_exists(&edit->landmark) && graph_is_ours(graph);
    node_id node = has_landmark ? NO_NODE : find_by_name(graph, edit->node);
    *type = SPAN("");
    if (node != NO_NODE || !graph_is_ours(graph))
        return node;
    return node_stem_of(edit->node).len < edit->node.len
               ? landmark_find(landmarks_of(cover), edit->node, &edit->landmark)
               : find_without_groups(graph, edit->node, type);
}

node_id watchpoint_edit_node(const struct watch_edit *edit, struct watch_cover *cover)
{
    struct span type;
    return find_edited(edit, cover, &type);
}

/* In a graph of ours, a layer stands for its weights, its gradients or its activations, as the condition
 * has it, and a parameter for its gradient. NULL if the node stands for all that is in it. */
static struct leaf_set *leaves_meant_by(const struct watchpoint *watchpoint, struct graph *graph,
                                        node_id node)
{
    enum node_category target = watchpoint->spec->entry->target;
    bool stands_for_others = node_is_scope(graph, node)
                                 ? target != CATEGORY_TENSOR
                                 : target == CATEGORY_GRADIENT && node_kind(graph, node) == NODE_PARAMETER;
    return graph_is_ours(graph) && stands_for_others ? leaf_set_belonging_to(graph, node, target) : NULL;
}

enum coverage watchpoint_coverage(const struct watchpoint *watchpoint, const struct watch_cover *cover,
                                  node_id node)
{
    struct leaf_set *meant = leaves_meant_by(watchpoint, cover->leaves->graph, node);
    enum coverage coverage =
        meant ? leaf_set_coverage_of(cover->leaves, meant) : leaf_set_coverage(cover->leaves, node);
    leaf_set_free(meant);
    return coverage;
}

static bool reaches(const struct watch_edit *edit, const struct watch_cover *cover)
{
    return (edit->rank == EVERY_RANK || edit->rank == cover->rank) &&
           span_equal(edit->graph_name, graph_name(cover->leaves->graph));
}

static void put_children_of_type(struct leaf_set *leaves, node_id scope, struct span type, bool member)
{
    struct node_list children = node_children(leaves->graph, scope);
    for (size_t i = 0; i < children.count; i++)
        if (span_equal(node_type(leaves->graph, children.items[i]), type))
            leaf_set_put(leaves, children.items[i], member);
}

static void apply(const struct watchpoint *watchpoint, const struct watch_edit *edit,
                  struct watch_cover *cover)
{
    struct span type;
    node_id node = reaches(edit, cover) ? find_edited(edit, cover, &type) : NO_NODE;
    if (node == NO_NODE)
        return;
    if (type.len) {
        put_children_of_type(cover->leaves, node, type, edit->is_watched);
        return;
    }
    struct leaf_set *meant = leaves_meant_by(watchpoint, cover->leaves->graph, node);
    if (meant)
        leaf_set_put_all(cover->leaves, meant, edit->is_watched);
    if (!meant || !edit->is_watched)
        leaf_set_put(cover->leaves, node, edit->is_watched);
    leaf_set_free(meant);
}

static void follow_recipe(const struct watchpoint *watchpoint, struct watch_cover *cover)
{
    leaf_set_free(cover->leaves);
    cover->leaves = leaf_set_copy(cover->at_creation);
    VECTOR_FOREACH (edit, &watchpoint->edits)
        apply(watchpoint, edit, cover);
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

struct watch_cover *watchpoint_find_cover(const struct watchpoint *watchpoint, int64_t rank,
                                          const struct graph *graph)
{
    return VECTOR_FIND(cover, &watchpoint->covers, cover->rank == rank && cover->leaves->graph == graph);
}

void watchpoint_edit(struct watchpoint *watchpoint, struct watch_edit edit)
{
    edit.graph_name = arena_copy(&watchpoint->names, edit.graph_name);
    edit.node = arena_copy(&watchpoint->names, edit.node);
    VECTOR_FOREACH (cover, &watchpoint->covers)
        if (!landmark_exists(&edit.landmark) && reaches(&edit, cover))
            take_landmark(&edit, cover);
    VECTOR_PUSH(&watchpoint->edits, edit);
    VECTOR_FOREACH (cover, &watchpoint->covers)
        apply(watchpoint, &edit, cover);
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
