/* The part of the workspace where jobs are remembered, a folder for each. docs/history.md has the formats.
 *
 * A job's own processes write its folder, each to files of its own. So nothing is lost with a server, no
 * server waits for the disk, and any number of them can share a history. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define HISTORY_SIZE_HELP "the most that the history of jobs takes, as in 500M; 0 keeps none (default: 1G)"

#define JOB_PREFIX "job:" /* before an id, it names the job's saved step or its runs */

/* In a job's folder. */
#define JOB_RUN_FILE "job.jsonl"
#define JOB_LOCK_FILE "lock"
#define JOB_STEP_FOLDER "step"
#define JOB_STATUS_SUFFIX ".jsonl"
#define JOB_CURVES_SUFFIX ".curves"
#define JOB_NORMS_SUFFIX ".norms.curves"

enum { JOB_ID_SIZE = sizeof "20260102-030405-678abc" };

struct history {
    const char *folder; /* absolute; it need not exist */
    uint64_t size;
    bool is_size_given;
};

/* What is NULL comes from the environment, or has its default. The arena keeps the folder's name. */
bool history_open(struct history *history, struct arena *arena, const char *workspace, const char *size,
                  struct error *err);

const char *history_default_workspace(struct arena *arena);

/* A number, of MiB unless it has one of the units B, K, M, G and T. */
bool history_parse_size(const char *text, uint64_t *size, struct error *err);

/* Leaves a size that was given for later programs, so that none trims to less only for want of being told. */
void history_keep_size(const struct history *history);

/* An id is the time in UTC and three random digits, so ids sort by age. */
bool history_is_id(struct span text);
void history_make_id(char id[static JOB_ID_SIZE]);
