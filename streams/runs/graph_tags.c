#include "streams/runs/graph_tags.h"

static int compare_names(const void *a, const void *b)
{
    return span_compare(((const struct graph_tag *)a)->name, ((const struct graph_tag *)b)->name);
}

struct graph_tags graph_tags_of(struct arena *arena, const struct run *run, enum graph_mode mode,
                                enum graph_offer offer)
{
    struct graph_tags tags = { arena_alloc(arena, run->files.count, sizeof *tags.items) };
    struct buffer room = { 0 };
    bool has_logged_graph = false, wants_imported = offer == OFFER_ALL;
    for (size_t i = run->files.count; i--;) {
        const struct log_file *file = run->files.items[i];
        bool is_imported = file->kind == LOG_TENSORBOARD, is_logged = !is_imported && file->kind != LOG_MODEL;
        if (is_imported && !wants_imported)
            continue;
        /* MindInsight offers only the last logged graph as it is, but each of them optimised. */
        if (!file->graph.has_tree[mode] || (is_logged && has_logged_graph && mode == GRAPH_PLAIN))
            continue;
        has_logged_graph |= is_logged;
        wants_imported &= !is_imported;
        struct span name = run_show_name(span_of(file->name), &room);
        name = arena_format(arena, "%.*s%s", SPAN_ARGS(name), mode == GRAPH_PLAIN ? "" : " (optimized)");
        tags.items[tags.count++] = (struct graph_tag){ name, file };
    }
    buffer_free(&room);
    for (size_t i = 0; !tags.count && offer == OFFER_ALL && run_shows_halves(run) && i < RUN_HALVES; i++)
        tags = graph_tags_of(arena, run->halves[i], mode, offer);
    qsort(tags.items, tags.count, sizeof *tags.items, compare_names);
    return tags;
}
