/* What a profile says of its devices, whichever tool recorded it. The functions follow turn.h. */
#pragma once

#include "streams/profiler/profile.h"
#include "streams/profiler/trace.h"

/* Every device of which there is any file, in numeric order. */
const struct names *device_ids(struct profile *profile);

/* In ms. The last three add up to the first. */
struct step_times {
    double total, input, compute, update;
};

struct step_times device_step_times(const struct parsed_file *steps, const struct cell *row);

/* What was not recorded is NAN. */
struct device {
    struct span id;
    size_t steps;
    struct step_times mean;
    double communication_ms, peak_bytes, capacity_bytes;
};

const struct device *device_load(struct profile *profile, struct span id);

struct ranks {
    const struct device **devices;
    size_t count;
    /* Ranks wait for each other in collectives, so this is the one with the most time outside them. */
    const struct device *slowest; /* NULL unless two have steps */
    double slowest_ms, others_ms; /* that time, and its mean over the rest */
};

const struct ranks *device_compare(struct profile *profile);

/* The traces that together are the device's timeline, on one clock. */
struct timeline {
    const struct trace **traces;
    size_t count, event_count;
    int64_t first, last;
};

const struct timeline *device_timeline(struct profile *profile, struct span id);

/* Memory in use, by time or by an operator's place in a MindSpore graph. */
struct memory_pool {
    struct span name;
    struct span graph; /* its id; absent for a curve by time */
    const struct events *curve;
    int64_t origin; /* the time that counts as 0 */
};

struct memory_pools {
    VECTOR(struct memory_pool) list;
};

const struct memory_pools *device_memory(struct profile *profile, struct span id);
