/* A session's state machine. session_apply is the only place that follows it. */
#pragma once

#include <stdbool.h>

enum state {
    STATE_PENDING,  /* no job, or it has not yet stopped with a graph */
    STATE_MISMATCH, /* a job of a version that we cannot debug */
    STATE_WAITING,  /* the job is stopped */
    STATE_SENDING,  /* a run, pause or exit is queued */
    STATE_RUNNING,
    STATE_NODE_TOO_LARGE, /* a dump with too large a graph */
    STATE_COUNT,
};

enum trigger {
    /* What the job does. */
    ON_WRONG_VERSION,
    ON_GRAPH_TOO_LARGE,
    ON_GRAPH_SHOWN,
    ON_RUN_TAKEN,
    ON_HALT,
    ON_JOB_GONE,
    /* What a person asks for. */
    ON_CONTINUE,
    ON_PAUSE,
    ON_TERMINATE,
    TRIGGER_COUNT,
};

const char *state_name(enum state state);
bool state_allows(enum state state, enum trigger trigger);

/* The same state if the trigger is not allowed in it. */
enum state state_after(enum state state, enum trigger trigger);
