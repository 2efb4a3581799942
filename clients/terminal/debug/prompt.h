/* The prompt: reads commands at a terminal, and tells meanwhile what happens to the job. */
#pragma once

#include "clients/terminal/debug/console.h"

/* Returns when the user leaves, or with false after saying why there is no prompt. */
bool prompt_converse(struct console *console);

/* The prompt of `stepscope run`, for a job whose stop and findings have just been told, the first of which
 * is `cause`, or NULL. It returns when the job ends, too. The caller owns the result's findings.
 * `mailbox` and `processes` are as in struct console. */
struct told prompt_for_job(struct remote *remote, const json_t *cause, const char *mailbox,
                           const json_t *processes);
