/* A server's copy of a job whose own folder it cannot see, as on another machine. It has no saved step. */
#pragma once

#include "base/task.h"
#include "streams/jobs/eviction.h"

struct mirror {
    struct history history;
    struct task trimming;
    struct eviction eviction;
    double trimmed_at;
    bool is_due_again, is_full;
};

void mirror_open(struct mirror *mirror, struct history history, struct scheduler *scheduler);
void mirror_close(struct mirror *mirror);

/* Unless the job has a file of that name here, which may be NULL. Only a folder that is no copy has a lock.
 */
bool mirror_wants(const struct mirror *mirror, struct span id, const char *unless_file);

/* Takes back the status of a `stepscope run` whose ranks have turned out to be part of another job. */
void mirror_withdraw(const struct mirror *mirror, struct span id);

/* Replaces a status file, or writes into a file of curves. Neither waits for the disk. */
bool mirror_write(struct mirror *mirror, struct span id, struct span name, int64_t offset,
                  struct span content, struct error *err);

/* Only news of a job makes a server trim, so that a mere look at a history never costs any of it. */
void mirror_trim(struct mirror *mirror);
