#include "streams/expression/summary.h"

#include <math.h>

struct summary *summary_new(struct arena *arena, struct term *term, struct summary_options options)
{
    struct summary *summary = ARENA_NEW(arena, struct summary);
    *summary = (struct summary){ term, options, .stats.type = term->type };
    if (term_is_whole(term))
        summary->stats = term->tensor->stats;
    summary->histogram = arena_alloc(arena, options.bins + 1, sizeof *summary->histogram);
    for (size_t kind = 0; kind < NONFINITE_KINDS; kind++)
        summary->first[kind].positions = arena_alloc(arena, options.first + 1, sizeof(size_t));
    return summary;
}

static void make_extremes_exact(struct stats *block, struct term *term, size_t start)
{
    long double exact[TERM_BLOCK];
    term_read_exactly(term, start, block->count, exact);
    block->min = block->max = exact[0];
    for (size_t i = 1; i < block->count; i++) {
        block->min = MIN(block->min, exact[i]);
        block->max = MAX(block->max, exact[i]);
    }
}

static void add_to_stats(struct summary *summary, const double *values, size_t count)
{
    struct stats block = { .type = DT_FLOAT64 };
    stats_add(&block, values, count);
    if (!datatype_is_float(summary->term->type) && MAX(block.max, -block.min) >= 0x1p53)
        make_extremes_exact(&block, summary->term, summary->stats.count);
    stats_merge(&summary->stats, &block);
}

/* Values are measured in a power of two near their largest magnitude, so that no square or spread of them
 * overflows or vanishes. */
static double unit_of(const struct stats *stats)
{
    int exponent;
    frexp((double)MAX(stats->max, -stats->min), &exponent);
    return ldexp(1, MIN(MAX(exponent, -1000), 1000));
}

static void note_nonfinite(struct summary *summary, double value, size_t position)
{
    enum nonfinite_kind kind = isnan(value) ? KIND_NAN : value > 0 ? KIND_POS_INF : KIND_NEG_INF;
    if (summary->first[kind].count < summary->options.first)
        summary->first[kind].positions[summary->first[kind].count++] = position;
}

static void add_to_spread(struct summary *summary, const double *values, size_t count)
{
    double scale = 1 / unit_of(&summary->stats), mean = stats_mean(&summary->stats) * scale, squares = 0;
    double low = (double)summary->stats.min * scale, spread = (double)summary->stats.max * scale - low;
    double bins_per_unit = spread > 0 ? (double)summary->options.bins / spread : 0;
    int last_bin = (int)MAX(summary->options.bins, 1) - 1;
    uint64_t *histogram = summary->histogram;
    for (size_t i = 0; i < count; i++) {
        double value = values[i] * scale;
        if (!isfinite(value)) {
            note_nonfinite(summary, value, summary->position + i);
            continue;
        }
        int bin = (int)((value - low) * bins_per_unit);
        histogram[MIN(bin, last_bin)]++;
        squares += (value - mean) * (value - mean);
    }
    summary->squares += squares;
}

static void add_to_ranges(struct summary *summary, const double *values, size_t count)
{
    const struct summary_options *options = &summary->options;
    for (size_t i = 0; i < count && options->range_count; i++) {
        bool within = false;
        for (size_t r = 0; r < options->range_count; r++)
            within |= (values[i] >= options->ranges[r].low) & (values[i] <= options->ranges[r].high);
        summary->in_ranges += within;
    }
}

enum outcome summary_step(struct summary *summary)
{
    size_t total = term_count(summary->term),
           turn = term_turn(summary->term) / (1 + summary->options.range_count / 2);
    double values[TERM_BLOCK];
    for (size_t done = 0; summary->position < total && done <= turn; done += TERM_BLOCK) {
        bool first_pass = summary->stats.count < total;
        size_t start = first_pass ? summary->stats.count : summary->position,
               count = MIN(TERM_BLOCK, total - start);
        term_read(summary->term, start, count, values);
        if (first_pass) {
            add_to_stats(summary, values, count);
        } else {
            add_to_spread(summary, values, count);
            add_to_ranges(summary, values, count);
            summary->position += count;
        }
    }
    return summary->position == total ? DONE : AGAIN;
}

double summary_std(const struct summary *summary)
{
    return (double)(sqrtl(summary->squares / stats_finite(&summary->stats)) * unit_of(&summary->stats));
}
