#include "streams/debugger/presence.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "streams/debugger/ending.h"
#include "streams/jobs/hangs.h"
#include "streams/jobs/stragglers.h"

enum { SHORTEST_HEARTBEAT = 5, LONGEST_HEARTBEAT = 3600, MISSED_HEARTBEATS = 3 };
enum { FEW_RANKS = 256 }; /* which are made, or freed, in one turn */

static bool take_number(struct span *text, int64_t *number)
{
    size_t digits = 0;
    while (digits < text->len && text->ptr[digits] >= '0' && text->ptr[digits] <= '9')
        digits++;
    return span_to_int(span_take(text, digits), number);
}

/* The protocol has not changed since MindSpore 1.5. */
static bool is_supported(struct span version)
{
    int64_t major, minor;
    return take_number(&version, &major) && span_skip(&version, SPAN(".")) && take_number(&version, &minor) &&
           (major > 1 || (major == 1 && minor >= 5));
}

static void take_connection(struct rank *rank, const struct caller *caller)
{
    rank->connection = caller->connection;
    rank->is_connected = true;
    rank->last_contact = clock_wall();
    snprintf(rank->address, sizeof rank->address, "%s", caller->address);
}

static void prepare_unnamed(struct session *session, const struct caller *caller)
{
    session->host->newest_greeting = MAX(session->host->newest_greeting, caller->connection);
    struct rank *rank = session->ranks.items[0];
    if (rank->graphs.graphs.count || session->job.is_mismatched) {
        ending_of_job(session, ENDED_REPLACED);
        session->job.replaced_at = session->ended_at;
    } else if (rank->connection != caller->connection) {
        rank->heartbeat_period = 0;
    }
}

bool presence_is_further_rank(const struct session *session, const struct caller *caller)
{
    const struct rank *known = session_find_rank(session, caller->rank);
    return session->job.has_greeted && known && known->phase == RANK_ABSENT &&
           session->ranks.count == (size_t)caller->world_size && session->job.launch == caller->launch;
}

static bool is_reconnection(const struct session *session, const struct caller *caller)
{
    const struct rank *known = session_find_rank(session, caller->rank);
    return known && caller->process && known->process == (uint64_t)caller->process;
}

bool presence_is_taken(const struct session *session, const struct caller *caller)
{
    return caller->process && session->job.has_greeted && !session->ending &&
           !presence_is_further_rank(session, caller) && !is_reconnection(session, caller);
}

enum outcome presence_make_way(struct session *session, const struct caller *caller)
{
    if (session->traits->is_permanent || presence_is_further_rank(session, caller) ||
        is_reconnection(session, caller))
        return DONE;
    if (session->ending && session->emptied_ranks + FEW_RANKS < session->world.ranks.count) {
        struct rank *rank = session->ranks.items[session->emptied_ranks];
        recorder_clear(&rank->recorder);
        shared_series_clear(&rank->series);
        timings_clear(&session->world.ranks.items[session->emptied_ranks++].timings);
        return AGAIN;
    }
    if (session->spare_ranks.count >= (size_t)caller->world_size || caller->world_size <= FEW_RANKS)
        return DONE;
    VECTOR_PUSH(&session->spare_ranks, xcalloc(1, sizeof(struct rank)));
    return AGAIN;
}

static void start_job(struct session *session, const struct caller *caller)
{
    session->run = (struct run_plan){ RUN_STEP, RUN_FOREVER };
    session->has_run = caller->starts_running;
    session->worst_departure = NOT_ENDED;
}

static void prepare_named(struct session *session, const struct caller *caller)
{
    if (presence_is_further_rank(session, caller))
        return;
    if (is_reconnection(session, caller)) {
        if (session->ending)
            start_job(session, caller);
        return;
    }
    bool replaces = session->job.has_greeted && !session->ending;
    ending_forget_job(session);
    session->job.replaced_at = replaces ? clock_wall() : 0;
    for (int64_t id = 1; id < caller->world_size; id++)
        session_add_rank(session, id);
    size_t count = session->graph_pool.ranks = session->ranks.count;
    VECTOR_FOREACH (rank, &session->ranks) {
        (*rank)->recorder.budget = recorder_budget(count);
        (*rank)->series.common = count > MOST_UNSHARED_RANKS ? &session->common_series : NULL;
    }
    session->common_series.recorder.budget = recorder_budget(1);
    session->job.launch = caller->launch;
    world_begin(&session->world, count);
    start_job(session, caller);
}

