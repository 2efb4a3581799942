#include "streams/jobs/timings.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

enum { BUCKETS_OF_JOB = 1 << 19, FEWEST_BUCKETS = 32, MOST_BUCKETS = 256, SLOWEST_LEFT_OUT = 2 };

#define LARGEST_VALUE 1e9f

const char *const TIMING_NAMES[] = { "data", "forward", "backward", "update",       "other",
                                     "wait", "device",  "memory",   "device_memory" };

size_t timings_bucket_count(size_t ranks)
{
    return MAX(MIN(BUCKETS_OF_JOB / MAX(ranks, 1), MOST_BUCKETS), FEWEST_BUCKETS);
}

double timings_own_work(const float phases[PHASE_COUNT])
{
    double sum = 0;
    for (size_t i = 0; i < TIMING_WAIT; i++)
        sum += phases[i];
    return sum;
}

static void join(struct time_bucket *into, const struct time_bucket *other)
{
    into->steps += other->steps;
    float share = other->steps ? (float)other->steps / (float)into->steps : 0;
    for (size_t i = 0; i < TIMING_COUNT; i++)
        into->means[i] += (other->means[i] - into->means[i]) * share;
}

struct time_bucket timings_at(const struct timings *timings, size_t bucket_count, unsigned shift,
                              size_t index)
{
    struct time_bucket joined = { 0 };
    size_t width = (size_t)1 << (shift - timings->shift);
    for (size_t at = index * width; timings->buckets && at < MIN((index + 1) * width, bucket_count); at++)
        join(&joined, &timings->buckets[at]);
    return joined;
}

static int compare_by_work(const void *left, const void *right)
{
    double a = timings_own_work(left), b = timings_own_work(right);
    return (a > b) - (a < b);
}

/* A step in which the rank validates, saves or compiles is not what its steps are like. */
static void close_window(struct timings *timings)
{
    enum { KEPT = WINDOW_STEPS - SLOWEST_LEFT_OUT };
    qsort(timings->window, WINDOW_STEPS, sizeof *timings->window, compare_by_work);
    for (size_t phase = 0; phase < PHASE_COUNT; phase++) {
        timings->typical[phase] = 0;
        for (size_t row = 0; row < KEPT; row++)
            timings->typical[phase] += timings->window[row][phase] / KEPT;
    }
    timings->typical_step = timings->last_step;
    timings->filled = 0;
    timings->windows++;
}

bool timings_add(struct timings *timings, size_t bucket_count, int64_t step, const float values[TIMING_COUNT])
{
    if (step <= timings->last_step)
        return false;
    struct time_bucket one = { .steps = 1 };
    for (size_t i = 0; i < TIMING_COUNT; i++)
        one.means[i] = values[i] > 0 ? fminf(values[i], LARGEST_VALUE) : 0;
    if (!timings->buckets)
        timings->buckets = xcalloc(bucket_count, sizeof *timings->buckets);
    for (; (size_t)step >> timings->shift >= bucket_count; timings->shift++)
        for (size_t at = 0; at < bucket_count; at++)
            timings->buckets[at] = timings_at(timings, bucket_count, timings->shift + 1, at);
    join(&timings->buckets[step >> timings->shift], &one);
    timings->last_step = step;

    memcpy(timings->window[timings->filled++], one.means, sizeof *timings->window);
    if (timings->filled < WINDOW_STEPS)
        return false;
    close_window(timings);
    return true;
}

void timings_clear(struct timings *timings)
{
    free(timings->buckets);
    *timings = (struct timings){ 0 };
}
