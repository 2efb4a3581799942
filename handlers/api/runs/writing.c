#include "handlers/api/runs/writing.h"

#include <time.h>

const char *const GRAPH_KIND_NAMES[GRAPH_MODES] = { "graph", "optimized_graph" };

void begin_list_reply(struct request *req, const char *key)
{
    emit_object(reply_json(req), NULL);
    emit_array(reply_json(req), key);
}

enum outcome end_list_reply(struct request *req)
{
    emit_array_end(reply_json(req));
    emit_object_end(reply_json(req));
    return DONE;
}

bool query_page(struct request *req, struct names *names)
{
    int64_t page = 0, limit = 10;
    if (!query_int(req, "offset", 0, INT64_MAX, &page) || !query_int(req, "limit", 1, 999, &limit))
        return false;
    size_t skipped = MIN(MIN((size_t)page, names->count) * (size_t)limit, names->count);
    names->count = MIN(names->count - skipped, (size_t)limit);
    if (names->count)
        names->items += skipped;
    return true;
}

void emit_members(struct buffer *out, const char *key, const json_t *object)
{
    if (object)
        emit_json(out, key, object);
    else
        emit_raw(out, key, SPAN("{}"));
}

void emit_local_time(struct buffer *out, const char *key, double seconds)
{
    const double end_of_9999 = 253402214400;
    time_t whole = (time_t)MAX(MIN(seconds, end_of_9999), 0);
    struct tm parts;
    char text[32];
    size_t length = strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", localtime_r(&whole, &parts));
    emit_span(out, key, (struct span){ text, length });
}

void emit_sample_head(struct buffer *out, int64_t step, double time)
{
    emit_object(out, NULL);
    emit_double_as(out, "wall_time", time, NONFINITE_AS_NULL);
    emit_int(out, "step", step);
}

void emit_bins(struct buffer *out, const char *key, const struct bins *bins, const double *counts)
{
    emit_array(out, key);
    for (size_t i = 0; i < bins->count; i++) {
        emit_array(out, NULL);
        emit_double_as(out, NULL, bins_edge(bins, i), NONFINITE_AS_NULL);
        emit_double_as(out, NULL, bins->width, NONFINITE_AS_NULL);
        emit_int(out, NULL, counts[i] > 0 ? (int64_t)MIN(counts[i], 0x1p62) : 0);
        emit_array_end(out);
    }
    emit_array_end(out);
}

void emit_tags(struct buffer *out, const char *key, struct run *run, enum tag_kind kind, bool with_kind)
{
    size_t count;
    struct tag *const *tags = run_sorted_tags(run, kind, with_kind, &count);
    emit_array(out, key);
    for (size_t i = 0; i < count; i++) {
        emit_string_begin(out, NULL);
        emit_string_part(out, tags[i]->name);
        if (with_kind) {
            emit_string_part(out, SPAN("/"));
            emit_string_part(out, span_of(TAG_KIND_NAMES[kind]));
        }
        emit_string_end(out);
    }
    emit_array_end(out);
}

void emit_graph_tags(struct buffer *out, const char *key, const struct run *run, enum graph_mode mode,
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
