/* A named job's watchpoints, kept in the workspace. docs/deployment.md has the format. */
#pragma once

#include "handlers/app.h"
#include "streams/debugger/session.h"

/* For a session that is new. A file that cannot be read is logged, and left as it is. */
void saved_watchpoints_load(const struct app *app, struct session *session);

/* Whether the next job of that name may be given watchpoints, and so should ask before its first step. */
bool saved_watchpoints_await(const struct app *app, struct span name);

enum { SAVE_ALL = 0, SAVE_NONE = -1 };

/* Saves all but the watchpoint with the id `except`. It does nothing unless the session is a named job's. */
bool saved_watchpoints_write(const struct app *app, struct session *session, int64_t except,
                             struct error *err);
