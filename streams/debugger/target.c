#include "streams/debugger/target.h"

#include "base/clock.h"
#include "streams/debugger/control.h"
#include "streams/debugger/ending.h"
#include "streams/debugger/views.h"
#include "streams/debugger/watchlist.h"

/* Ranks that run different programs would otherwise wait for each other for ever. */
enum { PATIENCE_TO_GO_ON = 5, PATIENCE_TO_HALT = 20 }; /* seconds */
enum { MOST_WOKEN_AT_ONCE = 64 };

static void announce_metadata(struct session *session)
{
    session_announce(session, EVENT_METADATA, SPAN(""));
}

void target_add_graphs(struct session *session, struct rank *rank, struct graph **graphs, size_t count,
                       bool names_the_graph)
{
    if (session->traits->needs_graph)
        session->has_run = false;
    if (!count)
        return;
    if (names_the_graph)
        buffer_set(&session->job.graph_name, graph_name(graphs[count - 1]));
    for (size_t i = 0; i < count; i++)
        watchlist_reach_graph(session, rank, graphs[i]);
    graph_set_add(&rank->graphs, graphs, count);
    rank_apply(rank, RANK_ON_GRAPH);
    rank->has_new_graph = true;
    session_touch(session);
    session->graph_revision = session->revision;
    session->host->subscriber.freed_much(session->host->subscriber.context);
}

void target_take_report(struct session *session, struct rank *rank, const struct job_report *report)
{
    struct job_metadata *job = &session->job;
    struct span device = report->device_name;
    job->step = report->step;
    buffer_set(&job->device_name, span_cut(&device, ':'));
    buffer_set(&job->backend, report->backend.len ? report->backend : SPAN("Ascend"));

    struct graph_ref at;
    bool is_known = report->node.len && graph_set_find_full_name(&rank->graphs, report->node, &at);
    buffer_set(&job->node_name, is_known ? node_name(at.graph, at.node) : SPAN(""));
    if (report->node.len)
        buffer_set(&job->graph_name, is_known ? graph_name(at.graph) : SPAN(""));
}

static bool every_rank_has_come(const struct session *session)
{
    VECTOR_FOREACH (rank, &session->ranks)
        if ((*rank)->phase == RANK_ABSENT || (*rank)->phase == RANK_GREETED || (*rank)->is_draft)
            return false;
    return !session_has_free_rank(session);
}

static void leave_pending(struct session *session)
{
    if (session->state == STATE_PENDING && (session->has_run || every_rank_has_come(session)))
        session_apply(session, session->has_run ? ON_RUN_TAKEN : ON_GRAPH_SHOWN);
}

/* MindSpore's job stops at each new graph. A named one goes on, and is told its watchpoints again. */
static void show_graph(struct session *session, struct rank *rank)
{
    rank->has_new_graph = false;
    if (session->traits->needs_graph) {
        control_drop_commands(session);
        session_apply(session, ON_GRAPH_SHOWN);
    } else {
        watchlist_resend(session, rank);
        leave_pending(session);
    }
    session_announce(session, EVENT_GRAPH, SPAN(""));
}

void target_wake_ranks(struct session *session)
{
    session->wake_ranks_at = 0;
    VECTOR_FOREACH (rank, &session->ranks)
        task_wake_all(&(*rank)->idle);
}

/* If each of many ranks woke all the others, a pause would cost their number squared. */
static void wake_ranks(struct session *session)
{
    if (session->ranks.count <= MOST_WOKEN_AT_ONCE) {
        target_wake_ranks(session);
    } else if (!(session->wake_ranks_at > 0)) {
        session->wake_ranks_at = clock_steady() + world_interval(&session->world) / 8;
        session_set_deadline(session, session->wake_ranks_at);
    }
}

static bool runs_freely(const struct session *session, const struct rank *rank)
{
    return rank->process && session->has_run && !session->is_ending && session->run.level == RUN_STEP &&
           session->run.steps == RUN_FOREVER && !watchlist_has_enabled(session);
}

bool target_wants_stop(const struct session *session, const struct rank *rank)
{
    return !runs_freely(session, rank) || rank->queue.count;
}

