#include "streams/debugger/catalogue.h"

#include <float.h>

#include "streams/debugger/errors.h"

/* clang-format off */
static const struct catalogue_parameter none[] = { { NULL } };

static const struct catalogue_parameter initialization[] = {
    { "zero_percentage_ge", PARAMETER_THRESHOLD, PERCENTAGE, true, 100 },
    { "max_gt" }, { "min_lt" }, { NULL },
};
static const struct catalogue_parameter too_large[] = {
    { "abs_mean_gt", PARAMETER_THRESHOLD, NOT_NEGATIVE },
    { "max_gt" }, { "min_gt" }, { "mean_gt" }, { NULL },
};
static const struct catalogue_parameter too_small[] = {
    { "abs_mean_lt", PARAMETER_THRESHOLD, NOT_NEGATIVE },
    { "max_lt" }, { "min_lt" }, { "mean_lt" }, { NULL },
};
static const struct catalogue_parameter all_zero[] = {
    { "zero_percentage_ge", PARAMETER_THRESHOLD, PERCENTAGE, true, 100 },
    { NULL },
};
static const struct catalogue_parameter change_too_large[] = {
    { "abs_mean_update_ratio_gt", PARAMETER_THRESHOLD, NOT_NEGATIVE, true, 0.1 },
    { "epsilon",                  PARAMETER_HIDDEN,    ANY_NUMBER,   true, 1e-9 },
    { NULL },
};
static const struct catalogue_parameter change_too_small[] = {
    { "abs_mean_update_ratio_lt", PARAMETER_THRESHOLD, NOT_NEGATIVE, true, 1e-4 },
    { "epsilon",                  PARAMETER_HIDDEN,    ANY_NUMBER,   true, 1e-9 },
    { NULL },
};
static const struct catalogue_parameter not_changed[] = {
    { "rtol",      PARAMETER_THRESHOLD, NOT_NEGATIVE, true, 1e-5 },
    { "atol",      PARAMETER_HIDDEN,    ANY_NUMBER,   true, 1e-8 },
    { "equal_nan", PARAMETER_HIDDEN,    ANY_NUMBER,   true, 0 },
    { NULL },
};
static const struct catalogue_parameter range[] = {
    { RANGE_START,           PARAMETER_RANGE_END },
    { RANGE_END,             PARAMETER_RANGE_END },
    { "range_percentage_lt", PARAMETER_RANGE_THRESHOLD, PERCENTAGE },
    { "range_percentage_gt", PARAMETER_RANGE_THRESHOLD, PERCENTAGE },
    { "max_min_lt",          PARAMETER_THRESHOLD,       ABOVE_ZERO },
    { "max_min_gt",          PARAMETER_THRESHOLD,       NOT_NEGATIVE },
    { NULL },
};

const struct catalogue_entry CATALOGUE[] = {
    { "activation_range",        "AR",  CATEGORY_ACTIVATION, CONDITION_RANGE,             range },
    { "gradient_exploding",      "GE",  CATEGORY_GRADIENT,   CONDITION_OVERFLOW,          none },
    { "gradient_too_large",      "GL",  CATEGORY_GRADIENT,   CONDITION_TOO_LARGE,         too_large },
    { "gradient_vanishing",      "GV",  CATEGORY_GRADIENT,   CONDITION_TOO_SMALL,         too_small },
    { "operator_overflow",       "OO",  CATEGORY_TENSOR,     CONDITION_OPERATOR_OVERFLOW, none },
    { "tensor_all_zero",         "TZ",  CATEGORY_TENSOR,     CONDITION_ALL_ZERO,          all_zero },
    { "tensor_overflow",         "TO",  CATEGORY_TENSOR,     CONDITION_OVERFLOW,          none },
    { "tensor_range",            "TR",  CATEGORY_TENSOR,     CONDITION_RANGE,             range },
    { "tensor_too_large",        "TL",  CATEGORY_TENSOR,     CONDITION_TOO_LARGE,         too_large },
    { "tensor_too_small",        "TS",  CATEGORY_TENSOR,     CONDITION_TOO_SMALL,         too_small },
    { "weight_change_too_large", "WCL", CATEGORY_WEIGHT,     CONDITION_CHANGE_TOO_LARGE,  change_too_large },
    { "weight_change_too_small", "WCS", CATEGORY_WEIGHT,     CONDITION_CHANGE_TOO_SMALL,  change_too_small },
    { "weight_initialization",   "WI",  CATEGORY_WEIGHT,     CONDITION_INITIALIZATION,    initialization },
    { "weight_not_changed",      "WNC", CATEGORY_WEIGHT,     CONDITION_NOT_CHANGED,       not_changed },
    { "weight_overflow",         "WO",  CATEGORY_WEIGHT,     CONDITION_OVERFLOW,          none },
    { "weight_too_large",        "WL",  CATEGORY_WEIGHT,     CONDITION_TOO_LARGE,         too_large },
    { "weight_too_small",        "WS",  CATEGORY_WEIGHT,     CONDITION_TOO_SMALL,         too_small },
};

