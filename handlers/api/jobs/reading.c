#include "handlers/api/jobs/reading.h"

static void free_reading(void *subject)
{
    struct reading *reading = subject;
    job_walk_end(&reading->walk);
    job_free(&reading->job);
}

enum outcome reading_step(struct reading *reading, struct request *req, struct span id)
{
    if (!reading->has_begun) {
        reading->has_begun = true;
        arena_defer(&req->arena, free_reading, reading);
        if (!job_walk_begin(&reading->walk, reading_history(req), id, &req->error))
            return FAILED;
        job_init(&reading->job, id.ptr);
    }
    while (!reading->is_whole && job_walk_read_step(&reading->walk, &reading->job, false) == AGAIN)
        if (!task_has_time())
            return AGAIN;
    reading->is_whole = true;
    return DONE;
}
