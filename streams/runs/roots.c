#include "streams/runs/roots.h"

#include "base/file.h"

static bool is_covered(const char *const *paths, size_t count, size_t index)
{
    for (size_t i = 0; i < count; i++)
        if (file_is_inside(paths[i], paths[index]) && (i < index || strcmp(paths[i], paths[index]) != 0))
            return true;
    return false;
}

static bool is_shared_ending(const root_list *roots, const struct root *own, const char *ending)
{
    return VECTOR_ANY(other, roots, other != own && span_ends_with(span_of(other->path), span_of(ending)));
}

/* As many of its last components as tell it from the others, such as "./a-logs" beside "./b-logs". */
static const char *id_of(struct arena *arena, const root_list *roots, const struct root *root)
{
    const char *ending = strrchr(root->path, '/');
    while (ending > root->path && is_shared_ending(roots, root, ending))
        ending = memrchr(root->path, '/', (size_t)(ending - root->path));
    struct buffer name = { 0 }, room = { 0 };
    for (const char *at = ending + 1; *at; at++)
        buffer_add_byte(&name, *at == '/' ? '-' : *at);
    struct span shown = run_show_name(buffer_span(&name), &room);
    const char *id = arena_format(arena, "./%.*s", SPAN_ARGS(shown)).ptr;
    for (size_t i = 0, number = 2; roots->items + i < root; i++)
        if (strcmp(roots->items[i].id, id) == 0)
            id = arena_format(arena, "./%.*s-%zu", SPAN_ARGS(shown), number++).ptr;
    buffer_free(&name);
    buffer_free(&room);
    return id;
}

root_list roots_open(struct arena *arena, const char *const *paths, size_t count, const char *workspace)
{
    root_list roots = { 0 };
    for (size_t i = 0; i < count; i++)
        if (!is_covered(paths, count, i))
            VECTOR_PUSH(&roots, (struct root){ paths[i] });
    VECTOR_FOREACH (root, &roots) {
        root->id = roots.count == 1 ? "./" : id_of(arena, &roots, root);
        notes_open(&root->notes, workspace, root->path);
    }
    return roots;
}

void roots_close(root_list *roots)
{
    VECTOR_FOREACH (root, roots)
        notes_close(&root->notes);
    VECTOR_FREE(roots);
}

struct root *roots_locate(const root_list *roots, struct arena *arena, struct span *id)
{
    struct span rest = *id;
    span_skip(&rest, SPAN("./"));
    struct span name = span_cut(&rest, '/');
    for (size_t i = 0; roots->count > 1 && i < roots->count; i++) {
        if (span_is(name, roots->items[i].id + strlen("./"))) {
            struct buffer inner = { 0 };
            buffer_add(&inner, SPAN("./"));
            buffer_add(&inner, rest);
            *id = arena_take(arena, &inner);
            return &roots->items[i];
        }
    }
    return roots->items;
}
