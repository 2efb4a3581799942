/* Finds the ranks whose own work takes so much longer than the others' that those wait for them. */
#pragma once

#include "streams/jobs/world.h"

/* The slowest of those that it newly finds gets the instruction "straggler", and reports them all. */
void stragglers_judge(struct world *world);
