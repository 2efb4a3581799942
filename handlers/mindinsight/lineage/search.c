#include "handlers/mindinsight/lineage/search.h"

#include "handlers/api/cells.h"
#include "handlers/mindinsight/dashboard/dashboard.h"

enum { MAX_LIMIT = 100, DEFAULT_LIMIT = 10, MAX_OFFSET = 100000, MAX_FILTERS = 1000 };

#define ID_COLUMN "summary_dir"
#define TAG_COLUMN "tag"
#define NOT_FILTERS "sorted_name|sorted_type|limit|offset|lineage_type"

static const struct error_kind BAD_QUERY = { 400, "50542218" };

static const struct operator_row {
    const char *name;
    enum table_operator op;
    bool takes_list, orders;
} operators[] = {
    { "eq", TABLE_IN },
    { "in", TABLE_IN, .takes_list = true },
    { "not_in", TABLE_NOT_IN, .takes_list = true },
    { "lt", TABLE_LESS, .orders = true },
    { "le", TABLE_AT_MOST, .orders = true },
    { "gt", TABLE_GREATER, .orders = true },
    { "ge", TABLE_AT_LEAST, .orders = true },
};

static bool find_class(const char *name, enum column_class *class, struct error *err)
{
    *class = COLUMN_TEXT;
    return strcmp(name, ID_COLUMN) == 0 || lineage_row_column_class(name, class) ||
           error_set(err, &BAD_QUERY, "there is no column '%s'", name);
}

/* What the operand should have been, or NULL if it fits. */
static const char *misfit(const struct operator_row *row, enum column_class class, const json_t *operand)
{
    if (row->takes_list)
        return json_is_array(operand) ? NULL : "a list";
    if (class == COLUMN_TEXT)
        return json_is_string(operand) ? NULL : "a string";
    if (class == COLUMN_INTEGER)
        return json_is_integer(operand) && json_integer_value(operand) >= 0 ? NULL
                                                                            : "an integer of 0 or more";
    return class == COLUMN_ANY || json_is_number(operand) ? NULL : "a number";
}

static bool read_filter(struct request *req, struct lineage_search *search, const char *name, json_t *filter)
{
    enum column_class class;
    if (!find_class(name, &class, &req->error))
        return false;
    if (!json_is_object(filter))
        return error_set(&req->error, &BAD_QUERY, "the filter on '%s' must be an object of operators", name);
    size_t column = VECTOR_PUSH(&search->columns, name);
    const char *word;
    json_t *operand;
    json_object_foreach (filter, word, operand) {
        const struct operator_row *row = operators;
        while (row < operators + COUNT_OF(operators) && strcmp(word, row->name) != 0)
            row++;
        if (row == operators + COUNT_OF(operators) || (row->orders && class == COLUMN_TEXT))
            return error_set(&req->error, &BAD_QUERY, "'%s' has no operator '%s'", name, word);
        const char *wanted = misfit(row, class, operand);
        if (wanted)
            return error_set(&req->error, &BAD_QUERY, "'%s' of '%s' takes %s", word, name, wanted);
        VECTOR_PUSH(&search->tests,
                    cell_test_from_jansson(&req->arena, column, row->op, operand, row->takes_list));
    }
    return true;
}

static bool read_order(struct lineage_search *search, struct fields body)
{
    struct span name = { 0 }, direction = SPAN("ascending");
    enum column_class class;
    if (!field_string(body, "sorted_name", &name) || !field_string(body, "sorted_type", &direction))
        return false;
    if (!name.ptr)
        return !json_object_get(body.json, "sorted_type") ||
               error_set(body.err, &BAD_QUERY, "'sorted_type' needs a 'sorted_name'");
    if (!span_is(name, TAG_COLUMN) && !find_class(name.ptr, &class, body.err))
        return false;
    search->query.sort_column = VECTOR_PUSH(&search->columns, name.ptr);
    search->query.order = span_is(direction, "descending") ? TABLE_DESCENDING : TABLE_ASCENDING;
    return search->query.order == TABLE_DESCENDING || span_is(direction, "ascending") ||
           error_set(body.err, &BAD_QUERY, "'sorted_type' must be ascending or descending");
}

