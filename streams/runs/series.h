/* Samples packed without loss: a scalar takes about 8 bytes.
 *
 * They lie in blocks. The one that was last written is open, as a plain array. In the others each
 * column keeps only the bytes in which its numbers differ.
 *
 * A series that is filled with series_put has one sample for each step, in step order. Its reader remembers
 * a step, so it may change between turns. One that is only appended to has any steps, and is read by index.
 */
#pragma once

#include <math.h>
#include <stdint.h>

#include "base/vector.h"

enum { SERIES_BLOCK = 128 };

struct sample {
    int64_t step;
    double time;
    union {
        double value;   /* of a scalar */
        uint64_t place; /* of anything else: its index in the tag's `places` */
    };
};

/* Of finite values. With none, `least` is above `greatest`. */
struct value_range {
    double least, greatest;
};

#define VALUE_RANGE_EMPTY ((struct value_range){ INFINITY, -INFINITY })

struct series_block {
    int64_t first_step;
    size_t count;                /* never 0 */
    struct packed_block *packed; /* NULL for the open block */
};

/* All zeros is an empty series. */
struct series {
    VECTOR(struct series_block) blocks;
    VECTOR(struct sample) open; /* empty if no block is open */
    size_t open_at;
    size_t count;
};

/* Adds the sample, or replaces the one at its step. True if it comes after all others. */
bool series_put(struct series *series, struct sample sample);

/* The usual case of series_put, with no call. False, doing nothing, in any other. */
static inline bool series_try_append(struct series *series, struct sample sample)
{
    size_t count = series->open.count;
    if (!count || count >= MIN(series->open.room, SERIES_BLOCK) ||
        series->open_at + 1 != series->blocks.count || sample.step <= series->open.items[count - 1].step)
        return false;
    series->open.items[series->open.count++] = sample;
    VECTOR_LAST(&series->blocks)->count++;
    series->count++;
    return true;
}

/* Removes the steps from `first` to `last`. True if there were any. */
bool series_erase(struct series *series, int64_t first, int64_t last);

void series_pack(struct series *series); /* closes the open block, to save memory */
struct series series_copy(const struct series *series);
void series_free(struct series *series);

/* `index` is below the count. The first and the last take constant time. */
struct sample series_at(const struct series *series, size_t index);

bool series_find(const struct series *series, int64_t step, struct sample *sample);

/* A walk over the steps from `next` to `last`, a block at a time. */
struct series_cursor {
    int64_t next, last;
    bool is_done;
};

#define SERIES_ALL ((struct series_cursor){ INT64_MIN, INT64_MAX })

/* Gives the next samples and returns how many: 0 only at the end. */
size_t series_read(const struct series *series, struct series_cursor *cursor,
                   struct sample samples[SERIES_BLOCK]);

/* The rest are for a series that is only appended to. They take the indexes from `first` up to `end`. */
void series_append(struct series *series, struct sample sample);

/* Gives those of them that lie in the block of the first, and returns how many. */
size_t series_slice(const struct series *series, size_t first, size_t end, struct sample *samples);

void series_widen_range(const struct series *series, size_t first, size_t end, struct value_range *range);
bool series_find_value(const struct series *series, size_t first, size_t end, double value,
                       struct sample *sample); /* the first that has it */
