/* MindInsight's two spellings of statistics. They are members, for an object that is open. */
#pragma once

#include "base/emit.h"
#include "streams/tensor/stats.h"

/* The debugger's: the ten overall_*, or for booleans overall_count, _true_count and _false_count. */
void statistics_emit_overall(struct buffer *out, const struct stats *stats);

/* The dashboard's: max, min, avg, count, nan_count, neg_inf_count and pos_inf_count of `part`, then the ten
 * overall_* of `whole`, for booleans too. */
void statistics_emit_slice(struct buffer *out, const struct stats *part, const struct stats *whole);
