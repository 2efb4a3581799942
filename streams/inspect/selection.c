#include "streams/inspect/selection.h"

#include "proto/stack.h"

bool selection_matches(struct leaf_tests *tests, struct pattern *pattern, struct span text)
{
    enum pattern_result result = pattern ? pattern_find(pattern, text, 0, NULL) : PATTERN_FOUND;
    tests->was_too_costly |= result == PATTERN_TOO_COSTLY;
    return result == PATTERN_FOUND;
}

static bool has_dtype(struct leaf_tests *tests, struct graph_ref leaf)
{
    struct graph_slot slot;
    for (size_t i = 0; node_slot(leaf.graph, leaf.node, i, &slot); i++)
        if (selection_matches(tests, tests->dtype, span_of(DATATYPES[slot.dtype].short_name)))
            return true;
    return false;
}

static bool belongs_to_scope(struct selection *selection, struct graph_ref leaf)
{
    struct graph_ref scope = selection->tests->scope;
    if (selection->tests->category == CATEGORY_GRADIENT && leaf.graph == scope.graph) {
        if (!selection->gradients)
            selection->gradients = leaf_set_belonging_to(scope.graph, scope.node, CATEGORY_GRADIENT);
        return leaf_set_has(selection->gradients, leaf.node);
    }
    while (leaf.node != NO_NODE && leaf.node != scope.node)
        leaf.node = node_parent(leaf.graph, leaf.node);
    return leaf.graph == scope.graph && leaf.node == scope.node;
}

static bool has_frame(const struct leaf_tests *tests, struct graph_ref leaf)
{
    struct span stack = node_stack(leaf.graph, leaf.node);
    for (struct stack_frame frame; stack_frame_next(&stack, &frame);)
        if (span_ends_with(frame.path, tests->file) && (!tests->line || frame.line == (uint64_t)tests->line))
            return true;
    return false;
}

static bool has_hit(const struct leaf_tests *tests, const struct hits *hits, struct graph_ref leaf)
{
    const struct hit *hit = hits_first_of(hits, leaf);
    while (hit && tests->watchpoint && hit->spec->id != tests->watchpoint)
        hit = hits_next_of(hits, hit);
    return hit != NULL;
}

/* The cheap tests come first. */
static bool passes(struct selection *selection, const struct hits *hits, struct graph_ref leaf)
{
    struct leaf_tests *tests = selection->tests;
    struct span path = node_name(leaf.graph, leaf.node);
    return node_is_in_category(leaf.graph, leaf.node, tests->category) &&
           (!tests->scope.graph || belongs_to_scope(selection, leaf)) &&
           (!(tests->needs_hit || tests->watchpoint) || has_hit(tests, hits, leaf)) &&
           (!tests->text.len || span_find_nocase(path, tests->text)) &&
           selection_matches(tests, tests->name, path) &&
           selection_matches(tests, tests->type, node_type(leaf.graph, leaf.node)) &&
           (!tests->exclude || !selection_matches(tests, tests->exclude, path)) &&
           (!tests->dtype || has_dtype(tests, leaf)) &&
           (!(tests->file.len || tests->line) || has_frame(tests, leaf));
}

static void free_selection(void *subject)
{
    struct selection *selection = subject;
    map_free(&selection->parameters);
    leaf_set_free(selection->gradients);
    for (size_t i = 0; i < selection->view->count; i++)
        map_free(&selection->constants[i]);
}

struct selection *selection_new(struct arena *arena, const struct graph_view *view, struct leaf_tests *tests)
{
    struct selection *selection = ARENA_NEW(arena, struct selection);
    *selection = (struct selection){ arena, view, tests,
                                     .met = arena_alloc(arena, view->count, sizeof *selection->met),
                                     .constants = arena_alloc(arena, view->count, sizeof(struct map)) };
    arena_defer(arena, free_selection, selection);
    return selection;
}

static bool is_first_use(struct selection *selection, struct graph_ref input)
{
    struct marks *met = &selection->met[selection->cursor.graph];
    if (!met->bits)
        *met = cursor_marks_new(selection->arena, input.graph);
    return node_kind(input.graph, input.node) != NODE_OPERATOR && cursor_mark(*met, input.node);
}

/* Graphs share their parameters, but each numbers its own constants. */
static bool is_first_copy(struct selection *selection, struct graph_ref input)
{
    bool is_parameter = node_kind(input.graph, input.node) == NODE_PARAMETER, is_new;
    map_insert(is_parameter ? &selection->parameters : &selection->constants[selection->cursor.graph],
               node_key(input.graph, input.node), &is_new);
    return is_new;
}

enum selection_result selection_next(struct selection *selection, const struct hits *hits,
                                     struct graph_ref *leaf)
{
    bool is_input;
    if (!cursor_next_use(&selection->cursor, selection->view, leaf, &is_input))
        return NO_MORE_LEAVES;
    bool passed = (!is_input || is_first_use(selection, *leaf)) && passes(selection, hits, *leaf) &&
                  (!is_input || !selection->tests->distinct || is_first_copy(selection, *leaf));
    return passed ? LEAF_PASSED : LEAF_SKIPPED;
}
