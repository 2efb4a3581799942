#include "streams/tensor/check.h"

#include <math.h>

#include "base/vector.h"
#include "streams/tensor/kernels.h"

/* A condition, and what has been gathered for it alone. */
struct checked {
    struct condition condition;
    bool wants_range;
    double low, high;
    uint64_t within;
    struct tolerance tolerance;
    bool changed;
};

struct check {
    struct stats stats;
    enum check_past past;
    enum datatype previous_type;
    VECTOR(struct checked) conditions;
    unsigned measures; /* a bit for each that some condition has */
    long double abs_sum;
    struct change_sums change;
};

struct check *check_new(enum datatype type, enum check_past past, enum datatype previous_type)
{
    struct check *check = xmalloc(sizeof *check);
    *check = (struct check){ .stats.type = type, .past = past, .previous_type = previous_type };
    return check;
}

void check_free(struct check *check)
{
    if (check)
        VECTOR_FREE(&check->conditions);
    free(check);
}

size_t check_add_condition(struct check *check, const struct condition *condition)
{
    unsigned measures = 0;
    for (size_t i = 0; i < condition->count; i++)
        measures |= 1U << condition->parameters[i].row->measure;
    check->measures |= measures;
    struct checked checked = {
        .condition = *condition,
        .wants_range = measures & 1U << MEASURE_RANGE_PERCENTAGE,
        .low = condition_setting(condition, "range_start_inclusive", -INFINITY),
        .high = condition_setting(condition, "range_end_inclusive", INFINITY),
        .tolerance = { condition_setting(condition, "rtol", 1e-5),
                       condition_setting(condition, "atol", 1e-8) },
    };
    return VECTOR_PUSH(&check->conditions, checked);
}

/* A block of one tensor, widened when it is first needed: the statistics alone settle most conditions. */
struct block {
    enum datatype type;
    const void *elements;
    size_t count;
    double *wide;
    bool widened;
};

static const double *widened(struct block *block)
{
    if (!block->widened)
        kernels_for(block->count)->widen(block->type, block->elements, block->count, block->wide);
    block->widened = true;
    return block->wide;
}

static void gather(struct check *check, struct block *x, struct block *previous)
{
    const struct kernels *kernels = kernels_for(x->count);
    double largest;
    if (check->measures & 1U << MEASURE_ABS_MEAN)
        kernels->sum_abs(widened(x), x->count, &check->abs_sum);
    if (check->measures & 1U << MEASURE_UPDATE_RATIO && previous && isfinite(check->change.abs_previous))
        kernels->sum_change(widened(x), widened(previous), x->count, &check->change);
    VECTOR_FOREACH (each, &check->conditions) {
        if (each->wants_range)
            each->within += kernels->count_within(widened(x), x->count, each->low, each->high);
        if (each->condition.kind == CONDITION_NOT_CHANGED && previous && !each->changed)
            each->changed = kernels->count_close(widened(x), widened(previous), x->count, each->tolerance,
                                                 &largest) < x->count;
    }
}

void check_feed(struct check *check, const void *current, const void *previous, size_t count)
{
    double wide[2][KERNEL_BLOCK];
    for (size_t at = 0, size; at < count; at += size) {
        size = kernel_block(count - at);
        struct block x = { check->stats.type, kernel_address(check->stats.type, current, at), size, wide[0] };
        struct block before = { check->previous_type, NULL, size, wide[1] };
        if (check->past == PAST_PRESENT)
            before.elements = kernel_address(before.type, previous, at);
        stats_add(&check->stats, x.elements, size);
        if (!stats_nonfinite(&check->stats)) /* after which there is an error code, and no measure */
            gather(check, &x, before.elements ? &before : NULL);
    }
}

static double measure(const struct check *check, const struct checked *checked, enum measure which)
{
    const struct stats *stats = &check->stats;
    switch (which) {
    case MEASURE_MAX:
        return (double)stats->max;
    case MEASURE_MIN:
        return (double)stats->min;
    case MEASURE_MAX_MIN:
        return (double)stats->max - (double)stats->min;
    case MEASURE_MEAN:
        return stats_mean(stats);
    case MEASURE_ABS_MEAN:
        return (double)(check->abs_sum / stats->count);
    case MEASURE_ZERO_PERCENTAGE:
        return 100.0 * (double)stats->zero / (double)stats->count;
    case MEASURE_RANGE_PERCENTAGE:
        return 100.0 * (double)checked->within / (double)stats->count;
    case MEASURE_UPDATE_RATIO:
        if (check->past != PAST_PRESENT)
            return NAN;
        return (double)(check->change.abs_difference / stats->count /
                        (check->change.abs_previous / stats->count + 1e-9));
    default:
        return NAN;
    }
}

static bool holds(const struct condition_parameter *parameter, double actual)
{
    return parameter->row->holds == HOLDS_ABOVE   ? actual > parameter->value
           : parameter->row->holds == HOLDS_BELOW ? actual < parameter->value
                                                  : actual >= parameter->value;
}

static unsigned error_code(const struct check *check, enum condition_kind kind)
{
    unsigned code = 0;
    if (check->stats.nan)
        code |= CONDITION_ERROR_NAN;
    if (check->stats.neg_inf || check->stats.pos_inf)
        code |= CONDITION_ERROR_INF;
    if (condition_needs_previous(kind) && check->past == PAST_MISSING)
        code |= CONDITION_ERROR_NO_PREVIOUS;
    if (condition_needs_previous(kind) && check->past == PAST_NO_HISTORY)
        code |= CONDITION_ERROR_NO_HISTORY;
    return code;
}

struct verdict check_verdict(const struct check *check, size_t number)
{
    const struct checked *checked = &check->conditions.items[number];
    const struct condition *condition = &checked->condition;
    struct verdict verdict = { 0 };
    for (size_t i = 0; i < CONDITION_MAX_PARAMETERS; i++)
        verdict.parameters[i].actual_value = NAN;
    if (!check->stats.count || condition->kind == CONDITION_OPERATOR_OVERFLOW)
        return verdict;
    if (condition->kind == CONDITION_OVERFLOW) {
        uint64_t masked = condition_setting(condition, SKIPS_MASKS, 0) > 0 ? check->stats.neg_inf : 0;
        verdict.hit = stats_nonfinite(&check->stats) > masked;
        return verdict;
    }
    if ((verdict.error_code = error_code(check, condition->kind)))
        return verdict;
    verdict.hit =
        condition->kind == CONDITION_NOT_CHANGED && check->past == PAST_PRESENT && !checked->changed;
    for (size_t i = 0; i < condition->count; i++) {
        double actual = measure(check, checked, condition->parameters[i].row->measure);
        verdict.parameters[i].actual_value = actual;
        verdict.parameters[i].hit = holds(&condition->parameters[i], actual);
        verdict.hit |= verdict.parameters[i].hit;
    }
    return verdict;
}
