#include "streams/debugger/state.h"

#define IN(state) (1u << STATE_##state)
#define ATTACHED (IN(WAITING) | IN(SENDING) | IN(RUNNING))

/* clang-format off */
static const struct {
    unsigned from;
    enum state to;
} transitions[TRIGGER_COUNT] = {
    [ON_WRONG_VERSION]   = { IN(PENDING),                                  STATE_MISMATCH },
    [ON_GRAPH_TOO_LARGE] = { IN(PENDING),                                  STATE_NODE_TOO_LARGE },
    [ON_GRAPH_SHOWN]     = { IN(PENDING) | ATTACHED,                       STATE_WAITING },
    [ON_RUN_TAKEN]       = { IN(PENDING) | ATTACHED,                       STATE_RUNNING },
    [ON_HALT]            = { ATTACHED,                                     STATE_WAITING },
    [ON_JOB_GONE]        = { IN(MISMATCH) | IN(NODE_TOO_LARGE) | ATTACHED, STATE_PENDING },
    [ON_CONTINUE]        = { IN(WAITING),                                  STATE_SENDING },
    [ON_PAUSE]           = { IN(RUNNING),                                  STATE_SENDING },
    [ON_TERMINATE]       = { IN(MISMATCH) | IN(NODE_TOO_LARGE) | ATTACHED, STATE_SENDING },
};
/* clang-format on */

const char *state_name(enum state state)
{
    static const char *const names[STATE_COUNT] = { "pending", "mismatch", "waiting",
                                                    "sending", "running",  "node_too_large" };
    return names[state];
}

bool state_allows(enum state state, enum trigger trigger)
{
    return transitions[trigger].from >> state & 1;
}

enum state state_after(enum state state, enum trigger trigger)
{
    return state_allows(state, trigger) ? transitions[trigger].to : state;
}
