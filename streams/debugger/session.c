#include "streams/debugger/session.h"

#include "base/clock.h"
#include "streams/debugger/debugger.h"
#include "streams/debugger/views.h"
#include "streams/debugger/watchlist.h"

struct session *session_new(struct debugger *debugger, int64_t id, enum session_kind kind, struct span name)
{
    struct session *session = xcalloc(1, sizeof *session);
    session->debugger = debugger;
    session->id = id;
    session->kind = kind;
    session->name = name.ptr ? xformat("%.*s", SPAN_ARGS(name)) : NULL;
    feed_init(&session->feed);
    session_add_rank(session, 0);
    session_touch(session);
    session->graph_revision = session->job_serial = session->revision;
    return session;
}

struct rank *session_add_rank(struct session *session, int64_t id)
{
    struct debugger *debugger = session->debugger;
    struct rank *rank = xcalloc(1, sizeof *rank);
    rank->id = id;
    rank->cache.budget = session->kind == SESSION_DUMP ? &debugger->dump_budget : &debugger->live_budget;
    rank->recorder.budget = recorder_budget(1);
    VECTOR_PUSH(&session->ranks, rank);
    return rank;
}

struct rank *session_find_rank(const struct session *session, int64_t id)
{
    if (id >= 0 && (uint64_t)id < session->ranks.count && session->ranks.items[id]->id == id)
        return session->ranks.items[id];
    VECTOR_FOREACH (rank, &session->ranks)
        if ((*rank)->id == id)
            return *rank;
    return NULL;
}

bool session_has_free_rank(const struct session *session)
{
    VECTOR_FOREACH (rank, &session->ranks)
        if ((*rank)->phase == RANK_FREE)
            return true;
    return false;
}

/* Drops what only a job that is there has a use for. */
static void dismiss_rank(struct rank *rank)
{
    queue_clear(&rank->queue);
    queue_clear(&rank->unsent);
    command_release(rank->view);
    rank->view = NULL;
    cache_clear(&rank->cache);
    rank->heartbeat_period = 0;
    task_wake_all(&rank->idle);
}

static void free_ranks(struct session *session)
{
    if (session->player)
        session->free_player(session->player);
    session->player = NULL;
    VECTOR_FOREACH (each, &session->ranks) {
        struct rank *rank = *each;
        dismiss_rank(rank);
        graph_set_clear(&rank->graphs);
        hits_clear(&rank->hits);
        hits_clear(&rank->held_hits);
        recorder_clear(&rank->recorder);
        buffer_free(&rank->node);
        free(rank);
    }
    VECTOR_FREE(&session->ranks);
}

static void clear_metadata(struct job_metadata *job)
{
    buffer_free(&job->device_name);
    buffer_free(&job->backend);
    buffer_free(&job->version);
    buffer_free(&job->node_name);
    buffer_free(&job->graph_name);
    *job = (struct job_metadata){ 0 };
}

static void let_go(struct session *session)
{
    session->has_run = session->is_ending = false;
    session->stragglers_after = 0;
    views_drop_download(session);
    session_apply(session, ON_JOB_GONE);
    session->job_serial = session->revision;
    feed_reset(&session->feed);
    session->debugger->subscriber->freed_much(session->debugger->context);
}

void session_forget_job(struct session *session)
{
    free_ranks(session);
    session_add_rank(session, 0);
    clear_metadata(&session->job);
    findings_clear(&session->findings);
    digests_clear(&session->digests);
    if (session->kind == SESSION_NAMED)
        watchlist_await_next_job(session);
    else
        watchlist_clear(session);
    session->worst_departure = NOT_ENDED;
    let_go(session);
    session->graph_revision = session->revision;
}

void session_end_job(struct session *session, enum ending ending)
{
    if (session->kind == SESSION_NAMED) {
        VECTOR_FOREACH (rank, &session->ranks) {
            dismiss_rank(*rank);
            hits_take_all(&(*rank)->hits, &(*rank)->held_hits);
            (*rank)->phase = RANK_GONE;
        }
        let_go(session);
    } else {
        session_forget_job(session);
    }
    session->ending = ending;
    session->ended_at = clock_wall();
}

void session_free(struct session *session)
{
    free_ranks(session);
    clear_metadata(&session->job);
    findings_clear(&session->findings);
    digests_clear(&session->digests);
    watchlist_clear(session);
    let_go(session);
    feed_free(&session->feed);
    buffer_free(&session->run_target);
    free(session->name);
    free(session);
}

void session_touch(struct session *session)
{
    session->revision = ++session->debugger->revision;
    task_wake_all(&session->watchers);
    task_wake_all(&session->debugger->watchers);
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
    feed_append(&session->feed, session->debugger->subscriber->serialise(session, kind, detail));
}
