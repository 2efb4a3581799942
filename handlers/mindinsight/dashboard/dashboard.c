#include "handlers/mindinsight/dashboard/dashboard.h"

#include <math.h>
#include <time.h>

bool dashboard_page(struct request *req, struct names *names)
{
    int64_t page = 0, limit = 10;
    if (!query_int(req, "offset", 0, INT64_MAX, &page) || !query_int(req, "limit", 1, 999, &limit))
        return false;
    size_t skipped = MIN(MIN((size_t)page, names->count) * (size_t)limit, names->count);
    names->count = MIN(names->count - skipped, (size_t)limit);
    names->items += skipped;
    return true;
}

void dashboard_emit_time(struct buffer *out, const char *key, double seconds)
{
    const double end_of_9999 = 253402214400;
    time_t whole = (time_t)MAX(MIN(seconds, end_of_9999), 0);
    struct tm parts;
    char text[32];
    size_t length = strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", localtime_r(&whole, &parts));
    emit_span(out, key, (struct span){ text, length });
}

void dashboard_begin_sample(struct buffer *out, int64_t step, double time)
{
    emit_object(out, NULL);
    emit_double_as(out, "wall_time", time, NONFINITE_AS_NULL);
    emit_int(out, "step", step);
}

void dashboard_emit_bins(struct buffer *out, const char *key, const struct bins *bins, const double *counts)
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

struct span dashboard_tag_name(struct span tag, enum tag_kind kind)
{
    struct span name, suffix;
    bool fits = span_split_last(tag, '/', &name, &suffix) && span_is(suffix, TAG_KIND_NAMES[kind]);
    return fits ? name : (struct span){ 0 };
}

struct tag *dashboard_tag(struct request *req, enum tag_kind kind)
{
    struct span id, tag;
    if (!query_required(req, "train_id", &id) || !query_required(req, "tag", &tag))
        return NULL;
    return lookup_tag(req, id, kind, dashboard_tag_name(tag, kind));
}

struct dated {
    double date;
    const char *id;
};

static int compare_dated(const void *a, const void *b)
{
    const struct dated *first = a, *second = b;
    if (first->date != second->date)
        return first->date > second->date ? -1 : 1;
    return strcmp(first->id, second->id);
}

struct names dashboard_newest_runs(struct arena *arena, struct runs *runs,
                                   double (*date_of)(const struct run *))
{
    struct dated *dated = arena_alloc(arena, runs->by_id.count, sizeof *dated);
    size_t count = 0;
    MAP_FOREACH (entry, &runs->by_id) {
        const struct run *run = entry->pointer;
        double date = run->job ? NAN : date_of(run);
        if (!isnan(date))
            dated[count++] = (struct dated){ date, entry->key };
    }
    qsort(dated, count, sizeof *dated, compare_dated);
    struct names ids = { arena_alloc(arena, count, sizeof *ids.items), count };
    for (size_t i = 0; i < count; i++)
        ids.items[i] = arena_copy(arena, span_of(dated[i].id));
    return ids;
}

double dashboard_date_of(const struct run *run)
{
    return run_is_listed(run) ? run_status(run).updated : NAN;
}
