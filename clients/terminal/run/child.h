/* The training job's process. It must behave as it would if the shell had started it. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct child {
    pid_t pid;
    bool has_own_group;
    bool ended;
    bool was_told_to_end; /* so a SIGKILL after that is no crash */
    int exit_status;      /* as a shell would give it */
    int fatal_signal;     /* or 0 */
};

/* With `shares_terminal` it becomes a foreground process group of its own, as under gdb, so that Ctrl-C at
 * our prompt does not reach it. After a failure, `exit_status` is set. */
bool child_start(struct child *child, char *const *argv, bool shares_terminal, struct error *err);

/* Passes on the signals that we got, and notes whether it has ended. Does not block. */
void child_attend(struct child *child);

void child_signal(const struct child *child, int number);

/* The keyboard goes to us, and back to the job. */
void child_take_terminal(const struct child *child);
void child_return_terminal(const struct child *child);
