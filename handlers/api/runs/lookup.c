#include "handlers/api/runs/lookup.h"

#include <math.h>

enum { MAX_PAIRS = 10000 };

const struct error_kind NO_SUCH_RUN = { 400, "50545005" };
const struct error_kind NO_SUCH_IMAGE = { 400, "5054500D" };
const struct error_kind NO_SUCH_TENSOR_STEP = { 400, "50545014" };
static const struct error_kind STILL_SCANNING = { 400, "50545007" };
static const struct error_kind NO_SUCH_SCALAR = { 400, "5054500E" };
static const struct error_kind NO_SUCH_HISTOGRAM = { 400, "5054500F" };
static const struct error_kind NO_SUCH_TENSOR = { 400, "50545012" };

struct run *find_run(struct runs *runs, struct span id)
{
    struct run *run = runs_find(runs, id);
    if (!run || !run_is_listed(run))
        return NULL;
    loader_hurry(&runs->loader, run);
    return run;
}

struct tag *find_tag(struct runs *runs, struct span id, enum tag_kind kind, struct span name)
{
    const struct run *run = find_run(runs, id);
    return run && name.ptr ? run_find_tag(run, kind, name) : NULL;
}

struct run *need_run(struct request *req, struct runs *runs, struct span id)
{
    struct run *run = find_run(runs, id);
    if (!run && !runs->is_listed)
        error_set(&req->error, &STILL_SCANNING, "the log folder is still being searched; ask again");
    else if (!run)
        error_set(&req->error, &NO_SUCH_RUN, "there is no run '%.*s'", SPAN_ARGS(id));
    return run;
}

struct run *need_summaries(struct request *req, struct span id)
{
    struct run *run = need_run(req, req->context, id);
    if (!run || run_has_summaries(run))
        return run;
    error_set(&req->error, &NO_SUCH_RUN, "the run '%s' has no summaries", run->id);
    return NULL;
}

struct tag *need_tag(struct request *req, struct span id, enum tag_kind kind, struct span name)
{
    static const struct error_kind *const errors[TAG_KINDS] = {
        [TAG_SCALAR] = &NO_SUCH_SCALAR, [TAG_IMAGE] = &NO_SUCH_IMAGE, [TAG_HISTOGRAM] = &NO_SUCH_HISTOGRAM,
        [TAG_TENSOR] = &NO_SUCH_TENSOR, [TAG_LANDSCAPE] = &BAD_VALUE, [TAG_TEXT] = &BAD_VALUE,
    };
    const struct run *run = need_summaries(req, id);
    struct tag *tag = run && name.ptr ? run_find_tag(run, kind, name) : NULL;
    if (run && !name.ptr)
        error_set(&req->error, errors[kind], "the tag must end in '/%s'", TAG_KIND_NAMES[kind]);
    else if (run && !tag)
        error_set(&req->error, errors[kind], "the run '%s' has no %s '%.*s'", run->id, TAG_KIND_NAMES[kind],
                  SPAN_ARGS(name));
    return tag;
}

struct span tag_without_kind(struct span tag, enum tag_kind kind)
{
    struct span name, suffix;
    bool fits = span_split_last(tag, '/', &name, &suffix) && span_is(suffix, TAG_KIND_NAMES[kind]);
    return fits ? name : (struct span){ 0 };
}

struct tag *query_tag(struct request *req, enum tag_kind kind)
{
    struct span id, tag;
    if (!query_required(req, "train_id", &id) || !query_required(req, "tag", &tag))
        return NULL;
    return need_tag(req, id, kind, tag_without_kind(tag, kind));
}

struct names query_all(struct request *req, const char *name)
{
    struct names names = { arena_alloc(&req->arena, req->query.count, sizeof *names.items) };
    for (size_t i = 0; i < req->query.count; i++)
        if (span_is(req->query.items[i].name, name))
            names.items[names.count++] = req->query.items[i].value;
    return names;
}

bool query_pairs(struct request *req, const char *run_key, struct pairs *pairs)
{
    *pairs = (struct pairs){ query_all(req, run_key), query_all(req, "tag") };
    pairs->count = pairs->runs.count * pairs->tags.count;
    return pairs->count <= MAX_PAIRS ||
           error_set(&req->error, &OVER_LIMIT, "ask for at most %d pairs of a run and a tag", MAX_PAIRS);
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

struct names runs_newest_first(struct arena *arena, struct runs *runs, double (*date_of)(const struct run *))
{
    struct dated *dated = arena_alloc(arena, runs->by_id.count, sizeof *dated);
    size_t count = 0;
    MAP_FOREACH (entry, &runs->by_id) {
        double date = date_of(entry->pointer);
        if (!isnan(date))
            dated[count++] = (struct dated){ date, entry->key };
    }
    if (count)
        qsort(dated, count, sizeof *dated, compare_dated);
    struct names ids = { arena_alloc(arena, count, sizeof *ids.items), count };
    for (size_t i = 0; i < count; i++)
        ids.items[i] = arena_copy(arena, span_of(dated[i].id));
    return ids;
}

double date_of_listed_run(const struct run *run)
{
    return run_is_listed(run) ? run_status(run).updated : NAN;
}
