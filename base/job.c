#include "base/job.h"

#include "base/memory.h"

void job_cancel(struct job *job)
{
    if (!job_is_in_line(job))
        return;
    job->place.previous->next = job->place.next;
    job->place.next->previous = job->place.previous;
    job->place = (struct job_line){ 0 };
}

void job_wait(struct job *job, struct job_line *waiters)
{
    job_cancel(job);
    if (!waiters->next)
        *waiters = (struct job_line){ waiters, waiters };
    job->place = (struct job_line){ .next = waiters, .previous = waiters->previous };
    waiters->previous->next = &job->place;
    waiters->previous = &job->place;
}

void job_schedule(struct job *job)
{
    struct scheduler *scheduler = job->scheduler;
    bool was_idle = job_line_is_empty(&scheduler->ready);
    job_wait(job, &scheduler->ready);
    if (was_idle && scheduler->on_ready)
        scheduler->on_ready(scheduler);
}

void job_wake_all(struct job_line *waiters)
{
    while (!job_line_is_empty(waiters))
        job_schedule(container_of(waiters->next, struct job, place));
}

const char *scheduler_run_one(struct scheduler *scheduler)
{
    if (job_line_is_empty(&scheduler->ready))
        return NULL;
    struct job *job = container_of(scheduler->ready.next, struct job, place);
    const char *name = job->name ? job->name : "a job";
    job_cancel(job);
    job->run(job);
    return name;
}
