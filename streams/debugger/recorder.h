/* The flight recorder: a few numbers for every step of one rank, within a budget. When it is full the
 * older half is merged in pairs, keeping extremes, so recent steps stay exact and no spike is lost. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

enum { RECORDER_MAX_SERIES = 65536, RECORDER_MAX_NAME = 1024 };

/* With no finite value, `min` is above `max`. */
struct extremes {
    float min, max;
    uint32_t nonfinite;
};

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
    return MIN(16 * MIB, 128 * MIB / ranks);
}

bool recorder_add_series(struct recorder *recorder, struct span name, struct error *err);

/* `values` is a little-endian float32 for each of the first series. A step that is not after the last one
 * is merged into that. */
bool recorder_add_sample(struct recorder *recorder, int64_t step, struct span values, struct error *err);
void recorder_clear(struct recorder *recorder);

/* Divides what was recorded within `wanted` into at most `most` ranges. Returns how many. */
size_t recorder_divide(const struct recorder *recorder, struct step_range wanted, struct step_range *ranges,
                       size_t most);

/* One series over each of some rising ranges. */
void recorder_extents(const struct recorder *recorder, size_t series, const struct step_range *ranges,
                      size_t count, struct extremes *extents);
