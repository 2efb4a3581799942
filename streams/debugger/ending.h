/* What becomes of a session when its ranks and its job go. */
#pragma once

#include "streams/debugger/session.h"

/* The job ends with its last rank. */
void ending_of_rank(struct session *session, struct rank *rank, enum ending why);
void ending_of_job(struct session *session, enum ending why);

/* Drops the job and all that came from it, leaving rank 0 alone. Only saved watchpoints stay. */
void ending_forget_job(struct session *session);

void ending_of_session(struct session *session); /* frees it */
