/* Goes through one job's folder an entry at a time, to read it or to delete a part of it. */
#pragma once

#include <fts.h>

#include "streams/jobs/job.h"

/* In the order in which they are evicted. */
enum job_part { PART_STEP, PART_CURVES, PART_STATUS, PART_COUNT };

extern const struct error_kind NO_SUCH_JOB;

struct job_walk {
    FTS *entries;
    uint64_t bytes[PART_COUNT]; /* on the disk, of what was read or deleted */
};

/* False if the history has no such job. Call job_walk_end in either case. */
bool job_walk_begin(struct job_walk *walk, const struct history *history, struct span id, struct error *err);
void job_walk_end(struct job_walk *walk);

/* Reads into a job that has had job_init, and concludes it. Only with `measures_step` is the dump entered. */
enum outcome job_walk_read_step(struct job_walk *walk, struct job *job, bool measures_step);

/* Deletes the files of one part that were last written before that time. PART_STATUS takes all with it. */
enum outcome job_walk_delete_step(struct job_walk *walk, enum job_part part, double before);
