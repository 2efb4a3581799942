#include "streams/debugger/debugger.h"

#include "base/clock.h"
#include "streams/debugger/ending.h"
#include "streams/debugger/presence.h"

struct debugger *debugger_new(size_t live_bytes, size_t dump_bytes, struct session_subscriber subscriber)
{
    struct debugger *debugger = xcalloc(1, sizeof *debugger);
    cache_init_budget(&debugger->host.live_budget, live_bytes);
    cache_init_budget(&debugger->host.dump_budget, dump_bytes);
    debugger->host.subscriber = subscriber;
    /* No revision from before a restart comes again. */
    debugger->host.revision = (uint64_t)(clock_wall() * 1e6);
    VECTOR_PUSH(&debugger->sessions, session_new(&debugger->host, 0, &SESSION_UNNAMED, (struct span){ 0 }));
    return debugger;
}

void debugger_free(struct debugger *debugger)
{
    VECTOR_RELEASE(&debugger->sessions, ending_of_session);
    free(debugger);
}

struct session *debugger_find(const struct debugger *debugger, int64_t id)
{
    return VECTOR_FIND_POINTER(session, &debugger->sessions, (*session)->id == id);
}

struct session *debugger_find_named(const struct debugger *debugger, const struct session_traits *traits,
                                    struct span name)
{
    return VECTOR_FIND_POINTER(session, &debugger->sessions,
                               (*session)->traits == traits && span_is(name, (*session)->name));
}

size_t debugger_count(const struct debugger *debugger, const struct session_traits *traits)
{
    size_t count = 0;
    VECTOR_FOREACH (session, &debugger->sessions)
        count += (*session)->traits == traits;
    return count;
}

static bool make_room_for_job(struct debugger *debugger, struct error *err)
{
    if (debugger_count(debugger, &SESSION_NAMED) < MAX_NAMED_SESSIONS)
        return true;
    struct session *oldest = NULL;
    VECTOR_FOREACH (each, &debugger->sessions)
        if ((*each)->traits->outlives_job && (*each)->ending &&
            (!oldest || (*each)->ended_at < oldest->ended_at))
            oldest = *each;
    if (!oldest)
        return error_set(err, &TOO_MANY_SESSIONS, "%d named jobs are connected already", MAX_NAMED_SESSIONS);
    debugger_remove(debugger, oldest);
    return true;
}

struct session *debugger_add(struct debugger *debugger, const struct session_traits *traits, struct span name,
                             struct error *err)
{
    if (traits->outlives_job && !make_room_for_job(debugger, err))
        return NULL;
    struct session *session = session_new(&debugger->host, ++debugger->last_id, traits, name);
    VECTOR_PUSH(&debugger->sessions, session);
    return session;
}

void debugger_remove(struct debugger *debugger, struct session *session)
{
    size_t index = 0;
    while (debugger->sessions.items[index] != session)
        index++;
    VECTOR_REMOVE(&debugger->sessions, index);
    ending_of_session(session);
}

void debugger_expire(struct debugger *debugger)
{
    VECTOR_FOREACH (session, &debugger->sessions)
        presence_expire(*session, clock_steady());
}

void debugger_disconnect(struct debugger *debugger, uint64_t connection)
{
    VECTOR_FOREACH (session, &debugger->sessions)
        presence_disconnect(*session, connection);
}
