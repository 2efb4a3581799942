#include "streams/tensor/condition.h"

#include "base/memory.h"

static const struct parameter_row PARAMETERS[] = {
    { "max_gt", MEASURE_MAX, HOLDS_ABOVE },
    { "max_lt", MEASURE_MAX, HOLDS_BELOW },
    { "min_gt", MEASURE_MIN, HOLDS_ABOVE },
    { "min_lt", MEASURE_MIN, HOLDS_BELOW },
    { "max_min_gt", MEASURE_MAX_MIN, HOLDS_ABOVE },
    { "max_min_lt", MEASURE_MAX_MIN, HOLDS_BELOW },
    { "mean_gt", MEASURE_MEAN, HOLDS_ABOVE },
    { "mean_lt", MEASURE_MEAN, HOLDS_BELOW },
    { "abs_mean_gt", MEASURE_ABS_MEAN, HOLDS_ABOVE },
    { "abs_mean_lt", MEASURE_ABS_MEAN, HOLDS_BELOW },
    { "zero_percentage_ge", MEASURE_ZERO_PERCENTAGE, HOLDS_FROM },
    { "range_percentage_gt", MEASURE_RANGE_PERCENTAGE, HOLDS_ABOVE },
    { "range_percentage_lt", MEASURE_RANGE_PERCENTAGE, HOLDS_BELOW },
    { "abs_mean_update_ratio_gt", MEASURE_UPDATE_RATIO, HOLDS_ABOVE },
    { "abs_mean_update_ratio_lt", MEASURE_UPDATE_RATIO, HOLDS_BELOW },
    { "range_start_inclusive" },
    { "range_end_inclusive" },
    { "rtol" },
    { "atol" },
    { "epsilon" },
    { "equal_nan" },
    { SKIPS_MASKS },
};

bool condition_add(struct condition *condition, struct span name, double value)
{
    for (const struct parameter_row *row = PARAMETERS; row < PARAMETERS + COUNT_OF(PARAMETERS); row++) {
        if (span_is(name, row->name) && condition->count < CONDITION_MAX_PARAMETERS) {
            condition->parameters[condition->count++] = (struct condition_parameter){ row, value };
            return true;
        }
    }
    return false;
}

double condition_setting(const struct condition *condition, const char *name, double fallback)
{
    for (size_t i = 0; i < condition->count; i++)
        if (strcmp(condition->parameters[i].row->name, name) == 0)
            return condition->parameters[i].value;
    return fallback;
}