void target_pass(struct session *session, struct rank *rank, int64_t step)
{
    bool is_awaited = target_wants_stop(session, rank);
    rank_apply(rank, is_awaited ? RANK_ON_PASS : RANK_ON_SET_FREE);
    rank->is_in_step = rank->is_pinned = rank->is_draft = false;
    session->job.furthest_free_step = MAX(session->job.furthest_free_step, MAX(step, rank->step));
    if (rank->has_new_graph)
        show_graph(session, rank);
    leave_pending(session);
    if (step <= rank->step)
        return;
    rank->step = step;
    buffer_set(&rank->node, SPAN(""));
    cache_move_to(&rank->cache, step);
    hits_clear(&rank->hits);
    if (step > session->job.step && session->state != STATE_WAITING) {
        session->job.step = step;
        buffer_set(&session->job.node_name, SPAN(""));
        session_announce(session, EVENT_MOVED_ON, SPAN(""));
        announce_metadata(session);
    }
    if (is_awaited)
        wake_ranks(session);
    session_touch(session);
}

bool target_stop(struct session *session, struct rank *rank, const struct job_report *report,
                 struct error *err)
{
    if (!rank->graphs.graphs.count && !session->job.is_mismatched && session->traits->needs_graph)
        return error_set(err, &DEBUGGER_NO_GRAPH, "the job has sent no graph");
    bool is_first = rank->phase == RANK_GREETED, was_stopped = rank->phase == RANK_STOPPED;
    if (rank->phase == RANK_FREE)
        wake_ranks(session);
    rank->is_in_step &= rank->phase != RANK_STRAGGLING;
    rank_apply(rank, RANK_ON_STOP);
    rank->is_draft = report->is_draft;
    rank->is_idle = false;
    rank->stop_count++;
    task_wake_all(&rank->idle); /* a call that was left waiting is now out of date */
    if (session->job.is_mismatched) {
        session_announce(session, EVENT_MISMATCH, SPAN(""));
        return true;
    }

    bool has_stepped = report->step > rank->step;
    bool has_moved = has_stepped || !span_equal(report->node, buffer_span(&rank->node));
    /* A job calls again after each tensor that it has sent, which is nothing to wake every client for. */
    bool has_changed = !was_stopped || has_moved || rank->has_new_graph || rank->held_hits.all.count;
    bool leads = has_moved && (report->step > session->job.step || !has_stepped);
    struct command *answered = views_close(rank);
    if (leads)
        session_announce(session, EVENT_MOVED_ON, SPAN(""));
    if (has_moved) {
        rank->step = report->step;
        buffer_set(&rank->node, report->node);
        cache_move_to(&rank->cache, report->step);
    }
    if (has_stepped)
        hits_clear(&rank->hits);
    if (rank->has_new_graph || is_first)
        show_graph(session, rank);
    leave_pending(session);
    if (leads) {
        target_take_report(session, rank, report);
        announce_metadata(session);
    }
    if (answered && answered->origin.len)
        session_announce(session, EVENT_TENSOR, answered->origin);
    command_release(answered);
    if (rank->held_hits.all.count) {
        hits_take_all(&rank->hits, &rank->held_hits);
        session_announce(session, EVENT_HITS, SPAN(""));
    }
    if (has_changed)
        session_touch(session);
    return true;
}

static bool has_run_queued(const struct rank *rank)
{
    for (const struct command *command = rank->queue.first; command; command = command->next)
        if (command->kind == COMMAND_RUN)
            return true;
    return false;
}

static bool run_goes_on(const struct session *session, const struct rank *rank)
{
    const struct run_plan *run = &session->run;
    if (!session->has_run || run->level == RUN_STEP)
        return session->has_run && run->steps != 0;
    return run->target.len && !span_equal(run->target, buffer_span(&rank->node));
}

static bool must_get_ready(const struct session *session, const struct rank *rank)
{
    return rank->is_draft && !session->is_ending && !run_goes_on(session, rank);
}

static bool is_busy(const struct session *session, const struct rank *rank)
{
    if (rank->phase == RANK_STOPPED)
        return has_run_queued(rank) || must_get_ready(session, rank);
    return rank->phase == RANK_RUNNING || rank->phase == RANK_FREE;
}

