/* Our list of runs, which a client can follow as it changes. */
#include "handlers/api/runs/tags.h"
#include "streams/lineage/row.h"
#include "streams/profiler/detect.h"

#define POLL_SECONDS 25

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

static void emit_skipped_item(struct buffer *out, struct span what, size_t count)
{
    emit_object(out, NULL);
    emit_span(out, "what", what);
    emit_uint(out, "count", count);
    emit_object_end(out);
}

static void emit_skipped(struct request *req, const struct run *run)
{
    struct buffer *out = reply_json(req);
    emit_array(out, "skipped");
    VECTOR_FOREACH (skipped, &run->skipped)
        emit_skipped_item(out, skipped->what, skipped->count);
    VECTOR_FOREACH (file, &run->files)
        if ((*file)->passed_over)
            emit_skipped_item(out, arena_format(&req->arena, "%s: %s", (*file)->name, (*file)->passed_over),
                              1);
    emit_array_end(out);
}

static void emit_extreme(struct buffer *out, const char *key, const struct sample *sample)
{
    if (!sample) {
        emit_null(out, key);
        return;
    }
    emit_object(out, key);
    emit_int(out, "step", sample->step);
    emit_double(out, "value", sample->value);
    emit_object_end(out);
}

static void emit_last_value(struct buffer *out, const struct tag *tag)
{
    struct strands strands = { 0 };
    struct sample least, greatest;
    strands_arrange(&strands, tag);
    struct strand leading = strands_get(&strands, 0);
    bool has_finite = strands_extremes(&strands, &least, &greatest);
    emit_key(out, tag->name);
    emit_object(out, NULL);
    emit_uint(out, "count", strands.count);
    emit_uint(out, "strands", strands.list.count);
    emit_uint(out, "superseded", strands.superseded);
    emit_int(out, "first_step", strands_at(&strands, leading.first).step);
    emit_int(out, "last_step", strands_at(&strands, leading.end - 1).step);
    emit_int(out, "step", strands.latest.step);
    emit_double(out, "time", strands.latest.time);
    emit_double(out, "value", strands.latest.value);
    emit_extreme(out, "min", has_finite ? &least : NULL);
    emit_extreme(out, "max", has_finite ? &greatest : NULL);
    emit_uint(out, "nonfinite", strands.nonfinite);
    EMIT_IF(strands.nonfinite, emit_int, out, "first_nonfinite", strands.first_nonfinite);
    emit_uint(out, "edition", strands.edition);
    emit_object_end(out);
    strands_free(&strands);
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
    for (bool has_time = true; has_time && at < count; has_time = task_has_time())
        emit_last_value(reply_json(req), tags[at++]);
    if (at < count)
        *after = arena_copy(&req->arena, tags[at - 1]->name);
    return at == count;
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

    struct note note = runs_note_of(runs, run);
    emit_int(out, "tag", json_integer_value(note.tag));
    emit_span(out, "remark", field_span(note.remark));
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
    emit_string(out, "title", run_title(run));
    emit_uint(out, "revision", run->revision);
    emit_double(out, "created", status.created);
    emit_double(out, "updated", status.updated);
    emit_bool(out, "loaded", status.is_loaded);
    emit_uint(out, "bytes_read", status.bytes_read);
    emit_uint(out, "bytes_total", status.bytes_total);
    emit_damage(out, run);
    emit_skipped(req, run);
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

static void emit_folders(struct buffer *out, const struct runs *runs)
{
    emit_array(out, "folders");
    VECTOR_FOREACH (root, &runs->roots) {
        emit_object(out, NULL);
        emit_string(out, "id", root->id);
        emit_string(out, "path", root->path);
        emit_object_end(out);
    }
    emit_array_end(out);
    emit_array(out, "left_out");
    VECTOR_FOREACH (folder, &runs->scan.left_out) {
        emit_object(out, NULL);
        emit_string(out, "id", (*folder)->id);
        emit_string(out, "reason", (*folder)->left_out);
        emit_object_end(out);
    }
    emit_array_end(out);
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
    emit_folders(out, runs);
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
      "revision name folders left_out listed bytes_read bytes_total ids runs", 
      PARAMETERS(AFTER_ROW, { "jobs", TAKES_BOOL, "true", "Make runs of the 20 newest jobs of the history." },
                 { "include", TAKES_TEXT, REPEATED, "The id of an older job's run, which is then made too." }) },
};
/* clang-format on */

const struct route_table OVERVIEW_ROUTES = { RUNS_PREFIX, ROUTES(routes), "Runs" };
