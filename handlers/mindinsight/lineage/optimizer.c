#include "handlers/mindinsight/lineage/optimizer.h"

#include <math.h>

#include "handlers/mindinsight/dashboard/dashboard.h"
#include "handlers/mindinsight/lineage/search.h"
#include "streams/lineage/importance.h"

enum { TARGET_BINS = 5, MAX_CELLS = 10000000 };

/* A field, metric or user value of the rows that were found. */
struct column {
    const char *name; /* as it is shown */
    bool is_target, is_users;
    bool has_number, has_other;
    double *values; /* one for each row; NaN where it is missing */
};

struct ranked {
    const struct column *parameter;
    struct importance importance;
};

struct analysis {
    size_t height;
    VECTOR(struct column) columns; /* in order of first appearance */
    struct map by_name;
    struct buffer name;
    bool is_too_large;
    VECTOR(const struct column *) parameters, targets;
    struct ranked *ranking;
    size_t rows_read, parameters_written, targets_written, parameters_ranked;
    enum { READING, LISTING, RANKING } phase;
};

static struct analysis *analysis_of(const struct request *req)
{
    return ((const struct lineage_search *)req->state)->writer;
}

static struct column *find_column(struct request *req, struct column wanted)
{
    struct analysis *analysis = analysis_of(req);
    struct map_entry *entry = map_find(&analysis->by_name, span_of(wanted.name));
    if (entry)
        return &analysis->columns.items[entry->index];
    analysis->is_too_large |= (analysis->columns.count + 1) * analysis->height > MAX_CELLS;
    if (analysis->is_too_large)
        return NULL;
    struct span name = arena_copy(&req->arena, span_of(wanted.name));
    wanted.name = name.ptr;
    wanted.values = arena_alloc(&req->arena, analysis->height, sizeof *wanted.values);
    for (size_t row = 0; row < analysis->height; row++)
        wanted.values[row] = NAN;
    map_insert(&analysis->by_name, name, NULL)->index = VECTOR_PUSH(&analysis->columns, wanted);
    return VECTOR_LAST(&analysis->columns);
}

static void note_value(struct request *req, size_t row, struct column wanted, const json_t *value)
{
    struct column *column = find_column(req, wanted);
    if (!column || !value || json_is_null(value) || lineage_is_nonfinite(value))
        return;
    *(json_is_number(value) ? &column->has_number : &column->has_other) = true;
    column->values[row] = json_number_value(value);
}

static void note_members(struct request *req, size_t row, struct column kind, json_t *members)
{
    struct buffer *name = &analysis_of(req)->name;
    const char *key, *prefix = kind.name;
    json_t *value;
    json_object_foreach (members, key, value) {
        name->len = 0;
        buffer_format(name, "%s%s", prefix, key);
        kind.name = buffer_string(name);
        note_value(req, row, kind, value);
    }
}

static void read_row(struct request *req, size_t index)
{
    static const struct column fields[] = {
        { "loss", .is_target = true }, { "learning_rate" }, { "epoch" }, { "batch_size" }
    };
    const struct lineage_row *row = &lineage_search_match(req->state, index)->row;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        note_value(req, index, fields[i], json_object_get(row->columns, fields[i].name));
    note_members(req, index, (struct column){ "[M]", .is_target = true }, row->metrics);
    note_members(req, index, (struct column){ "[U]", .is_users = true }, row->user);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(const struct column *const *)a)->name, (*(const struct column *const *)b)->name);
}

/* Sorts the columns into parameters and targets, and writes the reply up to the parameters. */
static void begin_reply(struct request *req, struct analysis *analysis)
{
    struct buffer *out = reply_begin(req);
    emit_object(out, "metadata");
    emit_array(out, "train_ids");
    for (size_t row = 0; row < analysis->height; row++)
        emit_span(out, NULL, lineage_search_match(req->state, row)->id);
    emit_array_end(out);
    emit_array(out, "unrecognized_params");
    VECTOR_FOREACH (column, &analysis->columns) {
        if (column->has_number && !column->has_other) {
            VECTOR_PUSH(column->is_target ? &analysis->targets : &analysis->parameters, column);
        } else if (column->is_users) {
            emit_object(out, NULL);
            emit_string(out, "name", column->name);
            emit_bool(out, "unselected", true);
            emit_int(out, "reason_code", NOT_NUMERIC);
            emit_object_end(out);
        }
    }
    emit_array_end(out);
    emit_array(out, "possible_hyper_parameters");
    VECTOR_SORT(&analysis->targets, compare_names);
    analysis->ranking = arena_alloc(&req->arena, analysis->parameters.count, sizeof *analysis->ranking);
}

