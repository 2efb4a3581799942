/* What the categories and names of a trace's events mean, in every release of torch.profiler. */
#pragma once

#include "base/span.h"

enum trace_role {
    ROLE_OTHER,    /* it is only drawn */
    ROLE_OPERATOR, /* or a named range */
    ROLE_PYTHON,   /* a function call, with with_stack=True */
    ROLE_RUNTIME,  /* the host's call into an accelerator's runtime, which may queue work there */
    ROLE_KERNEL,   /* that work */
    ROLE_PLACE,    /* no event, but a line of source */
    ROLE_COUNT,
};

enum trace_meaning {
    MEANS_NOTHING,
    MEANS_STEP,
    MEANS_INPUT,
    MEANS_UPDATE,
    MEANS_FORWARD,
    MEANS_BACKWARD,
    MEANS_BEFORE_UPDATE,
    MEANS_AFTER_UPDATE,
    MEANS_COMMUNICATION,
    MEANS_SYNC,
    MEANS_FUSED_UPDATE,
    MEANS_WATCHING,
};

struct vocabulary_entry {
    enum trace_role role;
    enum trace_meaning meaning;
    bool range; /* it only names the time of the operators in it */
    bool aten;  /* one of torch's operators on tensors */
};

/* The oldest traces have no categories, and tell kernels apart by their process. */
enum trace_role vocabulary_role(struct span category, struct span process, struct span name);

struct vocabulary_entry vocabulary_look_up(enum trace_role role, struct span category, struct span name);

/* Whether the event shows that the job got beyond fetching a batch. */
static inline bool vocabulary_is_work(struct vocabulary_entry entry)
{
    return entry.role == ROLE_KERNEL || (entry.role == ROLE_OPERATOR && entry.meaning != MEANS_STEP &&
                                         entry.meaning != MEANS_INPUT && entry.meaning != MEANS_WATCHING);
}

/* Whether a place, such as "train.py:18" or "train.py(12): main", is outside torch and Python themselves. */
bool vocabulary_is_users_place(struct span place);
