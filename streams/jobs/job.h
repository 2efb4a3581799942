/* One job, put together from the status files of `stepscope run` and of each of its processes. */
#pragma once

#include "base/field.h"
#include "streams/jobs/findings.h"
#include "streams/jobs/history.h"

#define JOB_STATUS_MAX_BYTES (16 * MIB)

enum { JOB_FORMAT_VERSION = 1 };

enum job_state { JOB_RUNNING, JOB_FINISHED, JOB_FAILED, JOB_STOPPED, JOB_STOPPED_AT_FINDING, JOB_LOST };

struct job_process {
    const char *stem; /* of its files' names */
    json_t *status;
    int64_t rank;
    size_t attempt; /* from 1 */
};

/* A process group, a process that trains alone, or a restart of either. */
struct attempt {
    const struct job_process *processes; /* by rank */
    size_t count;
};

struct job {
    char id[JOB_ID_SIZE];
    json_t *run;      /* the status of `stepscope run`; NULL if the job had none */
    json_t *statuses; /* of the processes, by stem */
    json_t *damage;   /* by the name of each file that has some, what it is */

    /* What its folder shows. */
    bool has_lock_file, is_locked, has_step;
    double modified;

    /* Set by job_conclude, until the next job_take_file. */
    enum job_state state;
    VECTOR(struct job_process) processes;
    VECTOR(struct attempt) attempts;
    struct findings findings;
};

void job_init(struct job *job, const char *id);
void job_free(struct job *job);

/* A status file has an object on each line, and a damaged line costs only itself. The result has the
 * members of all but the findings, and those as "findings". It replaces the last file of that name. */
json_t *job_take_file(struct job *job, struct span name, struct span text);
void job_note_damage(struct job *job, struct span name, const char *reason);

void job_conclude(struct job *job);

/* The status that has the job's name, command and ending: of `run`, or else of its only process. */
const json_t *job_heading(const struct job *job);

/* Whether a status tells of a failure that did not follow from another rank's. */
bool job_has_first_failure(const json_t *status);

bool job_is_settled(const struct job *job); /* nothing more will be written */
int64_t job_steps(const struct job *job);
int64_t job_attempt_steps(const struct attempt *attempt);

/* Each writes members into an open object: docs/api/jobs.md. */
void job_emit_summary(struct buffer *out, const struct job *job);
void job_emit_report(struct buffer *out, const struct job *job);
void job_emit(struct buffer *out, const struct job *job); /* both, and how it was set up */

/* What two jobs can differ in, as one flat object. The caller owns it. */
json_t *job_setup(const struct job *job, const struct attempt *attempt);
