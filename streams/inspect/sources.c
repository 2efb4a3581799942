#include "streams/inspect/sources.h"

struct line_key {
    uint64_t file, line;
};

struct line {
    struct line_key key;
    size_t operators, last_operator;
};

struct source_index {
    struct arena *arena;
    const struct graph_view *view;
    struct leaf_tests *tests;
    struct span kept_path;
    struct cursor cursor;
    size_t serial; /* of the operator, from 1, so that a file or line can tell whether it has met this one */
    VECTOR(struct source_file) files;
    VECTOR(struct source_use) uses;
    struct map files_by_path, lines;
    struct heap file_order, use_order;
};

static bool file_precedes(void *context, uint32_t a, uint32_t b)
{
    const struct source_file *files = ((struct source_index *)context)->files.items;
    if (files[a].is_library != files[b].is_library)
        return files[b].is_library;
    return span_compare(files[a].path, files[b].path) < 0;
}

static bool use_precedes(void *context, uint32_t a, uint32_t b)
{
    const struct source_use *uses = ((struct source_index *)context)->uses.items;
    if (uses[a].line != uses[b].line)
        return uses[a].line < uses[b].line;
    return span_compare(node_name(uses[a].ref.graph, uses[a].ref.node),
                        node_name(uses[b].ref.graph, uses[b].ref.node)) < 0;
}

static void free_index(void *subject)
{
    struct source_index *index = subject;
    VECTOR_FREE(&index->files);
    VECTOR_FREE(&index->uses);
    map_free(&index->files_by_path);
    map_free(&index->lines);
    heap_free(&index->file_order);
    heap_free(&index->use_order);
}

struct source_index *source_index_new(struct arena *arena, const struct graph_view *view,
                                      struct leaf_tests *tests, struct span path)
{
    struct source_index *index = ARENA_NEW(arena, struct source_index);
    *index = (struct source_index){ arena,
                                    view,
                                    tests,
                                    path,
                                    .file_order = { .precedes = file_precedes, .context = index },
                                    .use_order = { .precedes = use_precedes, .context = index } };
    arena_defer(arena, free_index, index);
    return index;
}

static size_t number_of_file(struct source_index *index, const struct stack_frame *frame)
{
    bool is_new;
    struct map_entry *entry = map_insert(&index->files_by_path, frame->path, &is_new);
    if (is_new) {
        entry->index =
            VECTOR_PUSH(&index->files, (struct source_file){ frame->path, stack_frame_is_library(frame) });
        heap_push(&index->file_order, (uint32_t)entry->index);
    }
    return entry->index;
}

static struct line *line_at(struct source_index *index, struct line_key key)
{
    bool is_new;
    struct map_entry *entry =
        map_insert(&index->lines, (struct span){ (const char *)&key, sizeof key }, &is_new);
    if (is_new) {
        struct line *line = ARENA_NEW(index->arena, struct line);
        line->key = key;
        entry->key = (const char *)&line->key;
        entry->pointer = line;
        index->files.items[key.file].lines++;
    }
    return entry->pointer;
}

static void add_frame(struct source_index *index, struct graph_ref ref, const struct stack_frame *frame)
{
    size_t number = number_of_file(index, frame);
    struct source_file *file = &index->files.items[number];
    if (file->last_operator != index->serial) {
        file->last_operator = index->serial;
        file->nodes++;
        file->tensors += node_slot_count(ref.graph, ref.node);
    }
    struct line *line = line_at(index, (struct line_key){ number, frame->line });
    if (line->last_operator == index->serial || !index->kept_path.len)
        return;
    line->last_operator = index->serial;
    line->operators++;
    size_t use =
        VECTOR_PUSH(&index->uses, (struct source_use){ ref, frame->code, frame->line, &line->operators });
    heap_push(&index->use_order, (uint32_t)use);
}

enum outcome source_index_step(struct source_index *index)
{
    struct graph_ref ref;
    if (!cursor_next_operator(&index->cursor, index->view, &ref))
        return DONE;
    if (!selection_matches(index->tests, index->tests->name, node_name(ref.graph, ref.node)))
        return AGAIN;
    index->serial++;
    struct span stack = node_stack(ref.graph, ref.node);
    for (struct stack_frame frame; stack_frame_next(&stack, &frame);)
        if (index->kept_path.len ? span_equal(frame.path, index->kept_path) : frame.path.len)
            add_frame(index, ref, &frame);
    return AGAIN;
}

const struct source_file *source_index_take_file(struct source_index *index)
{
    return index->file_order.ids.count ? &index->files.items[heap_pop(&index->file_order)] : NULL;
}

const struct source_use *source_index_take_use(struct source_index *index)
{
    return index->use_order.ids.count ? &index->uses.items[heap_pop(&index->use_order)] : NULL;
}