/* A rank that the others must wait for, or NULL. */
static const struct rank *find_busy_rank(const struct session *session)
{
    return VECTOR_FIND_POINTER(rank, &session->ranks, is_busy(session, *rank));
}

static void begin_run(struct session *session, const struct command *command)
{
    const struct run_plan *run = &command->run;
    session->last_run_taken = command->serial;
    if (command->is_repeat)
        return;
    buffer_set(&session->run_target, run->target);
    session->run = (struct run_plan){ run->level, run->steps, buffer_span(&session->run_target) };
    session->has_run = run->level != RUN_RECHECK;
    if (run->steps > 0)
        session->run.steps--;
    session_apply(session, ON_RUN_TAKEN);
    announce_metadata(session);
}

static void halt(struct session *session)
{
    session->has_run = false;
    leave_pending(session);
    if (session->state != STATE_WAITING) {
        watchlist_drop_temporary(session, true);
        session_apply(session, ON_HALT);
    }
    announce_metadata(session);
}

static void set_running(struct rank *rank)
{
    rank_apply(rank, RANK_ON_RUN);
    rank->is_draft = rank->is_pinned = false;
}

/* Leaves the rank alone from here on, if nothing calls for another stop. */
static void set_free(struct session *session, struct rank *rank, struct command *run)
{
    run->sets_free = run->run.level == RUN_STEP && !target_wants_stop(session, rank);
    if (!run->sets_free)
        return;
    rank_apply(rank, RANK_ON_SET_FREE);
    session->job.furthest_free_step = MAX(session->job.furthest_free_step, rank->step);
}

/* Acts on a command as it leaves the queue. False if the target need not see it. */
static bool deliver(struct session *session, struct rank *rank, struct command *command)
{
    switch (command->kind) {
    case COMMAND_RUN:
        if (command->run.level == RUN_RECHECK)
            hits_clear(&rank->hits);
        set_running(rank);
        if (command->serial > session->last_run_taken)
            begin_run(session, command);
        set_free(session, rank, command);
        return true;
    case COMMAND_PAUSE:
        if (!find_busy_rank(session) && !session->is_ending)
            halt(session);
        return false;
    case COMMAND_EXIT:
        ending_of_rank(session, rank, ENDED_TERMINATED);
        return true;
    case COMMAND_VIEW:
        return views_open(rank, command);
    case COMMAND_SET:
    case COMMAND_DELETE:
        break;
    }
    return true;
}

static struct command *take_queued(struct session *session, struct rank *rank)
{
    for (struct command *command; (command = command_pop(&rank->queue)); command_release(command)) {
        rank->is_idle = false;
        if (deliver(session, rank, command))
            return command;
    }
    return NULL;
}

static struct command *send_on(struct session *session, struct rank *rank)
{
    struct command *command = command_new(COMMAND_RUN);
    command->run = (struct run_plan){ RUN_STEP, 1 };
    set_running(rank);
    set_free(session, rank, command);
    return command;
}

/* Whether a rank that runs freely has gone past this one's step, and may need it in the next. */
static bool is_overtaken(const struct session *session, const struct rank *rank)
{
    if (session->job.furthest_free_step < rank->step)
        return false;
    return VECTOR_ANY(other, &session->ranks,
                      (*other)->phase == RANK_FREE && (*other)->step >= MAX(rank->step, 1));
}

static bool is_level_with_pinned(const struct session *session, const struct rank *rank)
{
    return VECTOR_ANY(other, &session->ranks,
                      (*other)->is_pinned && (*other)->phase == RANK_STOPPED && (*other)->step <= rank->step);
}

/* A rank that joins late must run the step that the others are already in, since they may need it to. */
static bool must_catch_up(const struct session *session, const struct rank *rank, const struct rank *busy)
{
    bool is_behind = busy->step > rank->step ||
                     (busy->step == rank->step && busy->phase == RANK_RUNNING && !busy->is_draft);
    return session->run.level == RUN_STEP &&
           ((is_behind && !rank->is_in_step) || is_overtaken(session, rank)) &&
           !(session->job.has_had_hit && is_level_with_pinned(session, rank));
}