/* Opens its object. */
static void emit_column(struct buffer *out, const struct column *column, size_t height)
{
    emit_object(out, NULL);
    emit_string(out, "name", column->name);
    emit_array(out, "data");
    for (size_t row = 0; row < height; row++)
        emit_double_as(out, NULL, column->values[row], NONFINITE_AS_NULL);
    emit_array_end(out);
}

static void write_parameter(struct request *req, size_t index)
{
    const struct analysis *analysis = analysis_of(req);
    emit_column(reply_json(req), analysis->parameters.items[index], analysis->height);
    emit_object_end(reply_json(req));
}

static void rank_parameter(struct request *req, size_t index)
{
    struct analysis *analysis = analysis_of(req);
    const struct column *parameter = analysis->parameters.items[index];
    const struct column *target = analysis->targets.items[analysis->targets_written];
    analysis->ranking[index] =
        (struct ranked){ parameter, importance_of(parameter->values, target->values, analysis->height) };
}

static int compare_ranked(const void *a, const void *b)
{
    const struct ranked *first = a, *second = b;
    if (first->importance.value != second->importance.value)
        return first->importance.value > second->importance.value ? -1 : 1;
    int order = first->parameter->is_users - second->parameter->is_users;
    return order ? order : strcmp(first->parameter->name, second->parameter->name);
}

static void emit_spread(struct buffer *out, const double *values, size_t count)
{
    double low = INFINITY, high = -INFINITY, counts[TARGET_BINS] = { 0 };
    for (size_t i = 0; i < count; i++) {
        low = fmin(low, values[i]);
        high = fmax(high, values[i]);
    }
    struct bins bins = bins_between(low, high, TARGET_BINS);
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            counts[bins_find(&bins, values[i])]++;
    dashboard_emit_bins(out, "buckets", &bins, counts);
}

static void emit_target(struct buffer *out, struct analysis *analysis, const struct column *target)
{
    size_t count = analysis->parameters.count;
    emit_column(out, target, analysis->height);
    emit_spread(out, target->values, analysis->height);
    qsort(analysis->ranking, count, sizeof *analysis->ranking, compare_ranked);
    emit_array(out, "hyper_parameters");
    for (size_t i = 0; i < count; i++) {
        const struct ranked *ranked = &analysis->ranking[i];
        emit_object(out, NULL);
        emit_string(out, "name", ranked->parameter->name);
        emit_double(out, "importance", ranked->importance.value);
        if (ranked->importance.fault)
            emit_int(out, "reason_code", ranked->importance.fault);
        emit_object_end(out);
    }
    emit_array_end(out);
    emit_object_end(out);
}

static void end_analysis(void *subject)
{
    struct analysis *analysis = subject;
    VECTOR_FREE(&analysis->columns);
    VECTOR_FREE(&analysis->parameters);
    VECTOR_FREE(&analysis->targets);
    map_free(&analysis->by_name);
    buffer_free(&analysis->name);
}

static enum outcome analyse(struct request *req, struct analysis *analysis)
{
    struct buffer *out = reply_json(req);
    if (analysis->phase == READING) {
        if (long_reply_each(req, &analysis->rows_read, analysis->height, read_row) == AGAIN)
            return AGAIN;
        if (analysis->is_too_large)
            return error_set(&req->error, &OVER_LIMIT, "the runs make a table of over %d values: filter them",
                             MAX_CELLS);
        begin_reply(req, analysis);
        analysis->phase = LISTING;
    }
    if (analysis->phase == LISTING) {
        if (long_reply_each(req, &analysis->parameters_written, analysis->parameters.count,
                            write_parameter) == AGAIN)
            return long_reply_again(req);
        long_reply_end(req);
        emit_array(out, "targets");
        analysis->phase = RANKING;
    }
    if (analysis->targets_written == analysis->targets.count)
        return long_reply_end(req);
    if (long_reply_each(req, &analysis->parameters_ranked, analysis->parameters.count, rank_parameter) ==
        DONE) {
        emit_target(out, analysis, analysis->targets.items[analysis->targets_written++]);
        analysis->parameters_ranked = 0;
    }
    return long_reply_again(req);
}

enum outcome optimizer_search_targets(struct request *req)
{
    enum outcome outcome = lineage_search_step(req);
    if (outcome != DONE)
        return outcome;
    struct lineage_search *search = req->state;
    if (!search->writer) {
        search->writer = ARENA_NEW(&req->arena, struct analysis);
        analysis_of(req)->height = search->selection->count;
        arena_defer(&req->arena, end_analysis, search->writer);
    }
    return analyse(req, search->writer);
}
