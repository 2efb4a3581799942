/* Work that is done a little at a time, and waiting without blocking.
 *
 * A task is in at most one line: the scheduler's, where it will get a turn, or a line of waiters, from
 * which task_wake_all moves it to the scheduler's. Waking only queues, so nothing runs under the caller.
 * The reactor gives out the turns. Work that takes several pieces in one asks task_has_time between them.
 * Parked requests and calls are tasks too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A ring through its members. All zeros is an empty line. It must not move while tasks are in it. */
struct task_line {
    struct task_line *next;
    struct task_line *previous;
};

struct scheduler {
    struct task_line ready;
    void (*on_ready)(struct scheduler *); /* called when `ready` stops being empty; may be NULL */
};

struct task {
    const char *name; /* logged when a turn is slow */
    /* One turn. The task is in no line then: it may schedule itself again, wait, or free itself. */
    void (*run)(struct task *);
    struct scheduler *scheduler;
    struct task_line place;
};

/* Gives the task a turn soon, taking it out of any line of waiters. */
void task_schedule(struct task *task);
void task_wait(struct task *task, struct task_line *waiters);
void task_cancel(struct task *task); /* takes it out of whichever line it is in, if any */

static inline bool task_is_in_line(const struct task *task)
{
    return task->place.next != NULL;
}

static inline bool task_line_is_empty(const struct task_line *line)
{
    return !line->next || line->next == line;
}

/* Schedules everyone in the line. Call it before freeing a line, too. */
void task_wake_all(struct task_line *waiters);

/* Gives the next ready task its turn and returns its name, or NULL if none was ready. */
const char *task_run_next(struct scheduler *scheduler);

/* The one clock of a turn. It starts at the first question, so what comes before that is not counted. */
void task_begin_turn(void);
bool task_has_time(void);
