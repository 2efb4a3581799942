#include "handlers/mindinsight/statistics.h"

#include "handlers/api/values.h"

static void emit_overall_numbers(struct buffer *out, const struct stats *stats)
{
    value_emit_extreme(out, "overall_max", stats, stats->max);
    value_emit_extreme(out, "overall_min", stats, stats->min);
    emit_double(out, "overall_avg", stats_mean(stats));
    emit_uint(out, "overall_count", stats->count);
    emit_uint(out, "overall_nan_count", stats->nan);
    emit_uint(out, "overall_neg_inf_count", stats->neg_inf);
    emit_uint(out, "overall_pos_inf_count", stats->pos_inf);
    emit_uint(out, "overall_zero_count", stats->zero);
    emit_uint(out, "overall_neg_zero_count", stats->negative);
    emit_uint(out, "overall_pos_zero_count", stats->positive);
}

void statistics_emit_overall(struct buffer *out, const struct stats *stats)
{
    if (stats->type != DT_BOOL) {
        emit_overall_numbers(out, stats);
        return;
    }
    emit_uint(out, "overall_count", stats->count);
    emit_uint(out, "overall_true_count", stats->positive);
    emit_uint(out, "overall_false_count", stats->zero);
}

void statistics_emit_slice(struct buffer *out, const struct stats *part, const struct stats *whole)
{
    value_emit_extreme(out, "max", part, part->max);
    value_emit_extreme(out, "min", part, part->min);
    emit_double(out, "avg", stats_mean(part));
    emit_uint(out, "count", part->count);
    emit_uint(out, "nan_count", part->nan);
    emit_uint(out, "neg_inf_count", part->neg_inf);
    emit_uint(out, "pos_inf_count", part->pos_inf);
    emit_overall_numbers(out, whole);
}
