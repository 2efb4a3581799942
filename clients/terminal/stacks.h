/* Where a job's ranks are, as people read it. docs/api/jobs.md has the JSON. */
#pragma once

#include "clients/terminal/remote.h"
#include "clients/terminal/text.h"

/* Asks the ranks. The caller owns the reply. */
json_t *stacks_fetch(struct remote *remote, struct error *err);

/* Without `shows_all`, a stack has the user's own lines and the innermost one. */
void stacks_describe(struct buffer *out, const json_t *reply, bool shows_all);

/* The ranks that have not come to the pause, and where they are. Nothing if all have. */
void stacks_describe_awaited(struct buffer *out, struct remote *remote);
