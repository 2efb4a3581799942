#include "streams/runs/curve.h"

#include <math.h>

enum { BLOCKS_PER_TURN = 512 };

static int64_t to_step(double x)
{
    return x <= -0x1p63 ? INT64_MIN : x >= 0x1p63 ? INT64_MAX : (int64_t)x;
}

/* The steps that can lie in the range. Times need not rise with steps. */
static struct series_cursor steps_of(struct curve_query query)
{
    if (query.axis != AXIS_STEP)
        return SERIES_ALL;
    return (struct series_cursor){ to_step(ceil(query.from)), to_step(floor(query.to)) };
}

/* On the axis of steps, the first pass need not look at the points. */
static void measure_steps(struct curve *curve, const struct series *series)
{
    struct series_cursor *range = &curve->cursor;
    size_t first = range->next == INT64_MIN ? 0 : series_count_up_to(series, range->next - 1);
    size_t end = series_count_up_to(series, range->last);
    range->is_done = true;
    if (first >= end)
        return;
    curve->total = end - first;
    curve->last_step = series_at(series, end - 1).step;
    curve->least = (double)series_at(series, first).step;
    curve->greatest = (double)curve->last_step;
}

void curve_begin(struct curve *curve, const struct series *series, struct curve_query query,
                 struct curve_bucket *buckets)
{
    *curve = (struct curve){
        .buckets = buckets,
        .query = query,
        .cursor = steps_of(query),
        .origin = query.axis == AXIS_RELATIVE ? series_at(series, 0).time : 0,
        .least = INFINITY,
        .greatest = -INFINITY,
    };
    if (query.axis == AXIS_STEP)
        measure_steps(curve, series);
}

/* False for a sample outside the range, or with no proper time. */
static inline bool locate(const struct curve *curve, const struct sample *sample, double *x)
{
    *x = curve->query.axis == AXIS_STEP ? (double)sample->step : sample->time - curve->origin;
    return *x >= curve->query.from && *x <= curve->query.to && isfinite(*x);
}

static void measure(struct curve *curve, const struct sample *samples, size_t count)
{
    double x, least = curve->least, greatest = curve->greatest;
    for (size_t i = 0; i < count; i++) {
        if (locate(curve, &samples[i], &x)) {
            least = MIN(least, x);
            greatest = MAX(greatest, x);
            curve->total++;
        }
    }
    curve->least = least;
    curve->greatest = greatest;
    curve->last_step = samples[count - 1].step;
}

static inline void add_to_bucket(struct curve_bucket *bucket, const struct sample *sample, double x)
{
    double value = sample->value;
    bool had_finite = bucket->count > bucket->nonfinite;
    if (!bucket->count++)
        *bucket = (struct curve_bucket){ x, x, .count = 1, .first = value, .min = NAN, .max = NAN };
    bucket->x = MIN(bucket->x, x);
    bucket->x_last = MAX(bucket->x_last, x);
    bucket->step = sample->step;
    if (!isfinite(value)) {
        bucket->nonfinite++;
        bucket->last = had_finite ? bucket->last : value;
    } else if (had_finite) {
        bucket->last = value;
        bucket->min = MIN(bucket->min, value);
        bucket->max = MAX(bucket->max, value);
    } else {
        bucket->first = bucket->last = bucket->min = bucket->max = value;
    }
}

/* Points that came between the two passes fall in the nearest bucket. */
static inline struct curve_bucket *bucket_at(const struct curve *curve, double place)
{
    return &curve->buckets[(int64_t)(place > 0 ? MIN(place, (double)(curve->query.width - 1)) : 0)];
}

/* In a long curve most blocks lie within one bucket and are finite, and then four of their points tell all.
 * False, doing nothing, for any other block. */
static bool fill_at_once(struct curve *curve, const struct sample *samples, size_t count, double scale)
{
    const struct sample *last = samples + count - 1;
    double x, x_last;
    if (curve->query.axis != AXIS_STEP || curve_is_exact(curve) || !locate(curve, samples, &x) ||
        !locate(curve, last, &x_last))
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
    add_to_bucket(bucket, samples, x);
    add_to_bucket(bucket, last, x_last);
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
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        bool is_smoothed = kept > 0 && isfinite(sample->value);
        if (is_smoothed) {
            average = average * kept + sample->value * (1 - kept);
            weight = weight * kept + (1 - kept);
        }
        if (!locate(curve, sample, &x))
            continue;
        double place = curve_is_exact(curve) ? (double)curve->count++ : (x - curve->least) * scale;
        struct curve_bucket *bucket = bucket_at(curve, place);
        add_to_bucket(bucket, sample, x);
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
    return (first->step > second->step) - (first->step < second->step);
}

static void finish(struct curve *curve)
{
    curve->count = 0;
    for (size_t i = 0; i < curve->query.width; i++) {
        struct curve_bucket *bucket = &curve->buckets[i];
        if (bucket->count == bucket->nonfinite)
            bucket->smoothed = NAN;
        if (bucket->count)
            curve->buckets[curve->count++] = *bucket;
    }
    if (curve_is_exact(curve) && curve->query.axis != AXIS_STEP)
        qsort(curve->buckets, curve->count, sizeof *curve->buckets, compare_buckets);
}

enum outcome curve_step(struct curve *curve, const struct series *series)
{
    struct sample samples[SERIES_BLOCK];
    for (size_t blocks = 0, count; (count = series_read(series, &curve->cursor, samples)); blocks++) {
        (curve->is_measured ? fill : measure)(curve, samples, count);
        if (blocks == BLOCKS_PER_TURN)
            return AGAIN;
    }
    if (curve->is_measured) {
        finish(curve);
        return DONE;
    }
    memset(curve->buckets, 0, curve->query.width * sizeof *curve->buckets);
    curve->is_measured = true;
    int64_t first = curve->query.smoothing > 0 ? INT64_MIN : steps_of(curve->query).next;
    curve->cursor = (struct series_cursor){ first, curve->last_step, .is_done = !curve->total };
    return AGAIN;
}
