#include "streams/runs/series.h"

enum { COLUMNS = 3 };

/* A sample is three 64-bit numbers, whatever they mean. Number i of a column is
 * `base + i * stride + (stored << shift)`, where `stored` takes `width` bytes: none for evenly spaced
 * steps, and 3 to 5 for a time or a float. */
struct packed_block {
    uint64_t stride; /* of the steps; the other columns have none */
    struct value_range range;
    uint64_t base[COLUMNS];
    uint8_t shift[COLUMNS];
    uint8_t width[COLUMNS];
    char bytes[]; /* column by column, then room for a whole word to be read or written at the end */
};

_Static_assert(sizeof(struct sample) == COLUMNS * sizeof(uint64_t), "a sample is its columns");

static inline uint64_t number_of(const struct sample *sample, size_t column)
{
    uint64_t number;
    memcpy(&number, (const char *)sample + column * sizeof number, sizeof number);
    return number;
}

static void measure_column(struct packed_block *block, size_t column, const struct sample *samples,
                           size_t count)
{
    uint64_t stride = column ? 0 : block->stride, first = number_of(samples, column), differing = 0;
    int64_t least = 0, most = 0;
    for (size_t i = 1; i < count; i++) {
        int64_t offset = (int64_t)(number_of(&samples[i], column) - i * stride - first);
        least = MIN(least, offset);
        most = MAX(most, offset);
        differing |= (uint64_t)offset;
    }
    int shift = differing ? __builtin_ctzll(differing) : 0;
    uint64_t range = ((uint64_t)most - (uint64_t)least) >> shift;
    block->base[column] = first + (uint64_t)least;
    block->shift[column] = (uint8_t)shift;
    block->width[column] = range ? (uint8_t)(8 - __builtin_clzll(range) / 8) : 0;
}

static struct value_range widened(struct value_range range, const struct sample *samples, size_t count)
{
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        if (isfinite(sample->value)) {
            range.least = MIN(range.least, sample->value);
            range.greatest = MAX(range.greatest, sample->value);
        }
    }
    return range;
}

static size_t packed_size(const struct packed_block *block, size_t count)
{
    return sizeof *block + count * (block->width[0] + block->width[1] + block->width[2]) + sizeof(uint64_t);
}

static struct packed_block *pack(const struct sample *samples, size_t count)
{
    struct packed_block head = { .range = widened(VALUE_RANGE_EMPTY, samples, count) };
    if (count > 1)
        head.stride = (number_of(&samples[count - 1], 0) - number_of(samples, 0)) / (count - 1);
    for (size_t column = 0; column < COLUMNS; column++)
        measure_column(&head, column, samples, count);
    struct packed_block *block = xcalloc(1, packed_size(&head, count));
    *block = head;
    char *at = block->bytes;
    for (size_t column = 0; column < COLUMNS; column++) {
        uint64_t stride = column ? 0 : head.stride, base = head.base[column];
        unsigned shift = head.shift[column], width = head.width[column];
        for (size_t i = 0; width && i < count; i++, at += width) {
            uint64_t stored = (number_of(&samples[i], column) - i * stride - base) >> shift;
            memcpy(at, &stored, sizeof stored);
        }
    }
    return block;
}

/* Gives the samples of a block from `first` up to `end`. */
static void unpack(const struct series *series, const struct series_block *block, size_t first, size_t end,
                   struct sample *samples)
{
    const struct packed_block *packed = block->packed;
    if (!packed) {
        memcpy(samples, series->open.items + first, (end - first) * sizeof *samples);
        return;
    }
    const char *bytes = packed->bytes;
    for (size_t column = 0; column < COLUMNS; column++) {
        uint64_t stride = column ? 0 : packed->stride, base = packed->base[column];
        unsigned shift = packed->shift[column], width = packed->width[column];
        uint64_t mask = width ? UINT64_MAX >> (64 - 8 * width) : 0;
        for (size_t i = first; i < end; i++) {
            uint64_t number;
            memcpy(&number, bytes + i * width, sizeof number);
            number = base + i * stride + ((number & mask) << shift);
            memcpy((char *)&samples[i - first] + column * sizeof number, &number, sizeof number);
        }
        bytes += block->count * width;
    }
}

static void close_block(struct series *series)
{
    if (series->open.count)
        series->blocks.items[series->open_at].packed = pack(series->open.items, series->open.count);
    series->open.count = 0;
}

