#include "streams/debugger/shared_series.h"

#include <math.h>

#define STILL_COMMON INT32_MAX

struct series_use {
    uint16_t common, own; /* its places in the two recorders */
    int32_t first, last;  /* the steps at which it has the common values */
};

_Static_assert(RECORDER_MAX_SERIES - 1 <= UINT16_MAX, "a series' place fits");

bool shared_series_add(struct shared_series *shared, struct recorder *own, struct span name,
                       struct error *err)
{
    struct common_series *common = shared->common;
    if (!common)
        return recorder_add_series(own, name, err);
    if (shared->uses.count == RECORDER_MAX_SERIES)
        return error_set(err, &OVER_LIMIT, "the flight recorder takes %d series", RECORDER_MAX_SERIES);
    struct map_entry *known = map_find(&common->by_name, name);
    if (!known) {
        if (!recorder_add_series(&common->recorder, name, err))
            return false;
        known = map_insert(&common->by_name, *VECTOR_LAST(&common->recorder.series), NULL);
        known->index = common->recorder.series.count - 1;
    }
    VECTOR_PUSH(&shared->uses, (struct series_use){ (uint16_t)known->index, 0, INT32_MAX, STILL_COMMON });
    return true;
}

/* True if the common recorder has the value now. */
static bool agrees(struct extremes *cell, float value)
{
    if (cell->min > cell->max && !cell->nonfinite)
        *cell = recorder_extent_of(value);
    return isfinite(value) ? cell->min == value : cell->nonfinite;
}

bool shared_series_add_sample(struct shared_series *shared, struct recorder *own, int32_t step,
                              struct span values, struct error *err)
{
    if (!shared->common)
        return recorder_add_sample(own, step, values, err);
    size_t count = values.len / sizeof(float);
    if (values.len % sizeof(float) || count > shared->uses.count)
        return error_set(err, &BAD_VALUE, "a sample of %zu bytes does not fit %zu series", values.len,
                         shared->uses.count);
    if (!count)
        return true;
    bool is_first = !shared->valued_count;
    if (is_first) { /* the list is seldom added to after this, and there are many of them */
        shared->uses.items = xrealloc(shared->uses.items, shared->uses.count, sizeof *shared->uses.items);
        shared->uses.room = shared->uses.count;
    }
    int32_t last = (int32_t)shared->steps.last;
    step = is_first ? step : MAX(step, last);
    struct extremes *cells = recorder_open_step(&shared->common->recorder, step);
    if (!is_first && step != (int64_t)last + 1) /* it would seem to have the steps that it has left out */
        cells = NULL;
    shared->steps = (struct step_range){ is_first ? step : shared->steps.first, step };
    for (; shared->valued_count < count; shared->valued_count++)
        shared->uses.items[shared->valued_count].first = step;

    float *differing = xcalloc(shared->valued_count, sizeof *differing);
    for (size_t i = 0; i < shared->valued_count; i++) {
        struct series_use *use = &shared->uses.items[i];
        float value = NAN;
        if (i < count)
            memcpy(&value, values.ptr + i * sizeof value, sizeof value);
        if (use->last == STILL_COMMON && cells && agrees(&cells[use->common], value))
            continue;
        if (use->last == STILL_COMMON) {
            use->last = is_first ? INT32_MIN : MIN(last, STILL_COMMON - 1);
            use->own = (uint16_t)shared->own_count++;
        }
        differing[use->own] = value;
    }
    if (shared->own_count)
        recorder_add_values(own, step,
                            (struct span){ (const char *)differing, shared->own_count * sizeof(float) });
    free(differing);
    return true;
}

size_t shared_series_count(const struct shared_series *shared, const struct recorder *own)
{
    return shared->common ? shared->uses.count : own->series.count;
}

struct span shared_series_name(const struct shared_series *shared, const struct recorder *own, size_t series)
{
    return shared->common ? shared->common->recorder.series.items[shared->uses.items[series].common]
                          : own->series.items[series];
}

size_t shared_series_divide(const struct shared_series *shared, const struct recorder *own,
                            struct step_range wanted, struct step_range *ranges, size_t most)
{
    if (!shared->common)
        return recorder_divide(own, wanted, ranges, most);
    wanted =
        (struct step_range){ MAX(wanted.first, shared->steps.first), MIN(wanted.last, shared->steps.last) };
    return shared->valued_count && wanted.first <= wanted.last
               ? recorder_divide(&shared->common->recorder, wanted, ranges, most)
               : 0;
}

void shared_series_extents(const struct shared_series *shared, const struct recorder *own, size_t series,
                           const struct step_range *ranges, size_t count, struct extremes *extents)
{
    for (size_t i = 0; i < count; i++) {
        extents[i] = NO_EXTENT;
        if (!shared->common) {
            recorder_widen(own, series, ranges[i], &extents[i]);
            continue;
        }
        const struct series_use *use = &shared->uses.items[series];
        struct step_range alike = { MAX(ranges[i].first, use->first),
                                    MIN(ranges[i].last, MIN(use->last, shared->steps.last)) };
        if (alike.first <= alike.last)
            recorder_widen(&shared->common->recorder, use->common, alike, &extents[i]);
        if (use->last != STILL_COMMON)
            recorder_widen(own, use->own, ranges[i], &extents[i]);
    }
}

void shared_series_clear(struct shared_series *shared)
{
    VECTOR_FREE(&shared->uses);
    *shared = (struct shared_series){ 0 };
}

void shared_series_clear_common(struct common_series *common)
{
    recorder_clear(&common->recorder);
    map_free(&common->by_name);
}
