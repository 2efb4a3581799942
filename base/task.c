#include "base/task.h"

#include "base/clock.h"
#include "base/memory.h"

/* The sanitized build ends a turn at every chance, so that its tests try every way of resuming. */
#ifdef __SANITIZE_ADDRESS__
#define TURN_SECONDS (-1.0)
#else
#define TURN_SECONDS 0.0006
#endif

static double turn_ends; /* 0 until the clock has started */

void task_begin_turn(void)
{
    turn_ends = 0;
}

bool task_has_time(void)
{
    double now = clock_steady();
    if (!turn_ends)
        turn_ends = now + TURN_SECONDS;
    return now < turn_ends;
}

void task_cancel(struct task *task)
{
    if (!task_is_in_line(task))
        return;
    task->place.previous->next = task->place.next;
    task->place.next->previous = task->place.previous;
    task->place = (struct task_line){ 0 };
}

void task_wait(struct task *task, struct task_line *waiters)
{
    task_cancel(task);
    if (!waiters->next)
        *waiters = (struct task_line){ waiters, waiters };
    task->place = (struct task_line){ .next = waiters, .previous = waiters->previous };
    waiters->previous->next = &task->place;
    waiters->previous = &task->place;
}

void task_schedule(struct task *task)
{
    struct scheduler *scheduler = task->scheduler;
    bool was_idle = task_line_is_empty(&scheduler->ready);
    task_wait(task, &scheduler->ready);
    if (was_idle && scheduler->on_ready)
        scheduler->on_ready(scheduler);
}

void task_wake_all(struct task_line *waiters)
{
    while (!task_line_is_empty(waiters))
        task_schedule(container_of(waiters->next, struct task, place));
}

const char *task_run_next(struct scheduler *scheduler)
{
    if (task_line_is_empty(&scheduler->ready))
        return NULL;
    struct task *task = container_of(scheduler->ready.next, struct task, place);
    const char *name = task->name ? task->name : "a task";
    task_cancel(task);
    task_begin_turn();
    task->run(task);
    return name;
}