static bool read_page(struct table_query *query, struct fields body)
{
    int64_t limit = DEFAULT_LIMIT, page = 0;
    if (!field_int(body, "limit", &limit) || !field_int(body, "offset", &page))
        return false;
    if (limit < 1 || limit > MAX_LIMIT || page < 0 || page > MAX_OFFSET)
        return error_set(body.err, &BAD_QUERY, "'limit' must be from 1 to %d, and 'offset' from 0 to %d",
                         MAX_LIMIT, MAX_OFFSET);
    if (json_object_get(body.json, "limit") || json_object_get(body.json, "offset")) {
        query->limit = (size_t)limit;
        query->skip = (size_t)(page * limit);
    }
    return true;
}

static bool add_type(struct lineage_search *search, const json_t *type)
{
    bool is_model = span_is(field_span(type), "model"), is_dataset = span_is(field_span(type), "dataset");
    search->wants_model |= is_model;
    search->wants_dataset |= is_dataset;
    return is_model || is_dataset;
}

static bool read_types(struct lineage_search *search, struct fields body)
{
    struct fields types;
    if (!field_object(body, "lineage_type", &types))
        return false;
    const json_t *one = json_object_get(types.json, "eq"), *several = json_object_get(types.json, "in");
    bool ok = json_object_size(types.json) == (size_t)(one || json_is_array(several));
    ok = ok && (!one || add_type(search, one));
    for (size_t i = 0; ok && i < json_array_size(several); i++)
        ok = add_type(search, json_array_get(several, i));
    if (!search->wants_model && !search->wants_dataset)
        search->wants_model = search->wants_dataset = true;
    return ok || error_set(body.err, &BAD_QUERY, "'lineage_type' takes 'eq' or 'in', with model or dataset");
}

static bool read_query(struct request *req, struct lineage_search *search)
{
    struct fields body = { request_json(req, &BAD_VALUE), &BAD_QUERY, &req->error };
    if (!body.json)
        return false;
    if (!json_is_object(body.json) || json_object_size(body.json) > MAX_FILTERS)
        return error_set(body.err, &BAD_QUERY, "the body must be a JSON object of at most %d keys",
                         MAX_FILTERS);
    const char *key;
    json_t *filter;
    json_object_foreach (body.json, key, filter)
        if (span_choice(span_of(key), NOT_FILTERS) < 0 && !read_filter(req, search, key, filter))
            return false;
    search->query.tests = search->tests.items;
    search->query.test_count = search->tests.count;
    return read_order(search, body) && read_page(&search->query, body) && read_types(search, body);
}

static struct cell cell_in(struct request *req, const struct lineage_match *match, const char *column)
{
    struct runs *runs = req->context;
    if (strcmp(column, ID_COLUMN) == 0)
        return cell_of_text(match->id);
    if (strcmp(column, TAG_COLUMN) != 0)
        return cell_from_jansson(&req->arena, lineage_row_get(&match->row, column));
    const struct run *run = runs_find(runs, match->id);
    const json_t *tag = run ? runs_note_of(runs, run).tag : NULL;
    return json_is_integer(tag) ? cell_of_int(json_integer_value(tag)) : (struct cell){ 0 };
}

static void add_row(struct request *req, size_t index)
{
    struct lineage_search *search = req->state;
    struct lineage_match match = { search->ids.items[index] };
    struct run *run = runs_find(req->context, match.id);
    if (!run || !lineage_row_build(&match.row, run))
        return;
    lineage_row_mark(&match.row, req->context);
    VECTOR_PUSH(&search->rows, match);
    struct cell *cells = table_add_row(&search->table);
    for (size_t i = 0; i < search->columns.count; i++)
        cells[i] = cell_in(req, &match, search->columns.items[i]);
}

static void end_search(void *subject)
{
    struct lineage_search *search = subject;
    VECTOR_FOREACH (match, &search->rows)
        lineage_row_free(&match->row);
    VECTOR_FREE(&search->rows);
    VECTOR_FREE(&search->columns);
    VECTOR_FREE(&search->tests);
    table_free(&search->table);
}

enum outcome lineage_search_step(struct request *req)
{
    struct lineage_search *search = req->state;
    if (!search) {
        search = req->state = ARENA_NEW(&req->arena, struct lineage_search);
        arena_defer(&req->arena, end_search, search);
        if (!read_query(req, search))
            return FAILED;
        search->ids = dashboard_newest_runs(&req->arena, req->context, dashboard_date_of);
        search->table.width = MAX(search->columns.count, 1);
    }
    if (search->writer)
        return DONE;
    if (long_reply_each(req, &search->next_id, search->ids.count, add_row) == AGAIN)
        return AGAIN;
    if (!search->selection)
        search->selection = table_select(&req->arena, &search->table, search->query);
    return table_select_step(search->selection);
}
