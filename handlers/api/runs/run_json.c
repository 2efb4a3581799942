#include "handlers/api/runs/run_json.h"

#include "handlers/api/runs/tags.h"
#include "streams/lineage/row.h"
#include "streams/profiler/detect.h"

bool run_json_is_listed(const struct run *run)
{
    return run_shows_halves(run) || (run_is_listed(run) && !run_shows_halves(run->whole));
}

static void emit_prefixed(struct buffer *out, const char *key, const char *prefix, struct span name)
{
    emit_string_begin(out, key);
    emit_string_part(out, span_of(prefix));
    emit_string_part(out, name);
    emit_string_end(out);
}

static void emit_status(struct buffer *out, const struct run_members *members)
{
    struct run_status sum = { .is_loaded = true };
    for (size_t i = 0; i < members->count; i++) {
        if (members->count > 1 && !members->runs[i]->files.count)
            continue;
        struct run_status status = run_status(members->runs[i]);
        sum.created = MAX(sum.created, status.created);
        sum.updated = MAX(sum.updated, status.updated);
        sum.is_loaded &= status.is_loaded;
        sum.bytes_read += status.bytes_read;
        sum.bytes_total += status.bytes_total;
    }
    emit_double(out, "created", sum.created);
    emit_double(out, "updated", sum.updated);
    emit_bool(out, "loaded", sum.is_loaded);
    emit_uint(out, "bytes_read", sum.bytes_read);
    emit_uint(out, "bytes_total", sum.bytes_total);
}

static void emit_damage(struct buffer *out, const struct run_members *members)
{
    emit_array(out, "damage");
    for (size_t i = 0; i < members->count; i++) {
        VECTOR_FOREACH (file, &members->runs[i]->files) {
            struct damage damage = log_file_damage(*file);
            if (!damage.reason)
                continue;
            emit_object(out, NULL);
            emit_prefixed(out, "file", members->prefixes[i], span_of((*file)->name));
            emit_uint(out, "offset", damage.offset);
            emit_string(out, "reason", damage.reason);
            emit_object_end(out);
        }
    }
    emit_array_end(out);
}

static void emit_skipped(struct buffer *out, const struct run_members *members)
{
    emit_array(out, "skipped");
    for (size_t i = 0; i < members->count; i++) {
        VECTOR_FOREACH (skipped, &members->runs[i]->skipped) {
            emit_object(out, NULL);
            emit_span(out, "what", skipped->what);
            emit_uint(out, "count", skipped->count);
            emit_object_end(out);
        }
        VECTOR_FOREACH (file, &members->runs[i]->files) {
            if (!(*file)->passed_over)
                continue;
            emit_object(out, NULL);
            emit_format(out, "what", "%s%s, which %s", members->prefixes[i], (*file)->name,
                        (*file)->passed_over);
            emit_uint(out, "count", 1);
            emit_object_end(out);
        }
    }
    emit_array_end(out);
}

static void emit_other_tags(struct buffer *out, const struct run_members *members)
{
    emit_object(out, "tags");
    for (enum tag_kind kind = TAG_SCALAR + 1; kind < TAG_KINDS; kind++) {
        emit_array(out, TAG_KIND_NAMES[kind]);
        for (size_t i = 0, count; i < members->count; i++) {
            struct tag *const *tags = run_sorted_tags(members->runs[i], kind, false, &count);
            for (size_t at = 0; at < count; at++)
                emit_prefixed(out, NULL, members->prefixes[i], tags[at]->name);
        }
        emit_array_end(out);
    }
    for (enum graph_mode mode = 0; mode < GRAPH_MODES; mode++)
        tags_emit_graphs(out, GRAPH_KIND_NAMES[mode], members->runs[0], mode, OFFER_ALL, NULL);
    emit_object_end(out);
}

