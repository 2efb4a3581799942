/* Our list of runs, which a client can follow as it changes. */
#include "handlers/api/runs/tags.h"
#include "streams/lineage/row.h"
#include "streams/profiler/detect.h"

#define POLL_SECONDS 25

enum { TAGS_PER_TURN = 500 };

static void emit_damage(struct buffer *out, const struct run *run)
{
    emit_array(out, "damage");
    VECTOR_FOREACH (file, &run->files) {
        struct damage damage = log_file_damage(*file);
        if (!damage.reason)
            continue;
        emit_object(out, NULL);
        emit_string(out, "file", (*file)->name);
        emit_uint(out, "offset", damage.offset);
        emit_string(out, "reason", damage.reason);
        emit_object_end(out);
    }
    emit_array_end(out);
}

static void emit_last_value(struct buffer *out, const struct tag *tag)
{
    struct sample last = tag_last(tag);
    emit_key(out, tag->name);
    emit_object(out, NULL);
    emit_uint(out, "count", tag->samples.count);
    emit_int(out, "step", last.step);
    emit_double(out, "time", last.time);
    emit_double(out, "value", last.value);
    emit_uint(out, "nonfinite", tag->nonfinite.count);
    EMIT_IF(tag->nonfinite.count, emit_int, out, "first_nonfinite", series_at(&tag->nonfinite, 0).step);
    emit_uint(out, "edition", tag->edition);
    emit_object_end(out);
}

/* Writes some of the tags that follow `*after`, or from the first if that is absent. True if none is left. */
static bool emit_last_values(struct request *req, struct run *run, struct span *after)
{
    size_t count, at = 0;
    struct tag *const *tags = run_sorted_tags(run, TAG_SCALAR, false, &count);
    for (size_t end = after->ptr ? count : 0; at < end;) {
        size_t middle = at + (end - at) / 2;
        if (span_compare(tags[middle]->name, *after) <= 0)
            at = middle + 1;
        else
            end = middle;
    }
    size_t end = MIN(at + TAGS_PER_TURN, count);
    for (; at < end; at++)
        emit_last_value(reply_json(req), tags[at]);
    if (end < count)
        *after = arena_copy(&req->arena, tags[end - 1]->name);
    return end == count;
}

static void emit_other_tags(struct buffer *out, struct run *run)
{
    emit_object(out, "tags");
    for (enum tag_kind kind = TAG_SCALAR + 1; kind < TAG_KINDS; kind++)
        tags_emit(out, TAG_KIND_NAMES[kind], run, kind, false);
    for (enum graph_mode mode = 0; mode < GRAPH_MODES; mode++)
        tags_emit_graphs(out, GRAPH_KIND_NAMES[mode], run, mode, OFFER_ALL, NULL);
    emit_object_end(out);
}

static void emit_lineage(struct buffer *out, struct runs *runs, struct run *run)
{
    struct lineage_row row;
    emit_bool(out, "has_lineage", lineage_row_build(&row, run));
    emit_bool(out, "has_pipeline", json_object_size(row.pipeline) > 0);
    json_object_update(row.columns, row.user);
    field_emit_object(out, "hparams", row.columns);
    field_emit_object(out, "metrics", row.is_tensorboard ? NULL : row.metrics);
    lineage_row_free(&row);

    const json_t *notes = notes_of(&runs->notes, run->id);
    emit_int(out, "tag", json_integer_value(json_object_get(notes, "tag")));
    emit_span(out, "remark", field_span(json_object_get(notes, "remark")));
}

static void emit_extras(struct buffer *out, const struct run_extras *extras)
{
    emit_array(out, "dumps");
    VECTOR_FOREACH (dump, &extras->dumps)
        emit_string(out, NULL, *dump);
    emit_array_end(out);
    if (!extras->profile) {
        emit_null(out, "profile");
        return;
    }
    emit_object(out, "profile");
    emit_string(out, "dir", extras->profile);
    bool is_trace = extras->profile_marks & PROFILE_MARK_TORCH;
    emit_string(out, "type", is_trace ? "pytorch" : detect_profile_type(extras->profile_marks));
    emit_object_end(out);
}

struct overview {
    struct names changed;
    size_t at;
    struct span last_tag; /* of the run that is partly written, if one is */
};

