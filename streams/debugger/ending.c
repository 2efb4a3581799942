#include "streams/debugger/ending.h"

#include "base/clock.h"
#include "streams/debugger/watchlist.h"

static void free_ranks(struct session *session)
{
    if (session->player)
        session->free_player(session->player);
    session->player = NULL;
    VECTOR_RELEASE(&session->ranks, rank_free);
    session->emptied_ranks = 0;
    world_clear(&session->world);
    graph_pool_clear(&session->graph_pool);
    shared_series_clear_common(&session->common_series);
}

static void clear_metadata(struct job_metadata *job)
{
    buffer_free(&job->id);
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
    session->stragglers_after = session->wake_ranks_at = 0;
    session->world.hang.cause = HANG_NONE;
    session_apply(session, ON_JOB_GONE);
    session->job_serial = session->revision;
    session_announce(session, EVENT_JOB_GONE, SPAN(""));
    session->host->subscriber.freed_much(session->host->subscriber.context);
}

void ending_forget_job(struct session *session)
{
    free_ranks(session);
    session_add_rank(session, 0);
    clear_metadata(&session->job);
    findings_clear(&session->findings);
    digests_clear(&session->digests);
    if (session->traits->outlives_job)
        watchlist_await_next_job(session);
    else
        watchlist_clear(session);
    session->worst_departure = NOT_ENDED;
    let_go(session);
    session->graph_revision = session->revision;
}

void ending_of_job(struct session *session, enum ending why)
{
    if (session->traits->outlives_job) {
        VECTOR_FOREACH (rank, &session->ranks) {
            rank_dismiss(*rank);
            hits_take_all(&(*rank)->hits, &(*rank)->held_hits);
            rank_apply(*rank, RANK_ON_LEAVE);
        }
        let_go(session);
    } else {
        ending_forget_job(session);
    }
    session->ending = why;
    session->ended_at = clock_wall();
}

void ending_of_session(struct session *session)
{
    free_ranks(session);
    clear_metadata(&session->job);
    findings_clear(&session->findings);
    digests_clear(&session->digests);
    watchlist_clear(session);
    let_go(session);
    session_announce(session, EVENT_CLOSED, SPAN(""));
    VECTOR_RELEASE(&session->spare_ranks, free);
    buffer_free(&session->run_target);
    free(session->name);
    free(session);
}

void ending_of_rank(struct session *session, struct rank *rank, enum ending why)
{
    bool had_job = rank->graphs.graphs.count || session->job.is_mismatched || !session->traits->needs_graph;
    rank_apply(rank, RANK_ON_LEAVE);
    if (session->world.ranks.count)
        world_note_departure(&session->world, (size_t)rank->id, why == ENDED_LOST);
    rank->heartbeat_period = 0;
    command_queue_clear(&rank->queue);
    task_wake_all(&rank->idle);
    task_wake_all(&session->viewers);
    session->worst_departure = MAX(session->worst_departure, session->is_ending ? ENDED_TERMINATED : why);
    session_touch(session);
    VECTOR_FOREACH (other, &session->ranks) {
        if (rank_is_present(*other)) {
            task_wake_all(&(*other)->idle); /* it may have been waiting for this one */
            return;
        }
    }
    if (had_job || why != ENDED_DONE)
        ending_of_job(session, session->worst_departure);
    session_announce(session, EVENT_METADATA, SPAN(""));
}
