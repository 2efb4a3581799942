#include "streams/expression/finder.h"

#include <math.h>

static bool holds_any(const struct stats *stats, unsigned sought)
{
    return (sought & SOUGHT_NAN && stats->nan) || (sought & SOUGHT_POS_INF && stats->pos_inf) ||
           (sought & SOUGHT_NEG_INF && stats->neg_inf) || (sought & SOUGHT_ZERO && stats->zero);
}

static unsigned kind_of(double value)
{
    if (isinf(value))
        return value > 0 ? SOUGHT_POS_INF : SOUGHT_NEG_INF;
    return isnan(value) ? SOUGHT_NAN : value == 0 ? SOUGHT_ZERO : 0;
}

static void try_block(struct finder *finder, size_t total)
{
    size_t along = (finder->passed + finder->tried) % total;
    size_t count = MIN(TERM_BLOCK, total - MAX(along, finder->tried));
    size_t start = finder->backwards ? total - along - count : along;
    double values[TERM_BLOCK];
    struct stats block = { .type = DT_FLOAT64 };
    term_read(finder->term, start, count, values);
    stats_add(&block, values, count);
    for (size_t i = 0; i < count && holds_any(&block, finder->sought) && !finder->found; i++) {
        size_t at = finder->backwards ? count - 1 - i : i;
        finder->found = kind_of(values[at]) & finder->sought;
        finder->wrapped = finder->passed + finder->tried >= total;
        finder->position = start + at;
        finder->value = values[at];
    }
    finder->tried += count;
}

enum outcome finder_step(struct finder *finder)
{
    const struct term *term = finder->term;
    if (term->tensor && !holds_any(&term->tensor->stats, finder->sought))
        return DONE;
    size_t total = term_count(term), end = MIN(finder->tried + term_turn(term), total);
    while (finder->tried < end && !finder->found)
        try_block(finder, total);
    return finder->found || finder->tried == total ? DONE : AGAIN;
}
