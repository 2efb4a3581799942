#include "handlers/mindinsight/dashboard/thinning.h"

#include <math.h>

enum { STRETCHES = (THINNING_LIMIT - 1) / THINNING_PICKS, BLOCKS_PER_TURN = 512 };

_Static_assert(STRETCHES *THINNING_PICKS + 1 == THINNING_LIMIT, "a thinned list is exactly full");

static void begin_stretch(struct thinning *thinning)
{
    /* A short series has a stretch for each sample. */
    thinning->stretch++;
    thinning->stretch_end = thinning->total < THINNING_LIMIT
                                ? thinning->stretch
                                : thinning->total * thinning->stretch / STRETCHES;
    thinning->filler_count = 0;
    thinning->least.value = INFINITY;
    thinning->greatest.value = -INFINITY;
    thinning->has_nonfinite = false;
}

void thinning_begin(struct thinning *thinning, const struct series *series)
{
    thinning->last = series_at(series, series->count - 1);
    thinning->total = series->count - 1;
    thinning->cursor = (struct series_cursor){ INT64_MIN, thinning->last.step };
    thinning->count = thinning->seen = thinning->stretch = 0;
    begin_stretch(thinning);
}

/* Puts the sample in its place among those chosen since `first`, unless it is there or they are enough. */
static void pick(struct thinning *thinning, size_t first, struct sample sample)
{
    size_t at = first;
    while (at < thinning->count && thinning->chosen[at].step < sample.step)
        at++;
    if (thinning->count - first == THINNING_PICKS ||
        (at < thinning->count && thinning->chosen[at].step == sample.step))
        return;
    for (size_t i = thinning->count++; i > at; i--)
        thinning->chosen[i] = thinning->chosen[i - 1];
    thinning->chosen[at] = sample;
}

static void end_stretch(struct thinning *thinning)
{
    size_t first = thinning->count;
    if (isfinite(thinning->least.value)) {
        pick(thinning, first, thinning->least);
        pick(thinning, first, thinning->greatest);
    }
    if (thinning->has_nonfinite)
        pick(thinning, first, thinning->nonfinite);
    for (size_t i = 0; i < thinning->filler_count; i++)
        pick(thinning, first, thinning->fillers[i]);
    begin_stretch(thinning);
}

static void consider(struct thinning *thinning, struct sample sample)
{
    if (thinning->filler_count < THINNING_PICKS)
        thinning->fillers[thinning->filler_count++] = sample;
    if (isfinite(sample.value)) {
        if (sample.value < thinning->least.value)
            thinning->least = sample;
        if (sample.value > thinning->greatest.value)
            thinning->greatest = sample;
    } else if (!thinning->has_nonfinite) {
        thinning->nonfinite = sample;
        thinning->has_nonfinite = true;
    }
    if (++thinning->seen == thinning->stretch_end)
        end_stretch(thinning);
}

enum outcome thinning_step(struct thinning *thinning, const struct series *series)
{
    struct sample samples[SERIES_BLOCK];
    for (size_t blocks = 0, count; (count = series_read(series, &thinning->cursor, samples)); blocks++) {
        /* Between turns the series may have gained or lost samples. */
        for (size_t i = 0; i < count && thinning->seen < thinning->total; i++)
            if (samples[i].step != thinning->last.step)
                consider(thinning, samples[i]);
        if (blocks == BLOCKS_PER_TURN)
            return AGAIN;
    }
    end_stretch(thinning);
    thinning->chosen[thinning->count++] = thinning->last;
    return DONE;
}
