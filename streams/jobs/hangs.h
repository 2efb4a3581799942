/* Tells a job that is stuck from one that is busy, and finds the ranks that hold it up.
 *
 * The verdict goes to one rank as the instruction "hang". That rank words it and reports it like any finding
 * of its own, so the team's settings, the history and the terminal need no second path. */
#pragma once

#include "streams/jobs/world.h"

/* Sets `hang` and each rank's `is_culprit`. */
void hangs_judge(struct world *world);

const char *hangs_cause_name(enum hang_cause cause); /* NULL for none */
