#include "streams/debugger/recorder.h"

struct record {
    struct step_range steps;
    size_t count;
    struct extremes extents[];
};

static size_t record_size(size_t count)
{
    return sizeof(struct record) + count * sizeof(struct extremes);
}

/* With the allocator's header and the pointer to it. */
static size_t record_cost(const struct record *record)
{
    return record_size(record->count) + 3 * sizeof(void *);
}

static void widen(struct extremes *extent, struct extremes other)
{
    extent->min = MIN(extent->min, other.min);
    extent->max = MAX(extent->max, other.max);
    extent->nonfinite += other.nonfinite;
}

/* Returns whichever of the two it kept. */
static struct record *merge(struct recorder *recorder, struct record *early, struct record *late)
{
    bool late_is_wider = late->count > early->count;
    struct record *kept = late_is_wider ? late : early, *dropped = late_is_wider ? early : late;
    for (size_t i = 0; i < dropped->count; i++)
        widen(&kept->extents[i], dropped->extents[i]);
    kept->steps = (struct step_range){ early->steps.first, MAX(early->steps.last, late->steps.last) };
    recorder->used -= record_cost(dropped);
    free(dropped);
    return kept;
}

/* Merges pairs among the older half. Records that are already wide are spared, or the oldest would double
 * each time until they told nothing. */
static void coarsen(struct recorder *recorder)
{
    struct record **records = recorder->records.items;
    size_t count = recorder->records.count, older = MAX(count / 2, 2), kept = 0;
    int64_t widest = 4 * (records[older - 1]->steps.last - records[0]->steps.first + 1) / (int64_t)older;
    for (size_t i = 0; i < count; i++) {
        bool pairs = i + 1 < older && records[i + 1]->steps.last - records[i]->steps.first < widest;
        records[kept++] = pairs ? merge(recorder, records[i], records[i + 1]) : records[i];
        i += pairs;
    }
    recorder->records.count = kept;
}

bool recorder_add_series(struct recorder *recorder, struct span name, struct error *err)
{
    if (recorder->series.count == RECORDER_MAX_SERIES || name.len > RECORDER_MAX_NAME)
        return error_set(err, &OVER_LIMIT, "the flight recorder takes %d series, with names of %d bytes",
                         RECORDER_MAX_SERIES, RECORDER_MAX_NAME);
    VECTOR_PUSH(&recorder->series, arena_copy(&recorder->names, name));
    return true;
}

bool recorder_add_sample(struct recorder *recorder, int64_t step, struct span values, struct error *err)
{
    size_t count = values.len / sizeof(float);
    if (values.len % sizeof(float) || count > recorder->series.count)
        return error_set(err, &BAD_VALUE, "a sample of %zu bytes does not fit %zu series", values.len,
                         recorder->series.count);
    recorder_add_values(recorder, step, values);
    return true;
}

void recorder_add_values(struct recorder *recorder, int64_t step, struct span values)
{
    size_t count = values.len / sizeof(float);
    struct record *record = xmalloc(record_size(count));
    record->steps = (struct step_range){ step, step };
    record->count = count;
    for (size_t i = 0; i < count; i++) {
        float value;
        memcpy(&value, values.ptr + i * sizeof value, sizeof value);
        record->extents[i] = recorder_extent_of(value);
    }
    recorder->used += record_cost(record);

    struct record **last = recorder->records.count ? VECTOR_LAST(&recorder->records) : NULL;
    if (last && step <= (*last)->steps.last)
        *last = merge(recorder, *last, record);
    else
        VECTOR_PUSH(&recorder->records, record);
    if (recorder->used > recorder->budget && recorder->records.count >= 2)
        coarsen(recorder);
}

void recorder_clear(struct recorder *recorder)
{
    VECTOR_RELEASE(&recorder->records, free);
    VECTOR_FREE(&recorder->series);
    arena_release(&recorder->names);
    recorder->used = 0;
}

/* The index of the first record that reaches the step. */
static size_t first_reaching(const struct recorder *recorder, int64_t step)
{
    return BISECT(i, 0, recorder->records.count, recorder->records.items[i]->steps.last < step);
}

size_t recorder_divide(const struct recorder *recorder, struct step_range wanted, struct step_range *ranges,
                       size_t most)
{
    struct record *const *records = recorder->records.items;
    size_t begin = first_reaching(recorder, wanted.first), end = first_reaching(recorder, wanted.last),
           count = 0;
    end += end < recorder->records.count && records[end]->steps.first <= wanted.last;
    if (begin >= end)
        return 0;
    int64_t origin = records[begin]->steps.first,
            width = (records[end - 1]->steps.first - origin) / (int64_t)most + 1;
    for (size_t i = begin; i < end; i++) {
        struct step_range steps = records[i]->steps;
        if (count && (steps.first - origin) / width == (ranges[count - 1].first - origin) / width)
            ranges[count - 1].last = steps.last;
        else
            ranges[count++] = steps;
    }
    return count;
}

struct extremes *recorder_open_step(struct recorder *recorder, int64_t step)
{
    if (recorder->used > recorder->budget && recorder->records.count >= 2)
        coarsen(recorder);
    size_t at = first_reaching(recorder, step), count = recorder->series.count;
    if (at == recorder->records.count || recorder->records.items[at]->steps.first > step) {
        struct record *added = xmalloc(record_size(0)), **place = VECTOR_ADD(&recorder->records);
        *added = (struct record){ { step, step } };
        for (; place > recorder->records.items + at; place--)
            place[0] = place[-1];
        *place = added;
        recorder->used += record_cost(added);
    }
    struct record **record = &recorder->records.items[at];
    if ((*record)->steps.first != (*record)->steps.last)
        return NULL;
    if ((*record)->count < count) {
        recorder->used += record_size(count) - record_size((*record)->count);
        *record = xrealloc(*record, record_size(count), 1);
    }
    while ((*record)->count < count)
        (*record)->extents[(*record)->count++] = NO_EXTENT;
    return (*record)->extents;
}

void recorder_widen(const struct recorder *recorder, size_t series, struct step_range steps,
                    struct extremes *extent)
{
    struct record *const *records = recorder->records.items;
    for (size_t at = first_reaching(recorder, steps.first);
         at < recorder->records.count && records[at]->steps.first <= steps.last; at++)
        if (series < records[at]->count)
            widen(extent, records[at]->extents[series]);
}
