/* A process that a signal ends cannot say so. We notice that it has gone, and finish its status for it.
 * clients/python/src/stepscope/progress/faults.py has the files that it and its launcher leave. */
#pragma once

#include "clients/terminal/run/child.h"
#include "clients/terminal/run/report.h"

/* Set `folder`, and leave the rest zero. */
struct crashes {
    const char *folder;            /* the mailbox */
    double looked_at, oom_kill_at; /* on the steady clock */
    long long oom_kills;
};

/* The next process that has crashed: its status, with the ending and the finding added, or NULL. The caller
 * owns that, and is to put it in the place of the one of `*stem`. */
json_t *crashes_find(struct crashes *crashes, const struct report *report, const struct child *child,
                     const char **stem);

/* Whether the out-of-memory killer has just ended some process on this machine. */
bool crashes_follow_oom_kill(const struct crashes *crashes);
