#include "streams/graph/stacks.h"

#include "base/heap.h"
#include "base/index.h"
#include "base/map.h"

enum { STEP_EFFORT = 300000 }; /* in nanoseconds, or so */

struct found_frame {
    struct stack_frame frame;
    bool is_library;
};

/* First the distinct frames are gathered, and those that hold the word go into a heap. Then the heap is
 * emptied in order, since a sort could not stop half way. */
struct stack_search {
    const struct graph_view *view;
    struct span word;
    size_t graph, position; /* the cursor */
    struct span unread;     /* of that operator's stack */
    VECTOR(struct found_frame) found;
    struct index by_frame;
    struct heap heap;
    VECTOR(struct stack_frame) sorted;
    struct stack_index result;
    struct buffer text;
    ptrdiff_t effort;
};

static void free_search(void *subject)
{
    struct stack_search *search = subject;
    VECTOR_FREE(&search->found);
    heap_free(&search->heap);
    VECTOR_FREE(&search->sorted);
    index_free(&search->by_frame);
    buffer_free(&search->text);
}

static int compare_frames(const struct found_frame *a, const struct found_frame *b)
{
    int order = a->is_library - b->is_library;
    if (!order)
        order = span_compare(a->frame.path, b->frame.path);
    if (!order)
        order = (a->frame.line > b->frame.line) - (a->frame.line < b->frame.line);
    if (!order)
        order = span_compare(a->frame.code, b->frame.code);
    return order ? order : a->frame.has_substack - b->frame.has_substack;
}

static bool precedes(void *context, uint32_t a, uint32_t b)
{
    struct stack_search *search = context;
    search->effort -= 40;
    return compare_frames(&search->found.items[a], &search->found.items[b]) < 0;
}

struct stack_search *stack_search_new(struct arena *arena, const struct graph_view *view, struct span word)
{
    struct stack_search *search = ARENA_NEW(arena, struct stack_search);
    size_t operators = 0;
    *search = (struct stack_search){ .view = view,
                                     .word = word,
                                     .heap = { .precedes = precedes, .context = search } };
    for (size_t i = 0; i < view->count; i++)
        operators += graph_operators(view->graphs[i]).count;
    index_open(&search->by_frame, 4 * operators);
    arena_defer(arena, free_search, search);
    return search;
}

static void gather_frame(struct stack_search *search)
{
    struct found_frame found;
    size_t before = search->unread.len;
    stack_frame_next(&search->unread, &found.frame);
    search->effort -= 100 + 2 * (ptrdiff_t)(before - search->unread.len);
    if (!found.frame.path.len)
        return;
    found.is_library = stack_frame_is_library(&found.frame);
    uint32_t hash = map_hash(found.frame.path) ^ map_hash(found.frame.code) * 31 ^
                    map_hash((struct span){ (const char *)&found.frame.line, sizeof found.frame.line });
    INDEX_FOREACH (id, &search->by_frame, hash)
        if (!compare_frames(&search->found.items[id], &found))
            return;
    uint32_t id = (uint32_t)VECTOR_PUSH(&search->found, found);
    index_add(&search->by_frame, id, hash);
    if (stack_frame_holds(&found.frame, search->word, &search->text))
        heap_push(&search->heap, id);
}

static void turn_to_next_operator(struct stack_search *search)
{
    const struct graph *graph = search->view->graphs[search->graph];
    struct node_list operators = graph_operators(graph);
    search->effort -= 30;
    if (search->position < operators.count) {
        search->unread = node_stack(graph, operators.items[search->position++]);
    } else {
        search->graph++;
        search->position = 0;
    }
}

static void take_first_frame(struct stack_search *search)
{
    struct stack_frame frame = search->found.items[heap_pop(&search->heap)].frame;
    search->result.files +=
        !search->sorted.count || !span_equal(VECTOR_LAST(&search->sorted)->path, frame.path);
    VECTOR_PUSH(&search->sorted, frame);
}

enum outcome stack_search_step(struct stack_search *search, const struct stack_index **index)
{
    for (search->effort = STEP_EFFORT; search->effort > 0;) {
        if (search->unread.len) {
            gather_frame(search);
        } else if (search->graph < search->view->count) {
            turn_to_next_operator(search);
        } else if (search->heap.ids.count) {
            take_first_frame(search);
        } else {
            search->result.distinct = search->found.count;
            search->result.frames = search->sorted.items;
            search->result.count = search->sorted.count;
            *index = &search->result;
            return DONE;
        }
    }
    return AGAIN;
}