/* Past these, tanh(8.8) and sigmoid(-16.2), a float32 activation has no gradient left. */
#define TANH_SATURATED 0.9999999545590812
#define SIGMOID_SATURATED 9.21359998566181e-08

const struct recommendation RECOMMENDATIONS[] = {
    { "recommend_weight_initialization_watchpoint", "weight_initialization",
      { { "zero_percentage_ge", 100 } }, true },
    { "recommend_weight_change_too_large_watchpoint", "weight_change_too_large",
      { { "abs_mean_update_ratio_gt", 1 } }, true },
    { "recommend_gradient_vanishing_watchpoint", "gradient_vanishing", { { "abs_mean_lt", 1e-9 } } },
    { "recommend_operator_overflow_watchpoint", "operator_overflow" },
    { "recommend_tensor_overflow_watchpoint", "tensor_overflow" },
    { "recommend_tensor_all_zero_watchpoint", "tensor_all_zero", { { "zero_percentage_ge", 100 } } },
    { "recommend_tanh_activation_range_watchpoint", "activation_range",
      { { "range_percentage_lt", 0.1 }, { RANGE_START, -TANH_SATURATED }, { RANGE_END, TANH_SATURATED } },
      true, { "tanh" } },
    { "recommend_sigmoid_activation_range_watchpoint", "activation_range",
      { { "range_percentage_lt", 0.1 }, { RANGE_START, SIGMOID_SATURATED }, { RANGE_END, 1 - SIGMOID_SATURATED } },
      true, { "sigmoid" } },
    { "recommend_relu_activation_range_watchpoint", "activation_range",
      { { "range_percentage_gt", 99.9 }, { RANGE_START, -1 }, { RANGE_END, 0 } },
      true, { "relu", "reluv2" } },
};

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

const size_t CATALOGUE_LENGTH = COUNT_OF(CATALOGUE);
const size_t RECOMMENDATION_COUNT = COUNT_OF(RECOMMENDATIONS);

const struct catalogue_entry *catalogue_find(struct span id)
{
    for (size_t i = 0; i < CATALOGUE_LENGTH; i++)
        if (span_is(id, CATALOGUE[i].id))
            return &CATALOGUE[i];
    return NULL;
}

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

bool spec_add_parameter(struct watch_spec *spec, struct span name, double value, struct error *err)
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

bool spec_check(const struct watch_spec *spec, struct error *err)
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

struct watch_spec recommendation_spec(const struct recommendation *recommendation)
{
    struct watch_spec spec = { .entry = catalogue_find(span_of(recommendation->condition)),
                               .recommendation = recommendation };
    struct error never;
    for (size_t i = 0; i < SPEC_MAX_PARAMETERS && recommendation->parameters[i].name; i++)
        spec_add_parameter(&spec, span_of(recommendation->parameters[i].name),
                           recommendation->parameters[i].value, &never);
    return spec;
}