static void emit_lineage(struct buffer *out, const struct run_members *members)
{
    struct lineage_row row;
    emit_bool(out, "has_lineage", lineage_row_build(&row, members->runs[0]));
    emit_bool(out, "has_pipeline", json_object_size(row.pipeline) > 0);
    json_object_update(row.columns, row.user);
    json_t *hparams = json_incref(row.columns);
    for (size_t i = 0; !hparams && i < members->count; i++)
        hparams = lineage_row_hparams(members->runs[i]);
    field_emit_object(out, "hparams", hparams);
    field_emit_object(out, "metrics", row.is_tensorboard ? NULL : row.metrics);
    json_decref(hparams);
    lineage_row_free(&row);
}

static void emit_extras(struct buffer *out, const struct run_members *members)
{
    const struct run_extras *profiled = NULL;
    emit_array(out, "dumps");
    for (size_t i = 0; i < members->count; i++) {
        const struct run_extras *extras = &members->runs[i]->extras;
        VECTOR_FOREACH (dump, &extras->dumps)
            emit_string(out, NULL, *dump);
        if (!profiled && extras->profile)
            profiled = extras;
    }
    emit_array_end(out);
    if (!profiled) {
        emit_null(out, "profile");
        return;
    }
    emit_object(out, "profile");
    emit_string(out, "dir", profiled->profile);
    bool is_trace = profiled->profile_marks & PROFILE_MARK_TORCH;
    emit_string(out, "type", is_trace ? "pytorch" : detect_profile_type(profiled->profile_marks));
    emit_object_end(out);
}

/* Leaves its `scalars` open. */
static void begin_run(struct request *req, const struct run_members *members)
{
    struct buffer *out = reply_json(req);
    const struct run *run = members->runs[0];
    struct note note = runs_note_of(req->context, run);
    emit_object(out, NULL);
    emit_string(out, "id", run->id);
    emit_string(out, "title", run_title(run));
    emit_uint(out, "revision", run->revision);
    emit_status(out, members);
    emit_damage(out, members);
    emit_skipped(out, members);
    emit_other_tags(out, members);
    emit_lineage(out, members);
    emit_int(out, "tag", json_integer_value(note.tag));
    emit_span(out, "remark", field_span(note.remark));
    emit_extras(out, members);
    if (run->job)
        field_emit(out, "job", run->job);
    emit_object(out, "scalars");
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

static void emit_summary(struct buffer *out, const char *prefix, const struct tag *tag)
{
    struct strands strands = { 0 };
    struct sample least, greatest;
    strands_arrange(&strands, tag);
    struct strand leading = strands_get(&strands, 0);
    bool has_finite = strands_extremes(&strands, &least, &greatest);
    emit_prefixed(out, NULL, prefix, tag->name);
    buffer_add_byte(out, ':');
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
static bool emit_summaries(struct request *req, struct run *run, const char *prefix, struct span *after)
{
    size_t count;
    struct tag *const *tags = run_sorted_tags(run, TAG_SCALAR, false, &count);
    size_t at = after->ptr ? BISECT(i, 0, count, span_compare(tags[i]->name, *after) <= 0) : 0;
    for (bool has_time = true; has_time && at < count; has_time = task_has_time())
        emit_summary(reply_json(req), prefix, tags[at++]);
    *after = at < count ? arena_copy(&req->arena, tags[at - 1]->name) : (struct span){ 0 };
    return at == count;
}

enum outcome run_json_step(struct request *req, struct run_json *place, struct run *run)
{
    struct run_members members = run ? run_members(run) : (struct run_members){ 0 };
    if (run && !place->has_begun)
        begin_run(req, &members);
    place->has_begun |= run != NULL;
    for (; place->member < members.count; place->member++)
        if (!emit_summaries(req, members.runs[place->member], members.prefixes[place->member],
                            &place->last_tag))
            return AGAIN;
    if (place->has_begun)
        buffer_add(reply_json(req), SPAN("}}"));
    *place = (struct run_json){ 0 };
    return DONE;
}
