/* What a rank has told of the stop at which it stays: its variables, and whether its update can be skipped.
 */
#pragma once

#include "base/blob.h"

#define STAY_MAX_FRAMES_BYTES (128 * KIB) /* of one rank */
#define STAY_FRAMES_BUDGET (32 * MIB)     /* of all jobs */

/* All zeros is empty. */
struct stay {
    bool is_told;
    int64_t step;
    char *skip_obstacle; /* NULL if there is none */
    struct blob *frames; /* a JSON array; NULL if it sent none, or they did not fit */
    size_t *charged_to;
};

/* In the place of the last one. `used` counts the bytes of all that share the budget, and must outlive it. */
void stay_take(struct stay *stay, int64_t step, struct span frames, const char *skip_obstacle, size_t *used);
void stay_clear(struct stay *stay);
