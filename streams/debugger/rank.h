/* One process of a job, or one rank folder of a dump. */
#pragma once

#include "base/task.h"
#include "streams/debugger/command.h"
#include "streams/debugger/hits.h"
#include "streams/debugger/shared_series.h"
#include "streams/debugger/stay.h"

enum rank_phase {
    RANK_ABSENT,
    RANK_GREETED,    /* it has said hello, and is yet to stop */
    RANK_STOPPED,    /* it is asking for commands */
    RANK_RUNNING,    /* the others wait for it */
    RANK_FREE,       /* it runs without asking, and only reports how far it has come */
    RANK_STRAGGLING, /* it has been running so long that they no longer do */
    RANK_GONE,
};

enum rank_event {
    RANK_ON_HELLO,
    RANK_ON_GRAPH,
    RANK_ON_STOP,
    RANK_ON_RUN,
    RANK_ON_SET_FREE,
    RANK_ON_PASS, /* it has gone past a step, though a stop is wanted */
    RANK_ON_OVERDUE,
    RANK_ON_LEAVE,
};

struct rank {
    int64_t id;
    enum rank_phase phase; /* only rank_apply changes it */
    int64_t step;
    struct buffer node; /* the full name of the last node that it ran */
    bool is_in_step;    /* it has waited for the others once, and so is level with them */
    bool is_pinned;     /* it has found something at this step, and must stay there */
    bool is_draft;      /* of its last stop */
    bool is_idle;       /* it has been told that there is no command */

    struct graph_set graphs;
    bool has_new_graph;
    struct tensor_cache cache;
    struct hits hits;
    struct hits held_hits; /* until it next stops */
    struct recorder recorder;
    struct shared_series series; /* through which that is read and written */

    struct command_queue queue;
    struct command_queue unsent; /* watchpoint changes that were dropped from the queue */
    struct task_line idle;       /* its target waits here for a command */
    uint64_t stop_count;

    struct command *view; /* the one that it is answering */
    size_t view_answers;
    bool view_changed_cache;

    /* Of a live job. */
    uint64_t process; /* its own id, by which a reconnection is known. Only a rank with one runs freely */
    uint64_t connection;
    struct stay stay;
    bool is_connected;
    char address[56];
    double last_contact;     /* on the wall clock */
    double heartbeat_period; /* 0 until it has sent one */
    double silent_after;     /* on the steady clock */
};

void rank_apply(struct rank *rank, enum rank_event event);

/* Takes over the command, and wakes whoever waits for one. */
void rank_queue(struct rank *rank, struct command *command);

/* Drops what only a job that is there has a use for. */
void rank_dismiss(struct rank *rank);
void rank_free(struct rank *rank);

static inline bool rank_has_told_stay(const struct rank *rank)
{
    return rank->stay.is_told && rank->stay.step == rank->step;
}

static inline bool rank_is_present(const struct rank *rank)
{
    return rank->phase != RANK_ABSENT && rank->phase != RANK_GONE;
}
