/* Loss landscapes: a surface around the weights that training reached, and the path that it took. */
#include <stdio.h>

#include "handlers/api/values.h"
#include "handlers/mindinsight/dashboard/dashboard.h"
#include "proto/crc32c.h"
#include "streams/lineage/row.h"
#include "streams/runs/stored.h"

enum { MAX_PER_TAG = 500, AXES = 3 };

static const struct error_kind NO_SUCH_LANDSCAPE = { 400, "50545017" };

/* A walk over one run's landscapes, by tag and then by step. */
struct reader {
    struct stored_list *list;
    struct landscape landscape; /* the one reached; it points into the list */
    struct buffer epochs;       /* its intervals, as int32_t */
};

struct interval {
    int32_t first, last;
    char id[40]; /* the same in every run and after a restart; empty for a final landscape */
};

struct landscapes {
    struct reader reader;
    VECTOR(struct interval) intervals;

    struct names ids;
    bool is_found;
    size_t axes_written; /* of the surface, and then of the path */
    struct tensor_load load;
    struct values_writer writer;
};

static struct landscapes *new_state(struct request *req)
{
    struct landscapes *state = req->state = ARENA_NEW(&req->arena, struct landscapes);
    arena_own(&req->arena, &state->reader.epochs.data);
    arena_own(&req->arena, &state->intervals.items);
    arena_defer(&req->arena, stored_tensor_clear, &state->load);
    return state;
}

static void reader_begin(struct reader *reader, struct arena *arena, struct run *run)
{
    size_t tag_count, count = 0;
    struct tag *const *tags = run_sorted_tags(run, TAG_LANDSCAPE, true, &tag_count);
    for (size_t i = 0; i < tag_count; i++)
        count += MIN(tags[i]->samples.count, MAX_PER_TAG);
    struct stored_list *list = reader->list = stored_list_new(arena, count);
    for (size_t i = 0; i < tag_count; i++)
        for (size_t k = 0; k < MIN(tags[i]->samples.count, MAX_PER_TAG); k++)
            list->items[list->count++] = stored_of(tags[i], stored_pick(tags[i], MAX_PER_TAG, k));
}

/* DONE once it has reached the next landscape, which there must be. */
static enum outcome reader_step(struct reader *reader, struct error *err)
{
    struct fetch *fetch = &reader->list->items[reader->list->at].fetch;
    if (reader->list->at)
        fetch_drop_bytes(&reader->list->items[reader->list->at - 1].fetch);
    enum outcome state = fetch_step(fetch, err);
    if (state != DONE)
        return state;
    reader->list->at++;
    reader->epochs.len = 0;
    return (anf_tensor_decode_landscape(&reader->landscape, blob_span(fetch->bytes)) &&
            anf_tensor_intervals(&reader->landscape, &reader->epochs)) ||
           error_set(err, &BAD_VALUE, "a landscape in %s is damaged", basename(fetch->path));
}

static struct interval interval_of(const struct reader *reader)
{
    struct interval interval = { 0 };
    struct span epochs = buffer_span(&reader->epochs);
    if (epochs.len) {
        memcpy(&interval.first, epochs.ptr, sizeof interval.first);
        memcpy(&interval.last, epochs.ptr + epochs.len - sizeof interval.last, sizeof interval.last);
        snprintf(interval.id, sizeof interval.id, "%d-%d-%08x", interval.first, interval.last,
                 crc32c_extend(0, epochs));
    }
    return interval;
}

static enum outcome list_intervals(struct request *req)
{
    struct landscapes *state = req->state;
    if (!state) {
        struct span id;
        struct run *run = query_required(req, "train_id", &id) ? lookup_summaries(req, id) : NULL;
        if (!run)
            return FAILED;
        state = new_state(req);
        reader_begin(&state->reader, &req->arena, run);
    }
    if (state->reader.list->at < state->reader.list->count) {
        enum outcome outcome = reader_step(&state->reader, &req->error);
        if (outcome != DONE || !state->reader.epochs.len)
            return outcome ? AGAIN : FAILED;
        struct interval found = interval_of(&state->reader), *at = VECTOR_ADD(&state->intervals);
        for (; at > state->intervals.items && at[-1].first > found.first; at--)
            *at = at[-1];
        *at = found;
        return AGAIN;
    }
    struct buffer *out = reply_json(req);
    long_reply_begin(req, "intervals");
    VECTOR_FOREACH (interval, &state->intervals) {
        emit_object(out, NULL);
        emit_string(out, "id", interval->id);
        values_emit_dims(out, "value", (int64_t[]){ interval->first, interval->last }, 2);
        emit_object_end(out);
    }
    return long_reply_end(req);
}

static bool is_wanted(const struct request *req, const struct reader *reader)
{
    struct span type = request_query(req, "type");
    if (!reader->epochs.len)
        return span_is(type, "final");
    return (!type.len || span_is(type, "interval")) &&
           span_is(request_query(req, "interval_id"), interval_of(reader).id);
}

static void emit_scientific(struct buffer *out, const char *key, const json_t *columns)
{
    const json_t *value = json_object_get(columns, key);
    if (json_is_number(value))
        emit_format(out, key, "%e", json_number_value(value));
    else
        field_emit(out, key, value);
}

