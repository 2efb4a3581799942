#include "streams/runs/curve.h"

#include "base/task.h"

enum { BLOCKS_PER_PIECE = 16 };

static int64_t to_step(double x)
{
    return x <= -0x1p63 ? INT64_MIN : x >= 0x1p63 ? INT64_MAX : (int64_t)x;
}

static bool rises_with_steps(const struct curve *curve)
{
    return curve->query.axis == AXIS_STEP && curve->strand.is_ordered;
}

/* On the axis of steps, the first pass need not look at the points. */
static void measure_steps(struct curve *curve)
{
    const struct strands *strands = curve->strands;
    int64_t from = to_step(ceil(curve->query.from));
    if (from > INT64_MIN)
        curve->first = strands_first_above(strands, curve->strand, from - 1);
    curve->at = curve->end = strands_first_above(strands, curve->strand, to_step(floor(curve->query.to)));
    if (curve->first >= curve->end)
        return;
    curve->total = curve->end - curve->first;
    curve->least = (double)strands_at(strands, curve->first).step;
    curve->greatest = (double)strands_at(strands, curve->end - 1).step;
}

void curve_begin(struct curve *curve, const struct strands *strands, struct strand strand,
                 const struct strands *axis, struct curve_query query, struct curve_bucket *buckets)
{
    /* A rerun is compared with what it superseded from the start of each. */
    size_t start = strands_get(strands, 0).first;
    if (strand.is_ordered && strands_at(strands, strand.first).time < strands_at(strands, start).time)
        start = strand.first;
    *curve = (struct curve){
        .buckets = buckets,
        .query = query,
        .strands = strands,
        .axis = axis,
        .strand = strand,
        .first = strand.first,
        .at = strand.first,
        .end = strand.end,
        .origin = query.axis == AXIS_RELATIVE ? strands_at(strands, start).time : 0,
        .least = INFINITY,
        .greatest = -INFINITY,
    };
    if (rises_with_steps(curve))
        measure_steps(curve);
}

/* The value that the axis' leading strand had last at or before the step. NaN before its first. */
static double read_ruler(struct curve *curve, int64_t step)
{
    struct curve_ruler *ruler = &curve->ruler;
    if (!ruler->count || step < ruler->samples[ruler->at].step || step > ruler->last) {
        struct strand leading = strands_get(curve->axis, 0);
        size_t above = strands_first_above(curve->axis, leading, step);
        if (above == leading.first)
            return NAN;
        ruler->at = 0;
        ruler->count = strands_read(curve->axis, above - 1, leading.end, ruler->samples);
        size_t next = above - 1 + ruler->count;
        ruler->last = next < leading.end ? strands_at(curve->axis, next).step - 1 : INT64_MAX;
    }
    while (ruler->at + 1 < ruler->count && ruler->samples[ruler->at + 1].step <= step)
        ruler->at++;
    return ruler->samples[ruler->at].value;
}

/* `samples` is the block at `curve->at`. False for one outside the range, or with no proper x. */
static inline bool locate(struct curve *curve, const struct sample *samples, size_t index, double *x)
{
    enum curve_axis axis = curve->query.axis;
    if (axis == AXIS_STEP)
        *x = (double)samples[index].step;
    else if (axis == AXIS_INDEX)
        *x = (double)(curve->at + index - curve->strand.first);
    else if (axis == AXIS_TAG)
        *x = read_ruler(curve, samples[index].step);
    else
        *x = samples[index].time - curve->origin;
    return *x >= curve->query.from && *x <= curve->query.to && isfinite(*x);
}

static void measure(struct curve *curve, const struct sample *samples, size_t count)
{
    double x;
    for (size_t i = 0; i < count; i++) {
        if (locate(curve, samples, i, &x)) {
            curve->least = MIN(curve->least, x);
            curve->greatest = MAX(curve->greatest, x);
            curve->total++;
        }
    }
}

static inline void add_to_bucket(struct curve_bucket *bucket, const struct sample *sample, double x,
                                 size_t number)
{
    double value = sample->value;
    bool had_finite = bucket->count > bucket->nonfinite;
    if (!bucket->count++)
        *bucket =
            (struct curve_bucket){ x,          x,          sample->step,   .count = 1,      .first = value,
                                   .min = NAN, .max = NAN, .fault_x = NAN, .number = number };
    bool is_rightmost = x >= bucket->x_last;
    bucket->x = MIN(bucket->x, x);
    bucket->x_last = MAX(bucket->x_last, x);
    bucket->step = MAX(bucket->step, sample->step);
    if (!isfinite(value)) {
        if (!bucket->nonfinite++) {
            bucket->fault = value;
            bucket->fault_x = x;
        }
        bucket->last = had_finite ? bucket->last : value;
    } else if (had_finite) {
        bucket->last = is_rightmost ? value : bucket->last;
        bucket->min = MIN(bucket->min, value);
        bucket->max = MAX(bucket->max, value);
    } else {
        bucket->first = bucket->last = bucket->min = bucket->max = value;
    }
}

