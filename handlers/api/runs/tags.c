#include "handlers/api/runs/tags.h"

const char *const GRAPH_KIND_NAMES[GRAPH_MODES] = { "graph", "optimized_graph" };

void tags_emit(struct buffer *out, const char *key, struct run *run, enum tag_kind kind)
{
    size_t count;
    struct tag *const *tags = run_sorted_tags(run, kind, true, &count);
    emit_array(out, key);
    for (size_t i = 0; i < count; i++) {
        emit_string_begin(out, NULL);
        emit_string_part(out, tags[i]->name);
        emit_string_part(out, SPAN("/"));
        emit_string_part(out, span_of(TAG_KIND_NAMES[kind]));
        emit_string_end(out);
    }
    emit_array_end(out);
}

void tags_emit_graphs(struct buffer *out, const char *key, const struct run *run, enum graph_mode mode,
                      enum graph_offer offer, const char *favourite)
{
    struct arena scratch = { 0 };
    struct graph_tags tags = graph_tags_of(&scratch, run, mode, offer);
    emit_array(out, key);
    for (int wants_favourite = 1; wants_favourite >= 0; wants_favourite--)
        for (size_t i = 0; i < tags.count; i++)
            if ((favourite && strcmp(tags.items[i].file->name, favourite) == 0) == wants_favourite)
                emit_span(out, NULL, tags.items[i].name);
    emit_array_end(out);
    arena_release(&scratch);
}
