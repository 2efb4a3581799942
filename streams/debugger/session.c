#include "streams/debugger/session.h"

const struct session_traits SESSION_UNNAMED = {
    .is_permanent = true, .greets_once = true, .needs_graph = true, .names_device = true
};
const struct session_traits SESSION_NAMED = { .outlives_job = true,
                                              .spreads_watchpoints = true,
                                              .has_alike_ranks = true };
const struct session_traits SESSION_DUMP = { .is_recorded = true, .spreads_watchpoints = true };

struct session *session_new(struct session_host *host, int64_t id, const struct session_traits *traits,
                            struct span name)
{
    struct session *session = xcalloc(1, sizeof *session);
    session->host = host;
    session->id = id;
    session->traits = traits;
    session->name = name.ptr ? xformat("%.*s", SPAN_ARGS(name)) : NULL;
    session_add_rank(session, 0);
    session_touch(session);
    session->graph_revision = session->job_serial = session->revision;
    return session;
}

struct rank *session_add_rank(struct session *session, int64_t id)
{
    struct session_host *host = session->host;
    assert(!session->ranks.count || (*VECTOR_LAST(&session->ranks))->id < id);
    struct rank *rank = session->spare_ranks.count ? session->spare_ranks.items[--session->spare_ranks.count]
                                                   : xcalloc(1, sizeof *rank);
    rank->id = id;
    rank->cache.budget = session->traits->is_recorded ? &host->dump_budget : &host->live_budget;
    rank->recorder.budget = recorder_budget(1);
    VECTOR_PUSH(&session->ranks, rank);
    return rank;
}

struct rank *session_find_rank(const struct session *session, int64_t id)
{
    if (id >= 0 && (uint64_t)id < session->ranks.count && session->ranks.items[id]->id == id)
        return session->ranks.items[id];
    return VECTOR_FIND_POINTER(rank, &session->ranks, (*rank)->id == id);
}

bool session_has_free_rank(const struct session *session)
{
    return VECTOR_ANY(rank, &session->ranks, (*rank)->phase == RANK_FREE);
}

void session_touch(struct session *session)
{
    session->revision = ++session->host->revision;
    task_wake_all(&session->watchers);
    task_wake_all(&session->host->watchers);
}

void session_apply(struct session *session, enum trigger trigger)
{
    enum state next = state_after(session->state, trigger);
    if (next == STATE_WAITING && session->state != STATE_WAITING)
        session->stops++;
    if (next != session->state || trigger == ON_JOB_GONE)
        task_wake_all(&session->viewers);
    session->state = next;
    session_touch(session);
}

void session_announce(struct session *session, enum event_kind kind, struct span detail)
{
    session->host->subscriber.announce(session, kind, detail);
}

void session_set_deadline(const struct session *session, double steady_time)
{
    session->host->subscriber.deadline_set(session->host->subscriber.context, steady_time);
}