static inline struct curve_bucket *bucket_at(const struct curve *curve, double place)
{
    return &curve->buckets[(int64_t)(place > 0 ? MIN(place, (double)(curve->query.width - 1)) : 0)];
}

/* Most blocks of a long curve lie in one bucket and are finite, so a few of their points tell all.
 * False, doing nothing, for any other block. */
static bool fill_at_once(struct curve *curve, const struct sample *samples, size_t count, double scale)
{
    const struct sample *last = samples + count - 1;
    double x, x_last;
    if (!rises_with_steps(curve) || curve_is_exact(curve) || !locate(curve, samples, 0, &x) ||
        !locate(curve, samples, count - 1, &x_last))
        return false;
    struct curve_bucket *bucket = bucket_at(curve, (x - curve->least) * scale);
    if (bucket != bucket_at(curve, (x_last - curve->least) * scale))
        return false;
    double least = samples->value, greatest = least, sum = 0, kept = curve->query.smoothing;
    double average = curve->average, weight = curve->weight;
    for (const struct sample *sample = samples; sample <= last; sample++) {
        least = MIN(least, sample->value);
        greatest = MAX(greatest, sample->value);
        sum += sample->value;
        average = average * kept + sample->value * (1 - kept);
        weight = weight * kept + (1 - kept);
    }
    if (!isfinite(sum))
        return false;
    add_to_bucket(bucket, samples, x, curve->at);
    add_to_bucket(bucket, last, x_last, curve->at);
    bucket->count += count - 2;
    bucket->min = MIN(bucket->min, least);
    bucket->max = MAX(bucket->max, greatest);
    bucket->smoothed = average / weight;
    curve->average = average;
    curve->weight = weight;
    return true;
}

static void fill(struct curve *curve, const struct sample *samples, size_t count)
{
    double scale = (double)curve->query.width / (curve->greatest - curve->least);
    if (fill_at_once(curve, samples, count, scale))
        return;
    double x, kept = curve->query.smoothing, average = curve->average, weight = curve->weight;
    for (size_t i = 0; i < count; i++) {
        bool is_smoothed = kept > 0 && isfinite(samples[i].value);
        if (is_smoothed) {
            average = average * kept + samples[i].value * (1 - kept);
            weight = weight * kept + (1 - kept);
        }
        if (!locate(curve, samples, i, &x))
            continue;
        double place = curve_is_exact(curve) ? (double)curve->count++ : (x - curve->least) * scale;
        struct curve_bucket *bucket = bucket_at(curve, place);
        add_to_bucket(bucket, &samples[i], x, curve->at + i);
        if (is_smoothed)
            bucket->smoothed = average / weight;
    }
    curve->average = average;
    curve->weight = weight;
}

static int compare_buckets(const void *a, const void *b)
{
    const struct curve_bucket *first = a, *second = b;
    if (first->x != second->x)
        return first->x < second->x ? -1 : 1;
    return (first->number > second->number) - (first->number < second->number);
}

static void finish(struct curve *curve)
{
    curve->count = 0;
    for (size_t i = 0; i < MIN(curve->query.width, curve->total); i++) {
        struct curve_bucket *bucket = &curve->buckets[i];
        if (bucket->count == bucket->nonfinite)
            bucket->smoothed = NAN;
        if (bucket->count)
            curve->buckets[curve->count++] = *bucket;
    }
    if (curve_is_exact(curve) && !rises_with_steps(curve))
        qsort(curve->buckets, curve->count, sizeof *curve->buckets, compare_buckets);
}

enum outcome curve_step(struct curve *curve)
{
    struct sample samples[SERIES_BLOCK];
    for (size_t blocks = 1, count; (count = strands_read(curve->strands, curve->at, curve->end, samples));
         blocks++) {
        (curve->is_measured ? fill : measure)(curve, samples, count);
        curve->at += count;
        if (blocks % BLOCKS_PER_PIECE == 0 && !task_has_time())
            return AGAIN;
    }
    if (curve->is_measured) {
        finish(curve);
        return DONE;
    }
    memset(curve->buckets, 0, MIN(curve->query.width, curve->total) * sizeof *curve->buckets);
    curve->is_measured = true;
    if (curve->total)
        curve->at = curve->query.smoothing > 0 ? curve->strand.first : curve->first;
    return AGAIN;
}
