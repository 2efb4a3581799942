/* Running, pausing and ending the job. */
#pragma once

#include "streams/debugger/session.h"

/* Each sends the watchpoint changes first. */
bool control_continue(struct session *session, struct run_plan run, struct error *err);
bool control_recheck(struct session *session, struct error *err);

bool control_pause(struct session *session, struct error *err);
void control_terminate(struct session *session);

/* Takes a dump to a step without checking it. */
bool control_jump(struct session *session, int64_t step, struct error *err);

/* For the rest of streams/debugger/. */

void control_queue_run(struct session *session, struct run_plan run, bool is_repeat);
void control_queue_exit(struct session *session); /* in the place of all else */

/* Empties the queues. Watchpoint changes are set aside, and a step that one rank has begun stays. */
void control_drop_commands(struct session *session);
