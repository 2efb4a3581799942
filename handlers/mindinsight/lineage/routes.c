#include "handlers/mindinsight/lineage/routes.h"

#include "handlers/api/runs/writing.h"
#include "handlers/mindinsight/lineage/optimizer.h"
#include "handlers/mindinsight/lineage/search.h"

enum { MAX_TAG = 10, MAX_REMARK_CHARACTERS = 128 };

static const struct error_kind BAD_EDIT = { 400, "50542081" };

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
    const json_t *notes = notes_of(&((struct runs *)req->context)->notes, match->id.ptr);
    emit_object(out, NULL);
    emit_span(out, "summary_dir", match->id);
    emit_members(out, "added_info", notes);
    if (search->wants_model) {
        emit_object(out, "model_lineage");
        for (size_t i = 0; i < LINEAGE_COLUMN_COUNT; i++)
            emit_json(out, LINEAGE_COLUMNS[i].name, json_object_get(row->columns, LINEAGE_COLUMNS[i].name));
        emit_json(out, "metric", row->metrics);
        emit_json(out, "user_defined", row->user);
        emit_object_end(out);
    }
    if (search->wants_dataset)
        emit_json(out, "dataset_graph", row->pipeline);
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
        emit_json(out, "type", type);
        emit_object_end(out);
    }
    emit_object_end(out);
}

static void end_page(void *subject)
{
    json_decref(((struct page *)subject)->types);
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
        page->types = json_object();
        arena_defer(&req->arena, end_page, page);
        begin_list_reply(req, "object");
    }
    if (turn_through(req, &page->at, search->selection->count, write_row) == AGAIN)
        return write_on(req);
    struct buffer *out = reply_json(req);
    emit_array_end(out);
    emit_uint(out, "count", search->selection->matches);
    emit_types(out, page->types);
    emit_object_end(out);
    return DONE;
}

/* An id that names no run must at least be one that MindInsight would take. */
static bool check_id(struct request *req, struct span id)
{
    struct span name = id;
    return runs_find(req->context, id) || (span_skip(&name, SPAN("./")) && !span_find(name, SPAN("/"))) ||
           error_set(&req->error, &BAD_VALUE, "'train_id' must be ./ or ./NAME");
}

static size_t count_characters(struct span text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++)
        count += (text.ptr[i] & 0xc0) != 0x80;
    return count;
}

static bool check_edit(json_t *edit, struct error *err)
{
    const json_t *tag = json_object_get(edit, "tag"), *remark = json_object_get(edit, "remark");
    if (json_object_size(edit) != (size_t) !!tag + !!remark)
        return error_set(err, &BAD_EDIT, "only 'tag' and 'remark' can be set");
    if (tag && (!json_is_integer(tag) || json_integer_value(tag) < 0 || json_integer_value(tag) > MAX_TAG))
        return error_set(err, &BAD_EDIT, "'tag' must be an integer from 0 to %d", MAX_TAG);
    if (remark && (!json_is_string(remark) || count_characters(span_of_json(remark)) > MAX_REMARK_CHARACTERS))
        return error_set(err, &BAD_EDIT, "'remark' must be text of at most %d characters",
                         MAX_REMARK_CHARACTERS);
    return true;
}

static enum outcome edit_notes(struct request *req)
{
    struct runs *runs = req->context;
    struct span id;
    json_t *edit = query_required(req, "train_id", &id) ? body_object(req, &BAD_VALUE) : NULL;
    struct run *run =
        edit && check_id(req, id) && check_edit(edit, &req->error) ? need_run(req, runs, id) : NULL;
    if (!run)
        return FAILED;
    struct lineage_row row;
    if (!lineage_row_build(&row, run))
        return error_set(&req->error, &BAD_VALUE, "the run '%s' has no lineage", run->id);
    lineage_row_free(&row);
    if (!notes_edit(&runs->notes, run->id, edit, &req->error))
        return FAILED;
    runs_announce(runs, run);
    emit_raw(reply_json(req), NULL, SPAN("{\"status\":\"success\"}"));
    return DONE;
}

static enum outcome send_pipeline(struct request *req)
{
    struct span id;
    if (!query_required(req, "train_id", &id) || !check_id(req, id))
        return FAILED;
    struct run *run = find_run(req->context, id);
    struct lineage_row row = { 0 };
    struct buffer *out = reply_json(req);
    emit_object(out, NULL);
    if (run && lineage_row_build(&row, run) && json_object_size(row.pipeline)) {
        emit_json(out, "dataset_graph", row.pipeline);
        emit_string(out, "summary_dir", run->id);
    }
    emit_object_end(out);
    lineage_row_free(&row);
    return DONE;
}

static const struct route routes[] = {
    { HTTP_POST, "/lineagemgr/lineages", search_rows },
    { HTTP_PUT, "/lineagemgr/lineages", edit_notes },
    { HTTP_GET, "/datasets/dataset_graph", send_pipeline },
    { HTTP_POST, "/optimizer/targets/search", optimizer_search_targets },
};

static bool open_lineage(struct app *app, struct error *err)
{
    (void)err;
    static const struct route_table table = { "/v1/mindinsight", routes, COUNT_OF(routes) };
    http_add_routes(app->http, &table, app->runs);
    return true;
}

const struct part LINEAGE_PART = { open_lineage };
