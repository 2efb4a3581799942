#include "streams/debugger/spec.h"

#include <float.h>
#include <math.h>

#include "base/emit.h"
#include "streams/debugger/errors.h"

/* clang-format off */
static const struct {
    double least, most;
    const char *words;
} domains[] = {
    [ANY_NUMBER]   = { -DBL_MAX,     DBL_MAX, "a finite number" },
    [PERCENTAGE]   = { 0,            100,     "from 0 to 100" },
    [NOT_NEGATIVE] = { 0,            DBL_MAX, "0 or more" },
    [ABOVE_ZERO]   = { DBL_TRUE_MIN, DBL_MAX, "above 0" },
};
/* clang-format on */

static const struct spec_parameter *find_given(const struct watch_spec *spec, struct span name)
{
    for (size_t i = 0; i < spec->count; i++)
        if (span_is(name, spec->parameters[i].row->name))
            return &spec->parameters[i];
    return NULL;
}

static const struct catalogue_parameter *given_threshold(const struct watch_spec *spec)
{
    for (size_t i = 0; i < spec->count; i++)
        if (spec->parameters[i].row->role != PARAMETER_RANGE_END)
            return spec->parameters[i].row;
    return NULL;
}

static bool add_parameter(struct watch_spec *spec, struct span name, double value, struct error *err)
{
    const struct catalogue_parameter *row = spec->entry->parameters;
    while (row->name && !span_is(name, row->name))
        row++;
    if (!row->name || row->role == PARAMETER_HIDDEN)
        return error_set(err, &DEBUGGER_BAD_VALUE, "%s has no parameter '%.*s'", spec->entry->id,
                         SPAN_ARGS(name));
    if (!(value >= domains[row->domain].least && value <= domains[row->domain].most))
        return error_set(err, &DEBUGGER_BAD_VALUE, "%s must be %s", row->name, domains[row->domain].words);
    if (find_given(spec, name))
        return error_set(err, &DEBUGGER_BAD_VALUE, "%s is given twice", row->name);
    if (row->role != PARAMETER_RANGE_END && given_threshold(spec))
        return error_set(err, &DEBUGGER_BAD_VALUE, "a watchpoint takes one threshold, not both %s and %s",
                         given_threshold(spec)->name, row->name);
    spec->parameters[spec->count++] = (struct spec_parameter){ row, value };
    return true;
}

static bool check_range(const struct watch_spec *spec, struct error *err)
{
    const struct catalogue_parameter *threshold = given_threshold(spec);
    const struct spec_parameter *start = find_given(spec, SPAN(RANGE_START)),
                                *end = find_given(spec, SPAN(RANGE_END));
    if (!threshold || threshold->role != PARAMETER_RANGE_THRESHOLD)
        return (!start && !end) ||
               error_set(err, &DEBUGGER_BAD_VALUE, "a range goes only with a range_percentage");
    if (!start || !end)
        return error_set(err, &DEBUGGER_BAD_VALUE, "%s needs " RANGE_START " and " RANGE_END,
                         threshold->name);
    return start->value <= end->value ||
           error_set(err, &DEBUGGER_BAD_VALUE, "the range starts above its end");
}

bool spec_value(const struct watch_spec *spec, const struct catalogue_parameter *row, double *value)
{
    const struct spec_parameter *given = find_given(spec, span_of(row->name));
    *value = given ? given->value : row->default_value;
    return given || row->role == PARAMETER_HIDDEN;
}

const struct catalogue_parameter *spec_threshold(const struct watch_spec *spec)
{
    return spec->entry->kind == CONDITION_NOT_CHANGED ? NULL : given_threshold(spec);
}

struct condition spec_condition(const struct watch_spec *spec)
{
    struct condition condition = { .kind = spec->entry->kind };
    double value;
    for (const struct catalogue_parameter *row = spec->entry->parameters; row->name; row++)
        if (spec_value(spec, row, &value))
            condition_add(&condition, span_of(row->name), value);
    return condition;
}

struct watch_spec *spec_pin(struct watch_spec *spec)
{
    spec->references++;
    return spec;
}

void spec_release(struct watch_spec *spec)
{
    if (spec && !--spec->references)
        free(spec);
}

struct watch_spec spec_recommended(const struct recommendation *recommendation)
{
    struct watch_spec spec = { .entry = catalogue_find(span_of(recommendation->condition)),
                               .recommendation = recommendation };
    struct error never;
    for (size_t i = 0; i < SPEC_MAX_PARAMETERS && recommendation->parameters[i].name; i++)
        add_parameter(&spec, span_of(recommendation->parameters[i].name), recommendation->parameters[i].value,
                      &never);
    return spec;
}

static bool read_parameter(const json_t *parameter, struct watch_spec *spec, struct error *err)
{
    const json_t *name = json_object_get(parameter, "name"), *value = json_object_get(parameter, "value");
    if (!json_is_object(parameter))
        return error_set(err, &DEBUGGER_WRONG_TYPE, "each of 'params' must be an object");
    if (json_object_size(parameter) != 2 || !json_is_string(name) || !json_is_number(value))
        return error_set(err, &DEBUGGER_BAD_VALUE,
                         "each of 'params' must have just a 'name' and a number as its 'value'");
    return add_parameter(spec, field_span(name), json_number_value(value), err);
}

bool spec_read(const json_t *condition, struct watch_spec *spec, struct error *err)
{
    if (!json_is_object(condition))
        return error_set(err, &DEBUGGER_WRONG_TYPE, "'condition' must be an object");
    struct span id = field_span(json_object_get(condition, "id"));
    *spec = (struct watch_spec){ .entry = catalogue_find(id) };
    if (!spec->entry)
        return error_set(err, &DEBUGGER_BAD_VALUE, "there is no condition '%.*s'", SPAN_ARGS(id));
    json_t *parameters = NULL;
    if (!field_array((struct fields){ (json_t *)condition, &DEBUGGER_WRONG_TYPE, err }, "params",
                     &parameters))
        return false;
    for (size_t i = 0; i < json_array_size(parameters); i++)
        if (!read_parameter(json_array_get(parameters, i), spec, err))
            return false;
    return check_range(spec, err);
}

/* A threshold that was typed as 100 is shown as 100. */
void spec_emit_threshold(struct buffer *out, const char *key, double value)
{
    if (fabs(value) < 1e15 && value == floor(value))
        emit_int(out, key, (int64_t)value);
    else
        emit_double(out, key, value);
}

void spec_emit_members(struct buffer *out, const struct watch_spec *spec, bool is_hit, const double *actual)
{
    emit_int(out, "id", spec->id);
    if (spec->recommendation)
        emit_string(out, "name", spec->recommendation->name);
    emit_object(out, "watch_condition");
    emit_string(out, "id", spec->entry->id);
    emit_string(out, "abbr", spec->entry->abbreviation);
    emit_array(out, "params");
    for (const struct spec_parameter *each = spec->parameters; each < spec->parameters + spec->count;
         each++) {
        emit_object(out, NULL);
        emit_string(out, "name", each->row->name);
        spec_emit_threshold(out, "value", each->value);
        if (actual && each->row == spec_threshold(spec))
            emit_double(out, "actual_value", *actual);
        else if (is_hit)
            emit_null(out, "actual_value");
        emit_object_end(out);
    }
    emit_array_end(out);
    emit_object_end(out);
}
