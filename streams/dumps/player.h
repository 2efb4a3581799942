/* A dump as the source of a session. Each rank is a job that takes commands as a live one does. */
#pragma once

#include "streams/debugger/session.h"
#include "streams/dumps/dump.h"

/* Takes over the dump. The session is pending until it has loaded. */
void player_start(struct session *session, struct dump *dump, size_t max_nodes, struct scheduler *scheduler);

/* The session's dump, once it has loaded. Otherwise, and for a live job, NULL. */
const struct dump *player_dump(const struct session *session);

enum { PLAYER_KEPT_DIFFS = 16 };

struct kept_diff {
    struct diff *diff;
    uint64_t partner; /* the job_serial of the other session */
};

/* Long work on a dump, which is kept with it between requests and freed with it. */
struct analyses {
    struct dump_check *check;
    struct kept_diff diffs[PLAYER_KEPT_DIFFS]; /* the one last asked for first */
};

struct analyses *player_analyses(const struct session *session);

/* Someone has asked about the session, which may be of any kind. */
void player_note_use(const struct session *session);
double player_last_use(const struct session *session); /* on the steady clock; 0 if it has no dump */

/* Whether the session shows the folder as it was when `dump` was opened. */
bool player_is_of(const struct session *session, const struct dump *dump);