/* Leaves its `scalars` open. */
static void begin_run(struct request *req, struct run *run)
{
    struct buffer *out = reply_json(req);
    struct run_status status = run_status(run);
    emit_object(out, NULL);
    emit_string(out, "id", run->id);
    emit_uint(out, "revision", run->revision);
    emit_double(out, "created", status.created);
    emit_double(out, "updated", status.updated);
    emit_bool(out, "loaded", status.is_loaded);
    emit_uint(out, "bytes_read", status.bytes_read);
    emit_uint(out, "bytes_total", status.bytes_total);
    emit_damage(out, run);
    emit_other_tags(out, run);
    emit_lineage(out, req->context, run);
    emit_extras(out, &run->extras);
    if (run->job)
        field_emit(out, "job", run->job);
    emit_object(out, "scalars");
}

static void write_some(struct request *req, struct overview *overview)
{
    struct run *run = runs_find(req->context, overview->changed.items[overview->at]);
    if (run && !overview->last_tag.ptr)
        begin_run(req, run);
    if (run && !emit_last_values(req, run, &overview->last_tag))
        return;
    if (run || overview->last_tag.ptr)
        buffer_add(reply_json(req), SPAN("}}"));
    overview->last_tag = (struct span){ 0 };
    overview->at++;
}

static void begin_overview(struct request *req, uint64_t after)
{
    struct runs *runs = req->context;
    struct overview *overview = req->state = ARENA_NEW(&req->arena, struct overview);
    size_t count;
    struct run *const *sorted = runs_sorted(runs, &count);
    overview->changed.items = arena_alloc(&req->arena, count, sizeof *overview->changed.items);
    uint64_t bytes_read = 0, bytes_total = 0;
    struct buffer *out = reply_begin(req);
    emit_array(out, "ids");
    for (size_t i = 0; i < count; i++) {
        if (!run_is_listed(sorted[i]))
            continue;
        struct run_status status = run_status(sorted[i]);
        bytes_read += status.bytes_read;
        bytes_total += status.bytes_total;
        emit_string(out, NULL, sorted[i]->id);
        if (sorted[i]->revision > after || after > runs->revision)
            overview->changed.items[overview->changed.count++] =
                arena_copy(&req->arena, span_of(sorted[i]->id));
    }
    emit_array_end(out);
    emit_uint(out, "revision", runs->revision);
    emit_span(out, "name", runs_name(runs));
    emit_bool(out, "listed", runs->is_listed);
    emit_uint(out, "bytes_read", bytes_read);
    emit_uint(out, "bytes_total", bytes_total);
    emit_array(out, "runs");
}

static void include_jobs(struct request *req, struct watched *watched)
{
    struct names included = lookup_all(req, "include");
    for (size_t i = 0; i < included.count; i++)
        watched_include(watched, included.items[i]);
    if (parameter_bool(req, "jobs"))
        watched_include_newest(watched, !parameter_is_given(req, "after"));
}

static enum outcome list_runs(struct request *req)
{
    struct runs *runs = req->context;
    if (!req->subject)
        include_jobs(req, req->subject = &runs->watched);
    if (!req->state) {
        int64_t after = parameter_int(req, "after");
        if (watched_is_busy(&runs->watched) && !req->timed_out)
            return request_park(req, &runs->watched.waiters, POLL_SECONDS);
        if ((uint64_t)after == runs->revision && !req->timed_out)
            return request_park(req, runs_waiters(runs), POLL_SECONDS);
        begin_overview(req, (uint64_t)after);
    }
    struct overview *overview = req->state;
    if (overview->at == overview->changed.count)
        return long_reply_end(req);
    write_some(req, overview);
    return long_reply_again(req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "", list_runs, "Lists the runs, or with `after` those that have changed.",
      "revision name listed bytes_read bytes_total ids runs", 
      PARAMETERS(AFTER_ROW, { "jobs", TAKES_BOOL, "true", "Make runs of the 20 newest jobs of the history." },
                 { "include", TAKES_TEXT, REPEATED, "The id of an older job's run, which is then made too." }) },
};
/* clang-format on */

const struct route_table OVERVIEW_ROUTES = { RUNS_PREFIX, ROUTES(routes), "Runs" };
