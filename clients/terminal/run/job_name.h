/* Choosing a job's name, and with it its session. */
#pragma once

#include "base/options.h"
#include "clients/terminal/remote.h"

struct job_name {
    char text[256];
    int claim; /* held for as long as the job runs; may be -1 */
};

/* The script's name, so that its next run finds the same watchpoints. If a running job has that name, or
 * one that is starting on this machine, it is "train.py (2)" and so on. */
void job_name_choose(struct job_name *name, const word_list *command, const struct remote *remote);
