/* Waiting for the job, and telling where it stands. */
#pragma once

#include "clients/terminal/debug/call.h"

/* Waits until the session has stopped more than `stops` times, or its job has gone. Ctrl-C pauses the job
 * and sets `*paused`; a second one gives up the wait. */
bool status_await_stop(struct call *call, long long stops, bool *paused);

/* Has the job check its watchpoints against this step again, and waits for the hits. */
bool status_recheck(struct call *call);

/* Whether the session has stopped, ended or got a job since that was last told. */
bool status_is_due(const struct console *console);

/* Tells where the job stands, with its new findings and its hits, and turns to the rank where they are.
 * `filter` is the one that the run was waiting for, or NULL. */
bool status_tell(struct call *call, const char *filter);

/* Whether the session has hits, and they are of the step at which it stands. */
bool status_has_current_hits(struct call *call);

/* Takes the session as it is now for told. */
void status_settle(struct console *console);

/* "paused at step 4 of 5", "ended at step 100" and the like. */
void status_describe_state(struct buffer *out, const json_t *session);

void status_turn_to_rank(struct call *call, long long rank);

static inline bool status_is_dump(const json_t *session)
{
    return member_is(session, "source", "dump");
}

/* A named job always says GPU, since MindInsight's page offers conditions by that word. */
static inline bool status_knows_backend(const json_t *session)
{
    return status_is_dump(session) || !member_exists(session, "name");
}

static inline bool status_is_at_last_step(const json_t *session)
{
    return status_is_dump(session) && member_int(session, "step") >= member_int(session, "total_steps");
}
