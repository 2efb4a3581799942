/* The flight recorder: a few numbers for every step of one rank, within a budget. When it is full the
 * older half is merged in pairs, keeping extremes, so recent steps stay exact and no spike is lost. */
#pragma once

#include <math.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

enum { RECORDER_MAX_SERIES = 65536, RECORDER_MAX_NAME = 1024 };

/* With no finite value, `min` is above `max`. */
struct extremes {
    float min, max;
    uint32_t nonfinite;
};

#define NO_EXTENT ((struct extremes){ INFINITY, -INFINITY, 0 })

static inline struct extremes recorder_extent_of(float value)
{
    return isfinite(value) ? (struct extremes){ value, value, 0 }
                           : (struct extremes){ INFINITY, -INFINITY, 1 };
}

struct step_range {
    int64_t first, last;
};

/* All zeros but the budget is empty. */
struct recorder {
    size_t budget;
    size_t used;
    VECTOR(struct span) series;
    VECTOR(struct record *) records; /* by step */
    struct arena names;
};

/* For each of a job's ranks. */
static inline size_t recorder_budget(size_t ranks)
{
    return MIN(16 * MIB, (ranks > 1024 ? 64 : 128) * MIB / ranks);
}

bool recorder_add_series(struct recorder *recorder, struct span name, struct error *err);

/* `values` is a little-endian float32 for each of the first series. A step that is not after the last one
 * is merged into that. */
bool recorder_add_sample(struct recorder *recorder, int64_t step, struct span values, struct error *err);
void recorder_add_values(struct recorder *recorder, int64_t step, struct span values); /* unchecked */

/* A cell for each series at that step, to be filled in; NULL if the step has been merged with others. */
struct extremes *recorder_open_step(struct recorder *recorder, int64_t step);

void recorder_clear(struct recorder *recorder);

/* Divides what was recorded within `wanted` into at most `most` ranges. Returns how many. */
size_t recorder_divide(const struct recorder *recorder, struct step_range wanted, struct step_range *ranges,
                       size_t most);

/* Widens `extent` by one series over the steps. */
void recorder_widen(const struct recorder *recorder, size_t series, struct step_range steps,
                    struct extremes *extent);
