#include "streams/graph/search.h"

#include "proto/stack.h"

enum { STEP_BYTES = 200000, NODE_BYTES = 50 }; /* a step's work, in bytes of text looked through */

struct graph_search {
    struct arena *arena;
    const struct graph_view *view;
    struct graph_query query;
    struct search_item root;
    struct search_item ***items; /* for each graph, by node; NULL until the graph has a match */
    size_t graph, rank;          /* the cursor. The rank after the table's last is the graph's own scope */
    size_t matches;
    ptrdiff_t effort;
    struct buffer text;
};

static void free_search(void *subject)
{
    struct graph_search *search = subject;
    for (size_t i = 0; i < search->view->count; i++)
        free((void *)search->items[i]);
    buffer_free(&search->text);
}

static bool is_for_leaves(const struct graph_query *query)
{
    return query->has_category || query->stack_word.len;
}

struct graph_search *graph_search_new(struct arena *arena, const struct graph_view *view,
                                      struct graph_query query)
{
    struct graph_search *search = ARENA_NEW(arena, struct graph_search);
    *search = (struct graph_search){ .arena = arena, .view = view, .query = query };
    search->root.ref = (struct graph_ref){ graph_set_is_joint(view) ? NULL : view->graphs[0], GRAPH_TOP };
    search->items = (struct search_item ***)arena_alloc(arena, view->count, sizeof *search->items);
    if (!is_for_leaves(&query) && (!query.name.len || span_is(query.name, "/")))
        search->graph = view->count;
    arena_defer(arena, free_search, search);
    return search;
}

/* The name as the view shows it. */
static struct span shown_name(struct graph_search *search, const struct graph *graph, node_id node)
{
    if (!graph_set_is_joint(search->view))
        return node_name(graph, node);
    search->text.len = 0;
    buffer_add(&search->text, graph_name(graph));
    if (node != GRAPH_TOP)
        buffer_add_byte(&search->text, '/');
    buffer_add(&search->text, node_name(graph, node));
    return buffer_span(&search->text);
}

static bool holds(struct graph_search *search, struct span text, struct span word)
{
    search->effort -= (ptrdiff_t)text.len;
    return span_find_nocase(text, word) != NULL;
}

/* Whether the word occurs with no slash after it. */
static bool ends_name(struct graph_search *search, struct span name, struct span word)
{
    struct span scope, last;
    span_split_last(name, '/', &scope, &last);
    span_take(&name, name.len - MIN(name.len, last.len + word.len));
    return holds(search, name, word);
}

static bool stack_holds(struct graph_search *search, struct span stack, struct span word)
{
    struct stack_frame frame;
    search->effort -= 3 * (ptrdiff_t)stack.len;
    while (stack_frame_next(&stack, &frame))
        if (stack_frame_holds(&frame, word, &search->text))
            return true;
    return false;
}

static bool matches(struct graph_search *search, const struct graph *graph, node_id node)
{
    const struct graph_query *query = &search->query;
    if (!is_for_leaves(query))
        return ends_name(search, shown_name(search, graph, node), query->name);
    return node_is_in_category(graph, node, query->has_category ? query->category : CATEGORY_TENSOR) &&
           (!query->name.len || holds(search, shown_name(search, graph, node), query->name)) &&
           (!query->stack_word.len || stack_holds(search, node_stack(graph, node), query->stack_word));
}

/* The item after `item` and all below it, within `top`. */
static struct search_item *item_after(const struct search_item *top, const struct search_item *item)
{
    while (item != top && !item->next_sibling)
        item = item->parent;
    return item == top ? NULL : item->next_sibling;
}

/* An item that a scope has lost stays in `items`, so the proof that it is still shown is a way up. */
static bool is_shown(const struct search_item *item)
{
    for (; item->parent; item = item->parent)
        if (item->generation != item->parent->children_generation)
            return false;
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by GRAPH_MAX_DEPTH
static struct search_item *insert(struct graph_search *search, struct graph *graph, node_id node)
{
    if (node == NO_NODE || (node == GRAPH_TOP && !graph_set_is_joint(search->view)))
        return &search->root;
    struct search_item *parent = insert(search, graph, node_parent(graph, node));
    struct search_item **place = &search->items[search->graph][node], *item = *place;
    search->effort -= 20;
    if (item && item->parent == parent && item->generation == parent->children_generation)
        return item;
    item = *place = ARENA_NEW(search->arena, struct search_item);
    *item = (struct search_item){ { graph, node }, parent, .generation = parent->children_generation };
    *(parent->last_child ? &parent->last_child->next_sibling : &parent->first_child) = item;
    return parent->last_child = item;
}

static void add_match(struct graph_search *search, struct graph *graph, node_id node)
{
    if (!search->items[search->graph])
        search->items[search->graph] =
            (struct search_item **)xcalloc(graph_node_count(graph), sizeof(void *));
    struct search_item *item = insert(search, graph, node);
    item->first_child = item->last_child = NULL;
    item->children_generation++;
}

enum outcome graph_search_step(struct graph_search *search)
{
    const struct graph_query *query = &search->query;
    for (search->effort = STEP_BYTES; search->graph < search->view->count; search->effort -= NODE_BYTES) {
        struct graph *graph = search->view->graphs[search->graph];
        struct node_list table = graph_table(graph);
        if (search->effort <= 0)
            return AGAIN;
        if (search->rank == table.count + graph_set_is_joint(search->view)) {
            search->graph++;
            search->rank = 0;
            continue;
        }
        node_id node = search->rank < table.count ? table.items[search->rank] : GRAPH_TOP;
        if (search->rank + LOOK_AHEAD < table.count)
            span_prefetch(node_name(graph, table.items[search->rank + LOOK_AHEAD]));
        search->rank++;
        if (!matches(search, graph, node) || search->matches++ < query->skip)
            continue;
        add_match(search, graph, node);
        if (search->matches - query->skip == query->limit)
            search->graph = search->view->count;
    }
    return DONE;
}

const struct search_item *graph_search_root(const struct graph_search *search)
{
    return &search->root;
}

const struct search_item *graph_search_find(const struct graph_search *search, struct graph_ref ref)
{
    if (ref.graph == search->root.ref.graph && ref.node == GRAPH_TOP)
        return &search->root;
    for (size_t i = 0; i < search->view->count; i++) {
        const struct search_item *item =
            search->view->graphs[i] == ref.graph && search->items[i] ? search->items[i][ref.node] : NULL;
        if (item && is_shown(item))
            return item;
    }
    return NULL;
}

const struct search_item *search_item_next_tip(const struct search_item *top, const struct search_item *after)
{
    const struct search_item *item = after ? item_after(top, after) : top;
    while (item && item->first_child)
        item = item->first_child;
    return item;
}
