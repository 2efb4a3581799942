#include "streams/debugger/rank.h"

#define IN(phase) (1u << RANK_##phase)
#define ANY (~0u)

/* In any other phase, the event changes nothing. */
/* clang-format off */
static const struct {
    unsigned from;
    enum rank_phase to;
} transitions[] = {
    [RANK_ON_HELLO]    = { ANY,                                  RANK_GREETED },
    [RANK_ON_GRAPH]    = { IN(ABSENT) | IN(GONE),                RANK_GREETED },
    [RANK_ON_STOP]     = { ANY,                                  RANK_STOPPED },
    [RANK_ON_RUN]      = { ~(IN(ABSENT) | IN(GONE)),             RANK_RUNNING },
    [RANK_ON_SET_FREE] = { ~(IN(ABSENT) | IN(GONE)),             RANK_FREE },
    [RANK_ON_PASS]     = { IN(GREETED) | IN(STOPPED) | IN(RUNNING), RANK_FREE },
    [RANK_ON_OVERDUE]  = { IN(STOPPED) | IN(RUNNING) | IN(FREE), RANK_STRAGGLING },
    [RANK_ON_LEAVE]    = { ANY,                                  RANK_GONE },
};
/* clang-format on */

void rank_apply(struct rank *rank, enum rank_event event)
{
    if (transitions[event].from >> rank->phase & 1)
        rank->phase = transitions[event].to;
}

void rank_queue(struct rank *rank, struct command *command)
{
    command_push(&rank->queue, command);
    task_wake_all(&rank->idle);
}

void rank_dismiss(struct rank *rank)
{
    command_queue_clear(&rank->queue);
    command_queue_clear(&rank->unsent);
    command_release(rank->view);
    rank->view = NULL;
    cache_clear(&rank->cache);
    stay_clear(&rank->stay);
    rank->heartbeat_period = 0;
    task_wake_all(&rank->idle);
}

void rank_free(struct rank *rank)
{
    rank_dismiss(rank);
    graph_set_clear(&rank->graphs);
    hits_clear(&rank->hits);
    hits_clear(&rank->held_hits);
    recorder_clear(&rank->recorder);
    shared_series_clear(&rank->series);
    buffer_free(&rank->node);
    free(rank);
}
