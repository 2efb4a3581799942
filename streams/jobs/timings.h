/* Where one rank's time goes: all its steps in a few buckets, and what its latest steps are like. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The phases are in seconds, and add up to the step. Memory is in MiB. This is the order on the wire. */
enum timing {
    TIMING_DATA,
    TIMING_FORWARD,
    TIMING_BACKWARD,
    TIMING_UPDATE,
    TIMING_OTHER,
    TIMING_WAIT, /* for other ranks. The phases before it are the rank's own work */
    TIMING_DEVICE,
    TIMING_MEMORY,
    TIMING_DEVICE_MEMORY,
    TIMING_COUNT,
    PHASE_COUNT = TIMING_MEMORY,
};

enum { WINDOW_STEPS = 10 };

extern const char *const TIMING_NAMES[TIMING_COUNT];

struct time_bucket {
    float means[TIMING_COUNT];
    uint32_t steps;
};

/* All zeros is empty. */
struct timings {
    struct time_bucket *buckets; /* step S is in bucket S >> shift */
    unsigned shift;
    int64_t last_step;
    float window[WINDOW_STEPS][PHASE_COUNT];
    size_t filled;
    uint64_t windows;           /* that have been filled */
    float typical[PHASE_COUNT]; /* of the last one's steps, less the two slowest */
    int64_t typical_step;       /* the last of those */
};

/* For each of a job's ranks. */
size_t timings_bucket_count(size_t ranks);

/* True if that has filled a window. A step that is not after the last one is left out. */
bool timings_add(struct timings *timings, size_t bucket_count, int64_t step,
                 const float values[TIMING_COUNT]);

/* The steps of bucket `index` at a shift that is no less than its own. */
struct time_bucket timings_at(const struct timings *timings, size_t bucket_count, unsigned shift,
                              size_t index);

double timings_own_work(const float phases[PHASE_COUNT]);
void timings_clear(struct timings *timings);
