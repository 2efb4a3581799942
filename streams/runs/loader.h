/* Reads the runs' files in the background. A run that someone has asked for, or has little to read, goes
 * before the others, so that a live curve never waits for an archive. It is a member of struct runs. */
#pragma once

#include "base/task.h"
#include "streams/runs/run.h"

TAILQ_HEAD(run_queue, run);

struct loader {
    struct task task;
    struct run_queue urgent;  /* these take turns */
    struct run_queue backlog; /* these are read one after another */
    struct buffer scratch;
};

void loader_open(struct loader *loader, struct scheduler *scheduler);
void loader_close(struct loader *loader);

/* Call it when a run may have something to read. */
void loader_consider(struct loader *loader, struct run *run);

/* The same, for a run that someone is waiting to see. */
void loader_hurry(struct loader *loader, struct run *run);

bool loader_has_lineage_to_read(const struct loader *loader);

void loader_forget(struct run *run);
