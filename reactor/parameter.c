#include "reactor/parameter.h"

#include <inttypes.h>

#include "reactor/route.h"

const char REQUIRED[] = "required", REPEATED[] = "repeated";

struct parameter_value {
    const struct parameter *row;
    bool is_given;
    struct span text;
    int64_t integer;
    double number;
    struct parameter_value *next;
};

static const struct {
    const char *words;
    unsigned json_types;
} types[] = {
    [TAKES_TEXT] = { "a string", 1u << JSON_STRING },
    [TAKES_CHOICE] = { "a string", 1u << JSON_STRING },
    [TAKES_INTEGER] = { "an integer", 1u << JSON_INTEGER },
    [TAKES_NUMBER] = { "a number", 1u << JSON_INTEGER | 1u << JSON_REAL },
    [TAKES_BOOL] = { "true or false", 1u << JSON_TRUE | 1u << JSON_FALSE },
    [TAKES_LIST] = { "a list", 1u << JSON_ARRAY },
    [TAKES_OBJECT] = { "an object", 1u << JSON_OBJECT },
};

/* A body's value is spelled as it would be in a query, so that one parser serves both. */
static bool find_text(struct request *req, const struct parameter *row, struct span *text)
{
    if (!parameter_is_in_body(req->method)) {
        *text = request_query(req, row->name);
        return true;
    }
    const json_t *member = json_object_get(req->parsed_body, row->name);
    if (!member || json_is_null(member))
        return true;
    if (!(types[row->type].json_types >> json_typeof(member) & 1))
        return error_set(&req->error, &WRONG_TYPE, "'%s' must be %s", row->name, types[row->type].words);
    *text = json_is_string(member) ? field_span(member)
            : json_is_integer(member)
                ? arena_format(&req->arena, "%" JSON_INTEGER_FORMAT, json_integer_value(member))
            : json_is_real(member) ? arena_format(&req->arena, "%.17g", json_real_value(member))
                                   : span_of(json_is_false(member) ? "false" : "true");
    return true;
}

static bool parse(struct parameter_value *value, struct error *err)
{
    const struct parameter *row = value->row;
    struct span text = span_trim(value->text);
    bool is_parsed = true;
    if (row->type == TAKES_CHOICE) {
        if ((value->integer = span_choice(text, row->fallback)) < 0)
            return error_set(err, &BAD_VALUE, "'%s' must be %s, not '%.*s'", row->name, row->fallback,
                             SPAN_ARGS(text));
    } else if (row->type == TAKES_BOOL) {
        bool flag;
        is_parsed = span_to_bool(text, &flag);
        value->integer = flag;
    } else if (row->type == TAKES_NUMBER) {
        is_parsed = span_to_double(text, &value->number);
    } else if (row->type == TAKES_INTEGER) {
        int64_t most = row->most ? row->most : INT64_MAX;
        is_parsed = span_to_int(text, &value->integer);
        if (is_parsed && (value->integer < row->least || value->integer > most))
            return error_set(err, &BAD_VALUE, "'%s' must be from %" PRId64 " to %" PRId64, row->name,
                             row->least, most);
    }
    return is_parsed || error_set(err, &WRONG_TYPE, "'%s' must be %s, not '%.*s'", row->name,
                                  types[row->type].words, SPAN_ARGS(text));
}

/* The first value counts, but a bad one after it is still refused. */
static bool check_repeats(struct request *req, const struct parameter *row)
{
    for (size_t i = 0; !parameter_is_in_body(req->method) && i < req->query.count; i++) {
        struct parameter_value repeat = { row, .text = req->query.items[i].value };
        if (repeat.text.len && span_is(req->query.items[i].name, row->name) && !parse(&repeat, &req->error))
            return false;
    }
    return true;
}

static bool check(struct request *req, const struct parameter *row)
{
    struct parameter_value *value = ARENA_NEW(&req->arena, struct parameter_value);
    *value = (struct parameter_value){ row, .next = req->parameters };
    req->parameters = value;
    if (!find_text(req, row, &value->text))
        return false;
    value->is_given = value->text.len ||
                      (value->text.ptr && (row->type == TAKES_TEXT || parameter_is_in_body(req->method)));
    if (!value->is_given && row->fallback == REQUIRED)
        return error_set(&req->error, &MISSING_PARAMETER, "the parameter '%s' is missing", row->name);
    if (value->is_given)
        return parse(value, &req->error);
    bool has_default = row->fallback && row->fallback != REPEATED && row->type != TAKES_CHOICE;
    value->text = span_of(has_default ? row->fallback : "");
    return !has_default || parse(value, &req->error);
}

static const struct parameter_value *find(const struct request *req, const char *name)
{
    const struct parameter_value *value = req->parameters;
    while (value && strcmp(value->row->name, name) != 0)
        value = value->next;
    return value;
}

bool parameter_check_all(struct request *req)
{
    const struct parameter *lists[] = { req->table->parameters, req->route->parameters };
    json_t *body = NULL, *member;
    if (req->table->subject && parameter_is_in_body(req->method) && !(body = request_object(req, &BAD_VALUE)))
        return false;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const struct parameter *row = lists[i]; row && row->name; row++)
            if (!check(req, row) || !check_repeats(req, row))
                return false;
    const char *name;
    json_object_foreach (body, name, member)
        if (!find(req, name))
            return error_set(&req->error, &BAD_VALUE, "this route takes no '%s'", name);
    return true;
}

static const struct parameter_value *value_of(const struct request *req, const char *name)
{
    const struct parameter_value *value = find(req, name);
    assert(value && "a handler reads only what its row declares");
    return value;
}

struct span parameter_text(const struct request *req, const char *name)
{
    return value_of(req, name)->text;
}

int64_t parameter_int(const struct request *req, const char *name)
{
    return value_of(req, name)->integer;
}

double parameter_number(const struct request *req, const char *name)
{
    return value_of(req, name)->number;
}

bool parameter_bool(const struct request *req, const char *name)
{
    return value_of(req, name)->integer;
}

bool parameter_is_given(const struct request *req, const char *name)
{
    return value_of(req, name)->is_given;
}