static void wait_for_others(struct session *session, const struct rank *rank)
{
    bool may_never_come = session->has_run || is_overtaken(session, rank);
    double deadline = clock_steady() + (may_never_come ? PATIENCE_TO_GO_ON : PATIENCE_TO_HALT) +
                      3 * world_interval(&session->world);
    if (session->traits->is_recorded ||
        (session->stragglers_after > 0 && session->stragglers_after <= deadline))
        return;
    session->stragglers_after = deadline;
    session_set_deadline(session, deadline);
}

struct command *target_next_command(struct session *session, struct rank *rank)
{
    struct command *command = take_queued(session, rank);
    if (command || session->job.is_mismatched)
        return command;
    task_wake_all(&session->viewers);

    const struct rank *busy = find_busy_rank(session);
    if (runs_freely(session, rank) || (busy && must_catch_up(session, rank, busy)))
        return send_on(session, rank);
    rank->is_in_step = true;
    if (busy) {
        wait_for_others(session, rank);
        return NULL;
    }
    session->stragglers_after = 0;
    if (session->is_ending) {
        control_queue_exit(session);
        return take_queued(session, rank);
    }
    if (run_goes_on(session, rank)) {
        if (session->run.steps > 0)
            session->run.steps--;
        control_queue_run(session, session->run, true);
        return take_queued(session, rank);
    }
    if (!rank->is_idle || session->state == STATE_RUNNING)
        halt(session);
    rank->is_idle = true;
    return NULL;
}

bool target_send_back(struct session *session, struct rank *rank)
{
    if (!must_get_ready(session, rank) || session_has_free_rank(session))
        return false;
    rank_apply(rank, RANK_ON_RUN);
    return true;
}

void target_add_finding(struct session *session, struct finding finding)
{
    if (findings_add(&session->findings, finding) && !session->traits->is_recorded)
        session->host->findings_told[finding_level(&finding)]++;
    session_touch(session);
}

void target_replace_findings(struct session *session, const struct findings *findings)
{
    findings_clear(&session->findings);
    VECTOR_FOREACH (finding, &findings->list)
        findings_add(&session->findings, *finding);
    session_touch(session);
}

static void interrupt(struct session *session)
{
    session->has_run = false;
    session->stragglers_after = 0;
    wake_ranks(session);
    if (session->state == STATE_RUNNING)
        control_drop_commands(session);
}

void target_add_hits(struct session *session, struct rank *rank, struct hits *hits)
{
    rank->is_in_step = rank->is_pinned = session->job.has_had_hit = true;
    hits_take_all(&rank->held_hits, hits);
    interrupt(session);
}

void target_drop_hits(struct session *session)
{
    VECTOR_FOREACH (rank, &session->ranks)
        hits_clear(&(*rank)->hits);
    session_touch(session);
}

void target_pause(struct session *session, bool ends_job)
{
    session->is_ending |= ends_job;
    session->job.is_ending_for_hit |= ends_job;
    interrupt(session);
}

void target_stop_waiting_for_others(struct session *session)
{
    session->stragglers_after = 0;
    VECTOR_FOREACH (each, &session->ranks) {
        struct rank *rank = *each;
        if (is_busy(session, rank))
            rank_apply(rank, RANK_ON_OVERDUE);
        rank->is_idle = false;
        task_wake_all(&rank->idle);
    }
    session_touch(session);
}

void target_attach(struct session *session, void *player, void (*free_player)(void *))
{
    session->player = player;
    session->free_player = free_player;
    session->ending = NOT_ENDED;
    session_touch(session);
}

void target_add_dump_rank(struct session *session, int64_t id, bool is_first)
{
    struct rank *rank = is_first ? session->ranks.items[0] : session_add_rank(session, id);
    rank->id = id;
    rank_apply(rank, RANK_ON_HELLO);
}

void target_describe_dump(struct session *session, const struct job_report *report, int64_t total_steps)
{
    target_take_report(session, session->ranks.items[0], report);
    buffer_set(&session->job.version, report->version);
    session->job.has_greeted = true;
    session->job.total_steps = total_steps;
}
