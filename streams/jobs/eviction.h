/* Trims a history to its size: tensors go first, then curves, and findings last. */
#pragma once

#include "streams/jobs/job_list.h"

/* Set the list's history, and leave the rest zero. */
struct eviction {
    struct job_list list;
    VECTOR(struct job_list_entry *) by_age; /* the longest unwritten first */
    uint64_t bytes[PART_COUNT];
    size_t rule, at;
    struct job_walk walk;
};

enum outcome eviction_step(struct eviction *self, struct error *err);
bool eviction_fell_short(const struct eviction *self); /* what is left is of running jobs, and too much */
void eviction_free(struct eviction *self);