static struct series_block *open_block(struct series *series, size_t at)
{
    struct series_block *block = &series->blocks.items[at];
    if (block->packed) {
        close_block(series);
        VECTOR_RESERVE(&series->open, block->count);
        unpack(series, block, 0, block->count, series->open.items);
        series->open.count = block->count;
        series->open_at = at;
        free(block->packed);
        block->packed = NULL;
    }
    return block;
}

/* The last block that begins at or before the step, or else the first. There must be one. */
static size_t find_block(const struct series *series, int64_t step)
{
    return BISECT(i, 1, series->blocks.count, series->blocks.items[i].first_step <= step) - 1;
}

static size_t count_before(const struct sample *samples, size_t count, int64_t step)
{
    return BISECT(i, 0, count, samples[i].step < step);
}

static size_t count_up_to(const struct sample *samples, size_t count, int64_t step)
{
    return step == INT64_MAX ? count : count_before(samples, count, step + 1);
}

static void insert_block(struct series *series, size_t at, struct series_block block)
{
    VECTOR_ADD(&series->blocks);
    struct series_block *blocks = series->blocks.items;
    memmove(blocks + at + 1, blocks + at, (series->blocks.count - 1 - at) * sizeof *blocks);
    blocks[at] = block;
}

static void append(struct series *series, struct sample sample)
{
    if (!series->count || series->open.count == SERIES_BLOCK) {
        close_block(series);
        series->open_at = VECTOR_PUSH(&series->blocks, (struct series_block){ .first_step = sample.step });
    }
    VECTOR_PUSH(&series->open, sample);
    VECTOR_LAST(&series->blocks)->count++;
    series->count++;
}

/* Moves the later half of the full open block into a block of its own. */
static void split_open_block(struct series *series)
{
    enum { HALF = SERIES_BLOCK / 2 };
    const struct sample *later = series->open.items + HALF;
    series->open.count = series->blocks.items[series->open_at].count = HALF;
    insert_block(series, series->open_at + 1, (struct series_block){ later->step, HALF, pack(later, HALF) });
}

static bool put_anywhere(struct series *series, struct sample sample)
{
    struct series_block *block = open_block(series, find_block(series, sample.step));
    size_t at = count_before(series->open.items, block->count, sample.step);
    if (at < block->count && series->open.items[at].step == sample.step) {
        series->open.items[at] = sample;
        return false;
    }
    if (at == block->count && block == VECTOR_LAST(&series->blocks)) {
        append(series, sample);
        return true;
    }
    if (block->count == SERIES_BLOCK) {
        split_open_block(series);
        return put_anywhere(series, sample);
    }
    VECTOR_ADD(&series->open);
    struct sample *samples = series->open.items;
    memmove(samples + at + 1, samples + at, (block->count - at) * sizeof *samples);
    samples[at] = sample;
    block->first_step = samples[0].step;
    block->count++;
    series->count++;
    return false;
}

bool series_put(struct series *series, struct sample sample)
{
    if (series_try_append(series, sample))
        return true;
    if (series->count)
        return put_anywhere(series, sample);
    append(series, sample);
    return true;
}

/* Leaves a block that it empties for the caller to remove. */
static void erase_in_block(struct series *series, size_t at, int64_t first, int64_t last)
{
    struct series_block *block = open_block(series, at);
    struct sample *samples = series->open.items;
    size_t from = count_before(samples, block->count, first), to = count_up_to(samples, block->count, last);
    memmove(samples + from, samples + to, (block->count - to) * sizeof *samples);
    series->open.count = block->count -= to - from;
    series->count -= to - from;
    block->first_step = samples[0].step;
}

bool series_erase(struct series *series, int64_t first, int64_t last)
{
    size_t count = series->count;
    if (!count || first > last)
        return false;
    struct series_block *blocks = series->blocks.items;
    size_t low = find_block(series, first), high = find_block(series, last);
    erase_in_block(series, low, first, last);
    if (high > low)
        erase_in_block(series, high, first, last);
    for (size_t at = low + 1; at < high; at++) {
        series->count -= blocks[at].count;
        free(blocks[at].packed);
    }
    size_t gap = low + (blocks[low].count > 0), rest = MAX(gap, high + !blocks[high].count);
    if (gap < rest) {
        memmove(blocks + gap, blocks + rest, (series->blocks.count - rest) * sizeof *blocks);
        series->blocks.count -= rest - gap;
        series->open_at = gap; /* where `high` is now, if anything is left of it */
    }
    return series->count < count;
}

