/* A named job's watchpoints, kept in the workspace. docs/deployment.md has the format. */
#pragma once

#include "streams/debugger/debugger.h"
#include "streams/workspace/state_file.h"

/* Reads them a little at a time. A file that cannot be read is logged, and left as it is. */
struct saved_reader *saved_reader_new(struct arena *arena, const char *workspace, struct span name);
enum outcome saved_reader_step(struct saved_reader *reader);
void saved_hand_over(struct saved_reader *reader, struct session *session); /* to one that is new */

/* Whether the next job of that name may be given watchpoints, and so should ask before its first step. */
bool saved_await_job(const struct debugger *debugger, const char *workspace, struct span name);

bool saved_forget(const char *workspace, struct span name, struct error *err);

enum { SAVE_ALL = 0, SAVE_NONE = -1 };

/* Saves all but the watchpoint with the id `except`, if the session outlives its job. */
bool saved_write(const char *workspace, struct session *session, int64_t except, struct error *err);
