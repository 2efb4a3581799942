#include "handlers/mindinsight/profiler/criteria.h"

enum { MAX_PAGE_ROWS = 100, MAX_PAGE = 1000000, DEFAULT_PAGE_ROWS = 10 };

bool criteria_is_list_of(const json_t *list, json_type type)
{
    size_t index;
    const json_t *item;
    json_array_foreach (list, index, item)
        if (json_typeof(item) != type)
            return false;
    return json_is_array(list);
}

static bool read_condition(struct profile_request *self, const char *name, const struct error_kind *if_bad,
                           json_t **condition)
{
    *condition = json_object_get(self->body, name);
    return !*condition || json_is_object(*condition) ||
           profile_request_fail(self, if_bad, "'%s' must be an object", name);
}

static bool read_count(struct profile_request *self, const json_t *page, const char *name, json_int_t least,
                       json_int_t most, size_t *count)
{
    const json_t *member = json_object_get(page, name);
    if (!member)
        return true;
    *count = (size_t)json_integer_value(member);
    return (json_is_integer(member) && json_integer_value(member) >= least &&
            json_integer_value(member) <= most) ||
           profile_request_fail(self, &PROFILE_BAD_PAGE, "'%s' must be an integer from %lld to %lld", name,
                                least, most);
}

static bool read_page(struct profile_request *self, struct criteria *criteria)
{
    struct table_query *query = &criteria->query;
    bool is_bounded = criteria->style != OF_CLUSTER;
    size_t rows = DEFAULT_PAGE_ROWS, number = 0;
    json_t *page;
    if (!read_condition(self, "group_condition", &PROFILE_BAD_PAGE, &page) ||
        !read_count(self, page, "limit", 1, is_bounded ? MAX_PAGE_ROWS : INT64_MAX, &rows) ||
        !read_count(self, page, "offset", 0, is_bounded ? MAX_PAGE : INT64_MAX, &number))
        return false;
    if (json_object_get(page, "limit") || json_object_get(page, "offset"))
        query->limit = rows;
    if (__builtin_mul_overflow(rows, number, &query->skip))
        query->skip = SIZE_MAX;
    return true;
}

static bool read_order(struct profile_request *self, struct criteria *criteria)
{
    json_t *order;
    if (!read_condition(self, "sort_condition", &PROFILE_BAD_SORT, &order))
        return false;
    const json_t *name = json_object_get(order, "name"), *type = json_object_get(order, "type");
    size_t column = parsed_file_column(criteria->columns, criteria->width, field_span(name));
    if (name && (column == criteria->width || criteria->columns[column].is_unsortable))
        return profile_request_fail(self,
                                    criteria->style == OF_CLUSTER ? &PROFILE_NO_COLUMN : &PROFILE_BAD_SORT,
                                    "this table cannot be sorted by '%.*s'", SPAN_ARGS(field_span(name)));
    bool descends = !type || span_is(field_span(type), "descending");
    bool ascends = json_is_null(type) || (json_is_string(type) && !json_string_length(type)) ||
                   span_is(field_span(type), "ascending");
    if (name)
        criteria->query.order = descends ? TABLE_DESCENDING : TABLE_ASCENDING;
    criteria->query.sort_column = column;
    return descends || ascends ||
           profile_request_fail(self, &PROFILE_BAD_SORT, "a sort's type must be ascending or descending");
}

#define OPERATOR_NAMES "in|not_in|partial_match_str_in"
static const enum table_operator operators[] = { TABLE_IN, TABLE_NOT_IN, TABLE_CONTAINS };

static bool has_lists_of(json_t *test, json_type type)
{
    const char *name;
    json_t *operands;
    json_object_foreach (test, name, operands)
        if (span_choice(span_of(name), OPERATOR_NAMES "|display_op_type|step") < 0 ||
            !criteria_is_list_of(operands, type))
            return false;
    return json_is_object(test);
}

