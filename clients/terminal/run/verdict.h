/* Says whether a saved step's fault is still there. */
#pragma once

#include "clients/terminal/text.h"

/* `saved` is the step.json of docs/fixing.md, and `outcome` is from run_saved_step. Gives the exit status.
 */
int verdict_describe(struct buffer *out, const json_t *saved, const json_t *outcome, bool is_same_command);
