/* All the sessions, and what they share. */
#pragma once

#include "streams/debugger/session.h"

enum { MAX_NAMED_SESSIONS = 256 };

struct debugger {
    struct session_host host;
    VECTOR(struct session *) sessions; /* by id; the first is session 0 */
    int64_t last_id;
};

struct debugger *debugger_new(size_t live_bytes, size_t dump_bytes, struct session_subscriber subscriber);
void debugger_free(struct debugger *debugger);

/* A session's address lasts only until the end of the turn: keep its id. Both give NULL if there is none. */
struct session *debugger_find(const struct debugger *debugger, int64_t id);
struct session *debugger_find_named(const struct debugger *debugger, const struct session_traits *traits,
                                    struct span name);

/* For a named job, the session that ended longest ago makes room. */
struct session *debugger_add(struct debugger *debugger, const struct session_traits *traits, struct span name,
                             struct error *err);
void debugger_remove(struct debugger *debugger, struct session *session);

size_t debugger_count(const struct debugger *debugger, const struct session_traits *traits);

/* Acts on the deadlines that have passed, and announces those that remain. */
void debugger_expire(struct debugger *debugger);
void debugger_disconnect(struct debugger *debugger, uint64_t connection);