static bool is_well_formed(enum criteria_style style, struct span key, json_t *value)
{
    if (span_is(key, "op_type") || (style == OF_OPERATORS && span_is(key, "op_name")))
        return has_lists_of(value, JSON_STRING);
    if (style == OF_PIPELINE && span_is(key, "op_id"))
        return has_lists_of(value, JSON_INTEGER);
    return style == OF_OPERATORS || (span_is(key, "is_display_op_detail") && json_is_boolean(value));
}

static bool add_tests(struct profile_request *self, struct criteria *criteria, size_t column, json_t *test)
{
    struct table_query *query = &criteria->query;
    const char *name;
    json_t *operands;
    bool is_hopeless = false;
    json_object_foreach (test, name, operands) {
        int known = span_choice(span_of(name), OPERATOR_NAMES);
        is_hopeless |= known < 0;
        if (known < 0)
            continue;
        bool takes_text = operators[known] == TABLE_CONTAINS;
        if (takes_text ? !criteria_is_list_of(operands, JSON_STRING) : !json_is_array(operands))
            return profile_request_fail(self, &PROFILE_BAD_FILTER, "'%s' takes a list%s", name,
                                        takes_text ? " of strings" : "");
        query->tests[query->test_count++] =
            cell_test_from_jansson(self->turn->arena, column, operators[known], operands, true);
    }
    if (is_hopeless) /* no row passes an unknown operator */
        query->tests[query->test_count++] = (struct table_test){ column, TABLE_IN };
    return true;
}

static bool read_filter(struct profile_request *self, struct criteria *criteria)
{
    if (!read_condition(self, "filter_condition", &PROFILE_BAD_FILTER, &criteria->filter))
        return false;
    if (criteria->style == OF_CLUSTER)
        return true;
    criteria->query.tests = arena_alloc(self->turn->arena, criteria->width * (COUNT_OF(operators) + 1),
                                        sizeof(struct table_test));
    const char *key;
    json_t *value;
    json_object_foreach (criteria->filter, key, value) {
        size_t column = parsed_file_column(criteria->columns, criteria->width, span_of(key));
        if (!is_well_formed(criteria->style, span_of(key), value))
            return profile_request_fail(self, &PROFILE_BAD_FILTER,
                                        "the filter's '%s' is not one that this table takes", key);
        if (column < criteria->width && !add_tests(self, criteria, column, value))
            return false;
    }
    return true;
}

const struct criteria *criteria_read(struct profile_request *self, const struct column *columns, size_t width,
                                     enum criteria_style style)
{
    struct criteria *criteria = TURN_STATE(self->turn, struct criteria);
    if (criteria->columns)
        return criteria;
    *criteria = (struct criteria){ columns, width, style };
    return read_page(self, criteria) && read_order(self, criteria) && read_filter(self, criteria) ? criteria
                                                                                                  : NULL;
}

static bool is_shown(const struct criteria *criteria, size_t index)
{
    const struct column *column = &criteria->columns[index];
    const json_t *choice = column->shown_by ? json_object_get(criteria->filter, column->shown_by) : NULL;
    return json_is_boolean(choice) ? json_is_true(choice) : !column->is_hidden;
}

bool criteria_emit_table(struct turn *turn, const struct criteria *criteria, const struct sheet *sheet)
{
    struct buffer *out = turn->out;
    const struct table_selection *selection = sheet_select(turn, sheet, criteria->query);
    if (!selection)
        return false;
    emit_array(out, "col_name");
    for (size_t k = 0; k < criteria->width; k++)
        if (is_shown(criteria, k))
            emit_string(out, NULL, criteria->columns[k].name);
    emit_array_end(out);
    emit_array(out, "object");
    TURN_FOR (turn, i, selection->count, return false) {
        emit_array(out, NULL);
        for (size_t k = 0; k < criteria->width; k++)
            if (is_shown(criteria, k))
                cell_emit(out, NULL, sheet_selected_row(selection, i)[k]);
        emit_array_end(out);
    }
    emit_array_end(out);
    emit_uint(out, "size", selection->matches);
    return true;
}
