/* What `check` and `diff` share: a private server for their dumps, progress, and the verdict. */
#pragma once

#include "clients/terminal/service.h"
#include "clients/terminal/text.h"

#define ANALYSIS_PACE "wait=0.25"

/* Asks a target that has ANALYSIS_PACE until the work is done, and shows progress at a terminal. */
json_t *analysis_await(struct api *api, const char *target, struct error *err);

/* Opens the dumps, and asks `route` of the first, with `query` after it, until the work is done. The second
 * dump, if there is one, is passed as `other`. The caller owns the reply; on failure it has been reported. */
json_t *analysis_run(const char *const *dumps, size_t count, const char *route, const char *query);

/* "Read 290 tensors (1.2 MiB).", and what could not be read. */
void analysis_describe_progress(struct buffer *out, const json_t *reply, const char *verb);

/* Prints the reply as JSON, or else the text. Frees both, and returns the exit status. */
int analysis_finish(json_t *reply, struct buffer *text, bool as_json);
