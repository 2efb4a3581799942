#include "streams/tensor/stats.h"

#include "streams/tensor/kernels.h"

void stats_add(struct stats *stats, const void *elements, size_t count)
{
    for (size_t at = 0, block; at < count; at += block) {
        block = kernel_block(count - at);
        kernels_for(block)->counts(stats->type, kernel_address(stats->type, elements, at), block, stats);
    }
}

void stats_follow(struct stats *stats, struct span data)
{
    if (!datatype_size(stats->type))
        return;
    size_t ready = data.len / datatype_size(stats->type) / KERNEL_BLOCK * KERNEL_BLOCK;
    if (ready > stats->count)
        stats_add(stats, kernel_address(stats->type, data.ptr, stats->count), ready - stats->count);
}

void stats_merge(struct stats *stats, const struct stats *part)
{
    if (stats_finite(part)) {
        /* Adding 0 turns -0 into 0: which of the two is met first depends on the kernel. */
        bool first = !stats_finite(stats);
        stats->min = (first ? part->min : MIN(stats->min, part->min)) + 0;
        stats->max = (first ? part->max : MAX(stats->max, part->max)) + 0;
        stats->sum += part->sum;
    }
    stats->count += part->count;
    stats->negative += part->negative;
    stats->zero += part->zero;
    stats->positive += part->positive;
    stats->nan += part->nan;
    stats->neg_inf += part->neg_inf;
    stats->pos_inf += part->pos_inf;
}
