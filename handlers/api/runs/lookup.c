#include "handlers/api/runs/lookup.h"

#include <inttypes.h>

enum { MAX_PAIRS = 10000 };

const struct error_kind NO_SUCH_RUN = { 400, "50545005" };
const struct error_kind NO_SUCH_IMAGE = { 400, "5054500D" };
const struct error_kind NO_SUCH_TENSOR_STEP = { 400, "50545014" };
static const struct error_kind STILL_SCANNING = { 400, "50545007" };
static const struct error_kind NO_SUCH_SCALAR = { 400, "5054500E" };
static const struct error_kind NO_SUCH_HISTOGRAM = { 400, "5054500F" };
static const struct error_kind NO_SUCH_TENSOR = { 400, "50545012" };

struct run *lookup_run_if_any(struct runs *runs, struct span id)
{
    struct run *run = runs_find(runs, id);
    if (!run || (!run_is_listed(run) && !run_shows_halves(run)))
        return NULL;
    struct run_members members = run_members(run);
    for (size_t i = 0; i < members.count; i++)
        loader_hurry(&runs->loader, members.runs[i]);
    return run;
}

struct tag *lookup_tag_if_any(struct runs *runs, struct span id, enum tag_kind kind, struct span name)
{
    const struct run *run = lookup_run_if_any(runs, id);
    return run && name.ptr ? run_find_shown_tag(run, kind, name) : NULL;
}

struct run *lookup_run(struct request *req, struct runs *runs, struct span id)
{
    struct run *run = lookup_run_if_any(runs, id);
    if (!run && !runs->is_listed)
        error_set(&req->error, &STILL_SCANNING, "the log folder is still being searched; ask again");
    else if (!run)
        error_set(&req->error, &NO_SUCH_RUN, "there is no run '%.*s'", SPAN_ARGS(id));
    return run;
}

struct run *lookup_summaries(struct request *req, struct span id)
{
    struct run *run = lookup_run(req, req->context, id);
    if (!run || run_has_summaries(run))
        return run;
    return error_null(&req->error, &NO_SUCH_RUN, "the run '%s' has no summaries", run->id);
}

struct tag *lookup_tag(struct request *req, struct span id, enum tag_kind kind, struct span name)
{
    static const struct error_kind *const errors[TAG_KINDS] = {
        [TAG_SCALAR] = &NO_SUCH_SCALAR, [TAG_IMAGE] = &NO_SUCH_IMAGE, [TAG_HISTOGRAM] = &NO_SUCH_HISTOGRAM,
        [TAG_TENSOR] = &NO_SUCH_TENSOR, [TAG_LANDSCAPE] = &BAD_VALUE, [TAG_TEXT] = &BAD_VALUE,
        [TAG_AUDIO] = &BAD_VALUE,       [TAG_PR_CURVE] = &BAD_VALUE,
    };
    const struct run *run = lookup_summaries(req, id);
    struct tag *tag = run && name.ptr ? run_find_shown_tag(run, kind, name) : NULL;
    if (run && !name.ptr)
        error_set(&req->error, errors[kind], "the tag must end in '/%s'", TAG_KIND_NAMES[kind]);
    else if (run && !tag)
        error_set(&req->error, errors[kind], "the run '%s' has no %s '%.*s'", run->id, TAG_KIND_NAMES[kind],
                  SPAN_ARGS(name));
    return tag;
}

struct names lookup_all(struct request *req, const char *name)
{
    struct names names = { arena_alloc(&req->arena, req->query.count, sizeof *names.items) };
    for (size_t i = 0; i < req->query.count; i++)
        if (span_is(req->query.items[i].name, name))
            names.items[names.count++] = req->query.items[i].value;
    return names;
}

bool lookup_pairs(struct request *req, const char *run_key, struct pairs *pairs)
{
    *pairs = (struct pairs){ lookup_all(req, run_key), lookup_all(req, "tag") };
    pairs->count = pairs->runs.count * pairs->tags.count;
    return pairs->count <= MAX_PAIRS ||
           error_set(&req->error, &OVER_LIMIT, "ask for at most %d pairs of a run and a tag", MAX_PAIRS);
}

struct tag *lookup_asked_tag(struct request *req, enum tag_kind kind)
{
    return lookup_tag(req, parameter_text(req, "run"), kind, parameter_text(req, "tag"));
}

struct strands *lookup_new_strands(struct request *req)
{
    struct strands *strands = ARENA_NEW(&req->arena, struct strands);
    arena_defer(&req->arena, strands_free, strands);
    return strands;
}

struct strands *lookup_asked_strands(struct request *req, enum tag_kind kind)
{
    const struct tag *tag = lookup_asked_tag(req, kind);
    struct strands *strands = tag ? lookup_new_strands(req) : NULL;
    if (tag)
        strands_arrange(strands, tag);
    return strands;
}

const struct tag *lookup_asked_sample(struct request *req, enum tag_kind kind, struct sample *sample)
{
    const struct strands *strands = lookup_asked_strands(req, kind);
    if (!strands)
        return NULL;
    const struct tag *tag = strands->tag;
    const struct error_kind *absent = kind == TAG_IMAGE    ? &NO_SUCH_IMAGE
                                      : kind == TAG_TENSOR ? &NO_SUCH_TENSOR_STEP
                                                           : &BAD_VALUE;
    int64_t step = parameter_int(req, "step");
    size_t id = (size_t)parameter_int(req, "sample");
    if (parameter_is_given(req, "sample") && id >= tag->places.count)
        return error_null(&req->error, absent, "'%s' has no sample %zu", tag->name.ptr, id);
    if (parameter_is_given(req, "sample")) {
        *sample = (struct sample){ tag->places.items[id].step, tag->places.items[id].time, .place = id };
    } else if (!parameter_is_given(req, "step")) {
        *sample = strands->latest;
    } else if (!strands_find(strands, step, sample))
        return error_null(&req->error, absent, "'%s' has no %s at step %" PRId64, tag->name.ptr,
                          TAG_KIND_NAMES[kind], step);
    return tag;
}
