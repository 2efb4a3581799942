/* All the sessions, and what they share. */
#pragma once

#include "streams/debugger/session.h"

enum { MAX_NAMED_SESSIONS = 256 };

#define ARRIVING_GRAPH_BYTES (2 * GIB)

/* How sessions reach the edge, which alone knows JSON and clocks that ring. */
struct debugger_subscriber {
    struct feed_event (*serialise)(const struct session *session, enum event_kind kind, struct span detail);
    void (*deadline_set)(void *context, double steady_time); /* call debugger_expire by then */
    void (*freed_much)(void *context);
};

struct debugger {
    VECTOR(struct session *) sessions; /* by id; the first is session 0 */
    int64_t last_id;
    struct tensor_budget live_budget, dump_budget;
    struct tensor_budget graph_budget; /* for graphs on their way */
    uint64_t newest_greeting;          /* the last connection to have said hello to session 0 */

    uint64_t revision;
    struct task_line watchers;
    const struct debugger_subscriber *subscriber;
    void *context;
};

struct debugger *debugger_new(size_t live_bytes, size_t dump_bytes,
                              const struct debugger_subscriber *subscriber, void *context);
void debugger_free(struct debugger *debugger);

/* A session's address lasts only until the end of the turn: keep its id. Both give NULL if there is none. */
struct session *debugger_find(const struct debugger *debugger, int64_t id);
struct session *debugger_find_named(const struct debugger *debugger, enum session_kind kind,
                                    struct span name);

/* For a named job, the session that ended longest ago makes room. */
struct session *debugger_add(struct debugger *debugger, enum session_kind kind, struct span name,
                             struct error *err);
void debugger_remove(struct debugger *debugger, struct session *session);

size_t debugger_count(const struct debugger *debugger, enum session_kind kind);

/* Acts on the deadlines that have passed, and announces those that remain. */
void debugger_expire(struct debugger *debugger);
void debugger_disconnect(struct debugger *debugger, uint64_t connection);
