/* Live jobs coming and going: hello, goodbye, heartbeats, and whose connection speaks for a rank. */
#pragma once

#include "streams/debugger/target.h"

enum { MAX_WORLD_SIZE = 1 << 17 };

/* Who a call comes from. */
struct caller {
    int64_t rank;
    int64_t world_size;
    int64_t process; /* or 0 */
    bool starts_running;
    uint64_t connection;
    const char *address;
    struct span job_id; /* in the history, or empty */
    int64_t launch;     /* the same for all the ranks of a job; or 0 */
};

/* Whether the session's job has a place for the caller, which no process has had yet. */
bool presence_is_further_rank(const struct session *session, const struct caller *caller);

/* Whether a hello would displace another process's job, which a caller with a process id never does. */
bool presence_is_taken(const struct session *session, const struct caller *caller);

/* Before a hello, until it is DONE: the work that grows with the ranks of the new job, and of the old. */
enum outcome presence_make_way(struct session *session, const struct caller *caller);

/* Returns whether we can debug that version. */
bool presence_hello(struct session *session, const struct caller *caller, const struct job_report *report);

/* The caller's rank, or NULL if it has not said hello or has been replaced. */
struct rank *presence_find_rank(struct session *session, const struct caller *caller, struct error *err);

bool presence_heartbeat(struct session *session, const struct caller *caller, int64_t period,
                        struct error *err);

void presence_expire(struct session *session, double now);
void presence_disconnect(struct session *session, uint64_t connection);
