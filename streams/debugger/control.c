#include "streams/debugger/control.h"

#include "streams/debugger/ending.h"
#include "streams/debugger/watchlist.h"

static void queue_for_all(struct session *session, enum command_kind kind)
{
    VECTOR_FOREACH (rank, &session->ranks)
        if (rank_is_present(*rank))
            rank_queue(*rank, command_new(kind));
}

void control_queue_exit(struct session *session)
{
    VECTOR_FOREACH (rank, &session->ranks)
        command_queue_clear(&(*rank)->queue);
    queue_for_all(session, COMMAND_EXIT);
}

void control_queue_run(struct session *session, struct run_plan run, bool is_repeat)
{
    session->last_run_queued++;
    VECTOR_FOREACH (rank, &session->ranks) {
        if ((*rank)->phase != RANK_STOPPED) /* any other joins in when it next stops */
            continue;
        struct command *command = command_new(COMMAND_RUN);
        command->run = run;
        command->run.target = run.target.len ? arena_copy(&command->arena, run.target) : SPAN("");
        command->serial = session->last_run_queued;
        command->is_repeat = is_repeat;
        rank_queue(*rank, command);
    }
}

static void drop_commands(struct rank *rank, uint64_t last_run_taken)
{
    size_t owed = 0, position = 0;
    for (const struct command *command = rank->queue.first; command; command = command->next) {
        position++;
        if (command->kind == COMMAND_RUN && command->serial <= last_run_taken)
            owed = position;
    }

    struct command_queue old = rank->queue;
    rank->queue = (struct command_queue){ 0 };
    for (position = 0; old.count; position++) {
        struct command *command = command_pop(&old);
        if (position < owed || command->kind == COMMAND_EXIT)
            command_push(&rank->queue, command);
        else if (command->kind == COMMAND_SET || command->kind == COMMAND_DELETE)
            command_push(&rank->unsent, command);
        else
            command_release(command);
    }
}

void control_drop_commands(struct session *session)
{
    VECTOR_FOREACH (rank, &session->ranks)
        drop_commands(*rank, session->last_run_taken);
    task_wake_all(&session->viewers);
}

static void accept_control(struct session *session, enum trigger trigger)
{
    session->job.enable_recheck = false;
    session_apply(session, trigger);
}

bool control_continue(struct session *session, struct run_plan run, struct error *err)
{
    if (!state_allows(session->state, ON_CONTINUE))
        return error_set(err, &CANNOT_CONTINUE, "the job is %s, not waiting", state_name(session->state));
    /* No step has run for the new watchpoints to see, but the weights are there. */
    bool checks_first = session->job.step == 0 && session->job.watchpoints_outdated;
    watchlist_send_changes(session);
    if (checks_first)
        control_queue_run(session, (struct run_plan){ RUN_RECHECK }, false);
    control_queue_run(session, run, false);
    accept_control(session, ON_CONTINUE);
    return true;
}

bool control_recheck(struct session *session, struct error *err)
{
    if (!session_can_recheck(session))
        return error_set(err, &CANNOT_RECHECK,
                         "a recheck needs a waiting job, and a watchpoint that has changed");
    watchlist_send_changes(session);
    control_queue_run(session, (struct run_plan){ RUN_RECHECK }, false);
    accept_control(session, ON_CONTINUE);
    return true;
}

bool control_pause(struct session *session, struct error *err)
{
    if (!state_allows(session->state, ON_PAUSE))
        return error_set(err, &CANNOT_PAUSE, "the job is %s, not running", state_name(session->state));
    session->has_run = false;
    control_drop_commands(session);
    queue_for_all(session, COMMAND_PAUSE);
    accept_control(session, ON_PAUSE);
    return true;
}

void control_terminate(struct session *session)
{
    /* One that is stuck in its first step has shown no graph. It is told by an instruction. */
    session->is_ending |= session->state == STATE_PENDING && session->world.hang.cause;
    if (!state_allows(session->state, ON_TERMINATE))
        return;
    if (session->traits->is_recorded) { /* there is no job to tell */
        ending_of_job(session, ENDED_TERMINATED);
        session_announce(session, EVENT_METADATA, SPAN(""));
        return;
    }
    session_announce(session, EVENT_MOVED_ON, SPAN(""));
    session->has_run = false;
    session->is_ending = true;
    /* Ranks that run freely first fall into step, or one would leave another inside a collective. */
    if (!session_has_free_rank(session))
        control_queue_exit(session);
    VECTOR_FOREACH (rank, &session->ranks)
        task_wake_all(&(*rank)->idle);
    accept_control(session, ON_TERMINATE);
}

bool control_jump(struct session *session, int64_t step, struct error *err)
{
    if (session->state != STATE_WAITING)
        return error_set(err, &DEBUGGER_BAD_VALUE, "the dump is %s, not waiting", state_name(session->state));
    if (step < 0 || step > session->job.total_steps)
        return error_set(err, &DEBUGGER_BAD_VALUE, "the step must be from 0 to %d",
                         (int)session->job.total_steps);
    VECTOR_FOREACH (rank, &session->ranks) {
        (*rank)->step = step;
        cache_move_to(&(*rank)->cache, step);
    }
    session->job.step = step;
    session->stops++;
    session_announce(session, EVENT_JUMPED, SPAN(""));
    watchlist_enable_recheck(session);
    task_wake_all(&session->viewers);
    session_announce(session, EVENT_METADATA, SPAN(""));
    return true;
}