bool presence_hello(struct session *session, const struct caller *caller, const struct job_report *report)
{
    if (!session->traits->is_permanent)
        prepare_named(session, caller);
    else
        prepare_unnamed(session, caller);

    struct rank *rank = session_find_rank(session, caller->rank);
    take_connection(rank, caller);
    rank->process = (uint64_t)caller->process;
    rank_apply(rank, RANK_ON_HELLO);
    if (rank->process && caller->starts_running)
        rank_apply(rank, RANK_ON_SET_FREE);
    if (session->world.ranks.count)
        world_note_arrival(&session->world, (size_t)rank->id);
    rank->step = rank->cache.step = report->step;
    session->job.furthest_free_step = MAX(session->job.furthest_free_step, rank->step);
    if (session->state == STATE_PENDING)
        target_take_report(session, rank, report);
    if (!session->job.id.len)
        buffer_set(&session->job.id, caller->job_id);
    buffer_set(&session->job.version, report->version);
    session->job.has_greeted = true;
    session->ending = NOT_ENDED;
    if (!is_supported(report->version) && state_allows(session->state, ON_WRONG_VERSION)) {
        log_warning("the job at %s has version '%.*s'; 1.5 or later is needed", caller->address,
                    SPAN_ARGS(report->version));
        session->job.is_mismatched = true;
        session_apply(session, ON_WRONG_VERSION);
    }
    session_touch(session);
    session_announce(session, EVENT_METADATA, SPAN(""));
    return !session->job.is_mismatched;
}

/* MindSpore says hello once. A new connection speaks for its job if the old one has closed. */
static bool may_adopt(const struct session *session, const struct rank *rank, const struct caller *caller)
{
    bool is_unheard_of = caller->connection > session->host->newest_greeting;
    if (!rank_is_present(rank))
        return is_unheard_of || caller->connection == session->host->newest_greeting;
    return is_unheard_of && !rank->is_connected;
}

struct rank *presence_find_rank(struct session *session, const struct caller *caller, struct error *err)
{
    struct rank *rank = session_find_rank(session, caller->rank);
    if (rank && rank_is_present(rank) && rank->connection == caller->connection) {
        rank->last_contact = clock_wall();
        return rank;
    }
    if (rank && session->traits->greets_once && may_adopt(session, rank, caller)) {
        take_connection(rank, caller);
        return rank;
    }
    return error_null(err, &DEBUGGER_BAD_VALUE,
                      "the job has ended or been replaced, and must say hello again");
}

bool presence_heartbeat(struct session *session, const struct caller *caller, int64_t period,
                        struct error *err)
{
    struct rank *rank = presence_find_rank(session, caller, err);
    if (!(rank && rank->heartbeat_period > 0) && (period < SHORTEST_HEARTBEAT || period > LONGEST_HEARTBEAT))
        return error_set(err, &DEBUGGER_BAD_VALUE, "a heartbeat's period must be from %d to %d seconds",
                         SHORTEST_HEARTBEAT, LONGEST_HEARTBEAT);
    if (!rank) /* the next job's heartbeats may start before its hello */
        return session->traits->greets_once && caller->connection > session->host->newest_greeting;
    if (rank->heartbeat_period == 0)
        rank->heartbeat_period = (double)period;
    rank->silent_after = clock_steady() + MISSED_HEARTBEATS * (rank->heartbeat_period + 0.5);
    session_set_deadline(session, rank->silent_after);
    session_touch(session);
    return true;
}

static void lose(struct session *session, struct rank *rank, const char *how)
{
    log_info("lost the job at %s: %s", rank->address, how);
    ending_of_rank(session, rank, ENDED_LOST);
}

/* The ranks of a job that is stuck reach no stop at which they could be told to exit. */
static void judge_progress(struct session *session)
{
    struct world *world = &session->world;
    enum hang_cause before = world->hang.cause;
    world->judge_at = 0;
    hangs_judge(world);
    stragglers_judge(world);
    if (world->hang.cause && session->is_ending)
        world_instruct_all(world, "exit",
                           session->job.is_ending_for_hit ? SPAN("{\"by\":\"hit\"}")
                                                          : SPAN("{\"by\":\"person\"}"));
    if (world->hang.cause != before)
        session_touch(session);
}

static bool has_come(const struct session *session, double deadline, double now)
{
    if (deadline > now)
        session_set_deadline(session, deadline);
    return deadline > 0 && deadline <= now;
}

void presence_expire(struct session *session, double now)
{
    double next = INFINITY;
    for (size_t i = 0; i < session->ranks.count; i++) {
        struct rank *rank = session->ranks.items[i];
        if (rank->heartbeat_period > 0 && rank->silent_after <= now)
            lose(session, rank, "its heartbeats have stopped");
        else if (rank->heartbeat_period > 0)
            next = MIN(next, rank->silent_after);
    }
    if (isfinite(next))
        session_set_deadline(session, next);
    if (has_come(session, session->stragglers_after, now))
        target_stop_waiting_for_others(session);
    if (has_come(session, session->wake_ranks_at, now))
        target_wake_ranks(session);
    if (has_come(session, session->world.judge_at, now))
        judge_progress(session);
}

void presence_disconnect(struct session *session, uint64_t connection)
{
    for (size_t i = 0; i < session->ranks.count; i++) {
        struct rank *rank = session->ranks.items[i];
        if (rank->connection != connection)
            continue;
        rank->is_connected = false;
        if (!session->traits->greets_once && rank_is_present(rank))
            lose(session, rank, "its connection closed");
    }
}