static void emit_metadata(struct buffer *out, const struct landscape *landscape, struct run *run)
{
    struct lineage_row row = { 0 };
    emit_object(out, "metadata");
    emit_span(out, "decomposition", landscape->decomposition);
    emit_span(out, "unit", landscape->unit);
    emit_int(out, "step_per_epoch", landscape->steps_per_epoch);
    if (run && lineage_row_build(&row, run))
        emit_scientific(out, "loss", row.columns);
    field_emit_object(out, "metric", row.metrics);
    field_emit(out, "network", json_object_get(row.columns, "network"));
    field_emit(out, "optimizer", json_object_get(row.columns, "optimizer"));
    emit_scientific(out, "learning_rate", row.columns);
    emit_object_end(out);
    lineage_row_free(&row);
}

static void emit_convergence(struct buffer *out, const struct landscape *landscape)
{
    float point[AXES];
    bool is_whole = true;
    for (size_t axis = 0; is_whole && axis < AXES; axis++) {
        struct anf_tensor tensor;
        is_whole = anf_tensor_decode(&tensor, landscape->convergence.axes[axis]) &&
                   anf_tensor_take(&tensor, &point[axis], 1);
    }
    emit_array(out, "convergence_point");
    for (size_t axis = 0; axis < AXES; axis++)
        emit_double_as(out, NULL, is_whole ? point[axis] : 0, NONFINITE_AS_NULL);
    emit_array_end(out);
}

/* Ends the surface's object, or the path's, and begins what follows. True if nothing does. */
static bool end_points(struct buffer *out, const struct landscapes *state)
{
    const struct buffer *epochs = &state->reader.epochs;
    emit_object_end(out);
    if (state->axes_written > AXES || !epochs->len)
        return true;
    emit_object(out, "path");
    emit_array(out, "intervals");
    for (size_t i = 0; i < epochs->len / sizeof(int32_t); i++)
        emit_int(out, NULL, (int64_t)datatype_read(DT_INT32, epochs->data, i));
    emit_array_end(out);
    return false;
}

/* DONE once all the axes are written. One that is absent or damaged is an empty list. */
static enum outcome write_axes(struct buffer *out, struct landscapes *state)
{
    static const char *const keys[AXES] = { "x", "y", "z" };
    const struct landscape *landscape = &state->reader.landscape;
    size_t axis = state->axes_written % AXES;
    if (!state->load.tensor) {
        struct error ignored;
        struct span bytes = (state->axes_written < AXES ? landscape->surface : landscape->path).axes[axis];
        if (stored_tensor_step(&state->load, bytes, &ignored) == AGAIN)
            return AGAIN;
        const struct tensor *tensor = state->load.tensor;
        if (tensor && tensor->stats.count) {
            struct view whole = view_of_whole(&tensor->shape);
            values_begin(&state->writer, out, keys[axis], tensor, &whole, NONFINITE_AS_NULL);
            return AGAIN;
        }
        emit_raw(out, keys[axis], SPAN("[]"));
    } else if (values_step(&state->writer, out) == AGAIN) {
        return AGAIN;
    }
    stored_tensor_clear(&state->load);
    return ++state->axes_written % AXES == 0 && end_points(out, state) ? DONE : AGAIN;
}

/* DONE once the reader has reached the landscape that the request wants. */
static enum outcome find_landscape(struct request *req, struct reader *reader, struct span id)
{
    if (!reader->list) {
        if (!span_starts_with(id, SPAN("./")))
            return error_set(&req->error, &BAD_VALUE, "a run's id starts with ./");
        struct run *run = lookup_summaries(req, id);
        if (!run)
            return FAILED;
        reader_begin(reader, &req->arena, run);
    }
    if (reader->list->at == reader->list->count)
        return error_set(&req->error, &NO_SUCH_LANDSCAPE, "the run has no such landscape");
    enum outcome outcome = reader_step(reader, &req->error);
    return outcome == DONE && !is_wanted(req, reader) ? AGAIN : outcome;
}

static enum outcome list_landscapes(struct request *req)
{
    struct landscapes *state = req->state;
    struct buffer *out = reply_json(req);
    if (!state) {
        state = new_state(req);
        state->ids = lookup_all(req, "train_id");
        long_reply_begin(req, "landscapes");
    }
    if (state->ids.at == state->ids.count)
        return long_reply_end(req);
    struct span id = state->ids.items[state->ids.at];
    if (!state->is_found) {
        enum outcome outcome = find_landscape(req, &state->reader, id);
        if (outcome == AGAIN)
            return AGAIN;
        emit_object(out, NULL);
        emit_span(out, "train_id", id);
        if ((state->is_found = outcome == DONE)) {
            emit_metadata(out, &state->reader.landscape, runs_find(req->context, id));
            emit_convergence(out, &state->reader.landscape);
            emit_object(out, "points");
        } else {
            emit_string(out, "error_code", req->error.kind->code);
            req->error.kind = NULL;
        }
    }
    if (state->is_found && write_axes(out, state) == AGAIN)
        return long_reply_again(req);
    emit_object_end(out);
    state->reader.list = NULL;
    state->is_found = false;
    state->axes_written = 0;
    state->ids.at++;
    return AGAIN;
}

static const struct route routes[] = {
    { HTTP_GET, "/landscape/intervals", list_intervals, "The epochs that have a loss landscape." },
    { HTTP_GET, "/landscape/landscapes", list_landscapes, "Loss landscapes." },
};

const struct route_table PEER_LANDSCAPE_ROUTES = { DASHBOARD_PREFIX, ROUTES(routes) };
