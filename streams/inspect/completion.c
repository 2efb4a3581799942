#include "streams/inspect/completion.h"

#include "streams/inspect/names.h"

enum { NODES_PER_STEP = 64 };

static void free_completion(void *subject)
{
    struct completion *completion = subject;
    map_free(&completion->known);
    VECTOR_FREE(&completion->texts);
}

struct completion *completion_new(struct arena *arena, const struct graph_view *view, struct span prefix)
{
    struct completion *completion = ARENA_NEW(arena, struct completion);
    *completion = (struct completion){ arena, view, .prefix = prefix, .common = prefix };
    span_split_last(prefix, '/', &completion->scope, &completion->stem);
    arena_defer(arena, free_completion, completion);
    return completion;
}

static void offer(struct completion *completion, struct graph_ref ref, struct span text)
{
    if (!span_starts_with(text, completion->prefix))
        return;
    if (node_is_scope(ref.graph, ref.node))
        text = arena_format(completion->arena, "%.*s/", SPAN_ARGS(text));
    bool is_new;
    map_insert(&completion->known, text, &is_new);
    if (!is_new)
        return;
    completion->common = completion->texts.count ? span_common_start(completion->common, text) : text;
    VECTOR_PUSH(&completion->texts, text);
}

/* Those in which the prefix reaches the node's own segment. */
static void offer_tails(struct completion *completion, struct graph_ref ref)
{
    struct span path = node_name(ref.graph, ref.node), parent, segment;
    span_split_last(path, '/', &parent, &segment);
    if (!completion->scope.len) {
        for (; segment.ptr; span_cut(&segment, '.'))
            offer(completion, ref, segment);
    } else if (name_tail_fit(parent, completion->scope)) {
        span_take(&path, parent.len - completion->scope.len);
        offer(completion, ref, path);
    }
}

static bool step_through_children(struct completion *completion)
{
    struct cursor *cursor = &completion->cursor;
    struct graph *graph = completion->view->graphs[cursor->graph];
    node_id scope = graph_find(graph, completion->scope);
    struct node_list children = scope == NO_NODE ? (struct node_list){ 0 } : node_children(graph, scope);
    for (size_t end = MIN(cursor->at + NODES_PER_STEP, children.count); cursor->at < end; cursor->at++)
        offer(completion, (struct graph_ref){ graph, children.items[cursor->at] },
              node_name(graph, children.items[cursor->at]));
    if (cursor->at == children.count)
        *cursor = (struct cursor){ cursor->graph + 1 };
    return cursor->graph == completion->view->count;
}

enum outcome completion_step(struct completion *completion)
{
    if (!completion->seeks_tails) {
        if (!step_through_children(completion))
            return AGAIN;
        completion->cursor = (struct cursor){ 0 };
        completion->seeks_tails = true;
        return completion->texts.count ? DONE : AGAIN;
    }
    struct graph_ref ref;
    for (size_t i = 0; i < NODES_PER_STEP; i++) {
        if (!cursor_next_node(&completion->cursor, completion->view, &ref))
            return DONE;
        offer_tails(completion, ref);
    }
    return AGAIN;
}
