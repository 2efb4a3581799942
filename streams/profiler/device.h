/* What a profile says of its devices, whichever tool recorded it. The functions follow turn.h. */
#pragma once

#include "streams/profiler/files.h"
#include "streams/profiler/profile.h"
#include "streams/profiler/trace_figures.h"

/* Every device of which there is any file, in numeric order. */
const struct names *device_ids(struct profile *profile);

/* What was not recorded is NAN. */
struct device {
    struct span id;
    const struct step *steps;
    size_t step_count;
    struct step mean;
    double communication_ms, peak_bytes, capacity_bytes;
    const struct trace_figures *figures; /* NULL for MindSpore's */
};

const struct device *device_load(struct profile *profile, struct span id);

/* How long the mean step waits for other ranks; 0 if that was not recorded. */
double device_waiting_ms(const struct device *device);

struct ranks {
    const struct device **devices;
    size_t count;
    /* Ranks wait for each other in collectives, so this is the one with the most time outside them. */
    const struct device *slowest; /* NULL unless two have steps */
    double slowest_ms, others_ms; /* that time, and its mean over the rest */
};

const struct ranks *device_compare(struct profile *profile);

/* The device's table of this name, or for an empty name its first; NULL if there is none. */
const struct operator_table *device_table(const struct profile *profile, struct span id, struct span name);

/* The column that ranks a table's rows. Where there is an accelerator, its time is the one that counts. */
struct span device_main_time(const struct operator_table *table, const struct parsed_file *file);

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
    const struct trace *trace; /* these two only where it comes from one */
    const struct pool *pool;
    int64_t origin; /* the time that counts as 0 */
};

struct memory_pools {
    VECTOR(struct memory_pool) list;
};

const struct memory_pools *device_memory(struct profile *profile, struct span id);
