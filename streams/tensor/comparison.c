#include "streams/tensor/comparison.h"

#include "streams/tensor/kernels.h"

struct comparison comparison_begin(const struct tensor *current, const struct tensor *previous,
                                   double tolerance)
{
    return (struct comparison){ current, previous, tolerance, .stats.type = comparison_type(current->type) };
}

static long double threshold_of(const struct comparison *comparison)
{
    long double largest = MAX(comparison->stats.max, -comparison->stats.min);
    /* Where a double holds the largest, round the product as a client that checks the rule would. */
    return (double)largest == largest ? comparison->tolerance * (double)largest
                                      : comparison->tolerance * largest;
}

enum outcome comparison_step(struct comparison *comparison)
{
    if (comparison->done)
        return DONE;
    const struct tensor *current = comparison->current;
    struct stats *stats = &comparison->stats;
    size_t end = MIN(stats->count + KERNEL_TURN, current->stats.count);
    while (stats->count < end) {
        size_t at = stats->count, block = kernel_block(end - at);
        kernels_for(block)->stats_of_difference(current->type, tensor_address(current, at),
                                                tensor_address(comparison->previous, at), block,
                                                comparison->threshold, stats);
    }
    if (end < current->stats.count)
        return AGAIN;
    if (comparison->threshold == 0 && (comparison->threshold = threshold_of(comparison)) > 0)
        *stats = (struct stats){ .type = stats->type };
    else
        comparison->done = true;
    return comparison->done ? DONE : AGAIN;
}

long double comparison_element(const struct comparison *comparison, size_t position)
{
    return kernel_difference(comparison->current->type, tensor_address(comparison->current, 0),
                             tensor_address(comparison->previous, 0), position, comparison->threshold);
}
