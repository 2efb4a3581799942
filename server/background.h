/* `stepscope start` and `stop`, for those who come from MindInsight.
 *
 * A started server listens on an abstract socket named after its user and port. `stop` learns its process
 * from that socket, so there is no pid file to go stale. */
#pragma once

#include "handlers/app.h"

/* Forks. The parent exits once the child has detached, or else with the child's status. */
void background_fork(void);

/* In the child, once it is serving: becomes findable, logs to the workspace, and lets the parent go. */
bool background_detach(const struct app *app, struct error *err);

int background_stop_command(int argc, char **argv);
