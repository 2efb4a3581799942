/* The table of runs, their tags and remarks, data pipelines, and the importance of parameters. */

#include "handlers/api/runs/notes.h"
#include "handlers/mindinsight/dashboard/dashboard.h"
#include "handlers/mindinsight/lineage/optimizer.h"
#include "handlers/mindinsight/lineage/search.h"

struct page {
    size_t at;
    json_t *types; /* of each metric and user value so far, by column */
};

/* Python's name for it. */
static const char *type_of(const json_t *value)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "dict", [JSON_ARRAY] = "list", [JSON_STRING] = "str", [JSON_INTEGER] = "int",
        [JSON_REAL] = "float",  [JSON_TRUE] = "bool",  [JSON_FALSE] = "bool", [JSON_NULL] = "NoneType",
    };
    return names[json_typeof(value)];
}

static bool is_number_type(const char *type)
{
    return strcmp(type, "int") == 0 || strcmp(type, "float") == 0;
}

static void note_types(json_t *types, const char *prefix, json_t *values)
{
    const char *key;
    json_t *value;
    json_object_foreach (values, key, value) {
        char *label = xformat("%s%s", prefix, key);
        const char *type = type_of(value), *known = json_string_value(json_object_get(types, label));
        if (known && strcmp(known, type) != 0)
            type = is_number_type(known) && is_number_type(type) ? "float" : "mixed";
        json_object_set_new(types, label, json_string(type));
        free(label);
    }
}

static void write_row(struct request *req, size_t index)
{
    const struct lineage_search *search = req->state;
    const struct lineage_match *match = lineage_search_match(search, index);
    const struct lineage_row *row = &match->row;
    struct page *page = search->writer;
    note_types(page->types, LINEAGE_METRIC_PREFIX, row->metrics);
    note_types(page->types, LINEAGE_USER_PREFIX, row->user);

    struct buffer *out = reply_json(req);
    const struct run *run = runs_find(req->context, match->id);
    struct note note = run ? runs_note_of(req->context, run) : (struct note){ 0 };
    emit_object(out, NULL);
    emit_span(out, "summary_dir", match->id);
    emit_object(out, "added_info");
    if (note.tag)
        field_emit(out, "tag", note.tag);
    if (note.remark)
        field_emit(out, "remark", note.remark);
    emit_object_end(out);
    if (search->wants_model) {
        emit_object(out, "model_lineage");
        for (size_t i = 0; i < LINEAGE_COLUMN_COUNT; i++)
            field_emit(out, LINEAGE_COLUMNS[i].name, json_object_get(row->columns, LINEAGE_COLUMNS[i].name));
        field_emit(out, "metric", row->metrics);
        field_emit(out, "user_defined", row->user);
        emit_object_end(out);
    }
    if (search->wants_dataset)
        field_emit(out, "dataset_graph", row->pipeline);
    emit_object_end(out);
}

static void emit_types(struct buffer *out, json_t *types)
{
    const char *label;
    json_t *type;
    emit_object(out, "customized");
    json_object_foreach (types, label, type) {
        emit_key(out, span_of(label));
        emit_object(out, NULL);
        emit_string(out, "label", label);
        emit_bool(out, "required", span_starts_with(span_of(label), SPAN(LINEAGE_METRIC_PREFIX)));
        field_emit(out, "type", type);
        emit_object_end(out);
    }
    emit_object_end(out);
}

static enum outcome search_rows(struct request *req)
{
    enum outcome outcome = lineage_search_step(req);
    if (outcome != DONE)
        return outcome;
    struct lineage_search *search = req->state;
    struct page *page = search->writer;
    if (!page) {
        page = search->writer = ARENA_NEW(&req->arena, struct page);
        page->types = field_keep(&req->arena, json_object());
        long_reply_begin(req, "object");
    }
    if (long_reply_each(req, &page->at, search->selection->count, write_row) == AGAIN)
        return long_reply_again(req);
    struct buffer *out = reply_json(req);
    emit_array_end(out);
    emit_uint(out, "count", search->selection->matches);
    emit_types(out, page->types);
    return reply_end(req);
}

/* An id that names no run must at least be one that MindInsight would take. */
static bool check_id(struct request *req, struct span id)
{
    struct span name = id;
    return runs_find(req->context, id) || (span_skip(&name, SPAN("./")) && !span_find(name, SPAN("/"))) ||
           error_set(&req->error, &BAD_VALUE, "'train_id' must be ./ or ./NAME");
}

static enum outcome edit_notes(struct request *req)
{
    struct runs *runs = req->context;
    struct span id;
    json_t *edit = query_required(req, "train_id", &id) ? request_object(req, &BAD_VALUE) : NULL;
    struct run *run =
        edit && check_id(req, id) && notes_check_edit(edit, &req->error) ? lookup_run(req, runs, id) : NULL;
    if (!run)
        return FAILED;
    struct lineage_row row;
    if (!lineage_row_build(&row, run))
        return error_set(&req->error, &BAD_VALUE, "the run '%s' has no lineage", run->id);
    lineage_row_free(&row);
    enum outcome outcome = notes_save_step(req, run, edit);
    if (outcome != DONE)
        return outcome;
    emit_raw(reply_json(req), NULL, SPAN("{\"status\":\"success\"}"));
    return DONE;
}

static enum outcome send_pipeline(struct request *req)
{
    struct span id;
    if (!query_required(req, "train_id", &id) || !check_id(req, id))
        return FAILED;
    struct run *run = lookup_run_if_any(req->context, id);
    struct lineage_row row = { 0 };
    struct buffer *out = reply_begin(req);
    if (run && lineage_row_build(&row, run) && json_object_size(row.pipeline)) {
        field_emit(out, "dataset_graph", row.pipeline);
        emit_string(out, "summary_dir", run->id);
    }
    emit_object_end(out);
    lineage_row_free(&row);
    return DONE;
}

static const struct route routes[] = {
    { HTTP_POST, "/lineagemgr/lineages", search_rows, "A search of the runs by their settings and metrics.",
      .takes_large_body = true },
    { HTTP_PUT, "/lineagemgr/lineages", edit_notes, "Saves a run's tag and remark." },
    { HTTP_GET, "/datasets/dataset_graph", send_pipeline, "A run's data pipeline." },
    { HTTP_POST, "/optimizer/targets/search", optimizer_search_targets,
      "Which settings matter to which metric.", .takes_large_body = true },
};

const struct route_table PEER_LINEAGE_ROUTES = { "/v1/mindinsight", ROUTES(routes) };
