/* Watched jobs as runs: each attempt's curves are one. It is a member of struct runs.
 *
 * A history may hold more than memory should, so only its newest jobs and those that are asked for by id
 * are runs, and only for as long as someone keeps asking. */
#pragma once

#include "base/task.h"
#include "streams/jobs/job_list.h"

enum { WATCHED_NEWEST = 20, WATCHED_ID_SIZE = 64 };

struct watched_job {
    char id[JOB_ID_SIZE];
    double asked_at, folder_changed;
    size_t read_for; /* so many of `included` */
    bool is_stale, is_settled;
    VECTOR(char *) included; /* the ids of runs that were asked for */
    VECTOR(struct run *) runs;
};

struct watched {
    const struct history *history;
    struct task task;
    struct task_line waiters;   /* woken when it is no longer busy */
    void (*on_use)(void *runs); /* told when watched_tick is needed again */
    VECTOR(struct watched_job) jobs;
    double newest_asked_at;

    struct job_list listing;
    bool must_list;
    struct job_walk walk;
    struct job job; /* that is being read */
};

void watched_open(struct watched *watched, const struct history *history, struct scheduler *scheduler);
void watched_close(struct watched *watched);

/* These make runs, which are there once it is no longer busy. `is_afresh` looks at the disk now. */
void watched_include_newest(struct watched *watched, bool is_afresh);
void watched_include(struct watched *watched, struct span run_id); /* any other id is ignored */

static inline bool watched_is_busy(const struct watched *watched)
{
    return task_is_in_line(&watched->task);
}

/* "job:ID:ATTEMPT", and then ":norms" for the run that has each parameter's gradient norm. */
void watched_name_run(char id[static WATCHED_ID_SIZE], const char *job, size_t attempt, bool is_norms);

/* Every second or so: follows the jobs, and lets go of those that nobody wants. True if it should come again.
 */
bool watched_tick(struct watched *watched);
