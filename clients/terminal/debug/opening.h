/* From a job or a dump to its session, which each of these leaves chosen. */
#pragma once

#include "clients/terminal/remote.h"

/* Waits until the dump of that session has been read. */
bool opening_await_dump(struct remote *remote, const char *session, struct error *err);

/* `job` is as the history describes it. If it has no live session here, none is chosen. */
bool opening_find_live(struct remote *remote, const json_t *job, struct error *err);
bool opening_of_saved_step(struct remote *remote, const json_t *job, struct error *err);
