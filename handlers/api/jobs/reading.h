/* Reading a job of the history for a request. */
#pragma once

#include "handlers/api/long_reply.h"
#include "handlers/api/routes.h"
#include "streams/jobs/mirror.h"

/* All zeros has not begun. It must last as long as the request. */
struct reading {
    struct job_walk walk;
    struct job job;
    bool has_begun, is_whole;
};

static inline const struct history *reading_history(const struct request *req)
{
    return &((const struct app *)req->context)->mirror->history;
}

/* Reads for as long as the turn lasts. */
enum outcome reading_step(struct reading *reading, struct request *req, struct span id);
