/* `stepscope run`, for the commands that are built on it. */
#pragma once

#include "base/options.h"
#include "clients/terminal/member.h"

/* Runs the command with the saved step of that folder in the place of its first, and keeps nothing of it.
 * `*outcome` gets the "findings", and the "statuses" of its processes. False after saying
 * why it could not begin. */
bool run_saved_step(const char *folder, const word_list *command, bool pauses, json_t **outcome);