void series_pack(struct series *series)
{
    close_block(series);
    VECTOR_FREE(&series->open);
}

struct series series_copy(const struct series *series)
{
    struct series copy = { .open_at = series->open_at, .count = series->count };
    VECTOR_FOREACH (sample, &series->open)
        VECTOR_PUSH(&copy.open, *sample);
    VECTOR_FOREACH (block, &series->blocks) {
        VECTOR_PUSH(&copy.blocks, *block);
        if (block->packed) {
            size_t size = packed_size(block->packed, block->count);
            VECTOR_LAST(&copy.blocks)->packed = memcpy(xmalloc(size), block->packed, size);
        }
    }
    return copy;
}

void series_free(struct series *series)
{
    VECTOR_FOREACH (block, &series->blocks)
        free(block->packed);
    VECTOR_FREE(&series->blocks);
    VECTOR_FREE(&series->open);
    series->count = 0;
}

struct sample series_at(const struct series *series, size_t index)
{
    const struct series_block *block = VECTOR_LAST(&series->blocks);
    if (index >= series->count - block->count)
        index -= series->count - block->count;
    else
        for (block = series->blocks.items; index >= block->count; block++)
            index -= block->count;
    struct sample sample;
    unpack(series, block, index, index + 1, &sample);
    return sample;
}

bool series_find(const struct series *series, int64_t step, struct sample *sample)
{
    struct sample samples[SERIES_BLOCK];
    if (!series_read(series, &(struct series_cursor){ step, step }, samples))
        return false;
    *sample = samples[0];
    return true;
}

size_t series_read(const struct series *series, struct series_cursor *cursor,
                   struct sample samples[SERIES_BLOCK])
{
    size_t count = 0;
    for (size_t at = find_block(series, cursor->next);
         !count && !cursor->is_done && at < series->blocks.count; at++) {
        const struct series_block *block = &series->blocks.items[at];
        unpack(series, block, 0, block->count, samples);
        size_t from = count_before(samples, block->count, cursor->next);
        size_t to = count_up_to(samples, block->count, cursor->last);
        cursor->is_done = samples[block->count - 1].step >= cursor->last;
        count = to > from ? to - from : 0;
        if (from)
            memmove(samples, samples + from, count * sizeof *samples);
    }
    if (!count)
        cursor->is_done = true;
    else if (!cursor->is_done)
        cursor->next = samples[count - 1].step + 1;
    return count;
}

void series_append(struct series *series, struct sample sample)
{
    if (series->count)
        open_block(series, series->blocks.count - 1);
    append(series, sample);
}

/* Appending leaves every block but the last one full. */
static size_t count_in_block(size_t first, size_t end)
{
    return MIN(end - first, SERIES_BLOCK - first % SERIES_BLOCK);
}

size_t series_slice(const struct series *series, size_t first, size_t end, struct sample *samples)
{
    size_t count = count_in_block(first, end), at = first % SERIES_BLOCK;
    unpack(series, &series->blocks.items[first / SERIES_BLOCK], at, at + count, samples);
    return count;
}

void series_widen_range(const struct series *series, size_t first, size_t end, struct value_range *range)
{
    struct sample samples[SERIES_BLOCK];
    for (; first < end; first += count_in_block(first, end)) {
        const struct series_block *block = &series->blocks.items[first / SERIES_BLOCK];
        if (block->packed && count_in_block(first, end) == block->count) {
            range->least = MIN(range->least, block->packed->range.least);
            range->greatest = MAX(range->greatest, block->packed->range.greatest);
        } else {
            *range = widened(*range, samples, series_slice(series, first, end, samples));
        }
    }
}

bool series_find_value(const struct series *series, size_t first, size_t end, double value,
                       struct sample *sample)
{
    struct sample samples[SERIES_BLOCK];
    for (; first < end; first += count_in_block(first, end)) {
        const struct packed_block *packed = series->blocks.items[first / SERIES_BLOCK].packed;
        if (packed && (value < packed->range.least || value > packed->range.greatest))
            continue;
        for (size_t i = 0, count = series_slice(series, first, end, samples); i < count; i++) {
            if (samples[i].value == value) {
                *sample = samples[i];
                return true;
            }
        }
    }
    return false;
}
