/* Work that is done a little at a time, and waiting without blocking.
 *
 * A job is in at most one line: the scheduler's, where it will get a turn, or a line of waiters, from
 * which job_wake_all moves it to the scheduler's. Waking only queues, so nothing runs under the caller.
 * A turn should take well under a millisecond. The reactor owns the clock and gives out the turns.
 * Parked requests and calls are jobs too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A ring through its members. All zeros is an empty line. It must not move while jobs are in it. */
struct job_line {
    struct job_line *next;
    struct job_line *previous;
};

struct scheduler {
    struct job_line ready;
    void (*on_ready)(struct scheduler *); /* called when `ready` stops being empty; may be NULL */
};

struct job {
    const char *name; /* logged when a turn is slow */
    /* One turn. The job is in no line then: it may schedule itself again, wait, or free itself. */
    void (*run)(struct job *);
    struct scheduler *scheduler;
    struct job_line place;
};

/* Gives the job a turn soon, taking it out of any line of waiters. */
void job_schedule(struct job *job);
void job_wait(struct job *job, struct job_line *waiters);
void job_cancel(struct job *job); /* takes it out of whichever line it is in, if any */

static inline bool job_is_in_line(const struct job *job)
{
    return job->place.next != NULL;
}

static inline bool job_line_is_empty(const struct job_line *line)
{
    return !line->next || line->next == line;
}

/* Schedules everyone in the line. Call it before freeing a line, too. */
void job_wake_all(struct job_line *waiters);

/* Gives the next ready job its turn and returns its name, or NULL if none was ready. */
const char *scheduler_run_one(struct scheduler *scheduler);
