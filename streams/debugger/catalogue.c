#include "streams/debugger/catalogue.h"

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
static const struct catalogue_parameter unmasked[] = {
    { SKIPS_MASKS, PARAMETER_HIDDEN, ANY_NUMBER, true, 1 },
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
    { "tensor_overflow_unmasked", "TU", CATEGORY_TENSOR,     CONDITION_OVERFLOW,          unmasked, true },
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
    { FOR_MINDSPORE, "recommend_weight_initialization_watchpoint", "weight_initialization",
      { { "zero_percentage_ge", 100 } }, true },
    { FOR_MINDSPORE, "recommend_weight_change_too_large_watchpoint", "weight_change_too_large",
      { { "abs_mean_update_ratio_gt", 1 } }, true },
    { FOR_MINDSPORE, "recommend_gradient_vanishing_watchpoint", "gradient_vanishing", { { "abs_mean_lt", 1e-9 } } },
    { FOR_MINDSPORE, "recommend_operator_overflow_watchpoint", "operator_overflow" },
    { FOR_MINDSPORE, "recommend_tensor_overflow_watchpoint", "tensor_overflow" },
    { FOR_OUR_LIBRARY, "recommend_tensor_overflow_unmasked_watchpoint", "tensor_overflow_unmasked" },
    { FOR_MINDSPORE, "recommend_tensor_all_zero_watchpoint", "tensor_all_zero", { { "zero_percentage_ge", 100 } } },
    { FOR_ALL_JOBS, "recommend_tanh_activation_range_watchpoint", "activation_range",
      { { "range_percentage_lt", 0.1 }, { RANGE_START, -TANH_SATURATED }, { RANGE_END, TANH_SATURATED } },
      true, { "tanh" } },
    { FOR_ALL_JOBS, "recommend_sigmoid_activation_range_watchpoint", "activation_range",
      { { "range_percentage_lt", 0.1 }, { RANGE_START, SIGMOID_SATURATED }, { RANGE_END, 1 - SIGMOID_SATURATED } },
      true, { "sigmoid" } },
    { FOR_ALL_JOBS, "recommend_relu_activation_range_watchpoint", "activation_range",
      { { "range_percentage_gt", 99.9 }, { RANGE_START, -1 }, { RANGE_END, 0 } },
      true, { "relu", "reluv2" } },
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
