/* Divides the time of a trace's steps into phases, by what was going on at each instant on any thread. */
#pragma once

#include "streams/profiler/events.h"
#include "streams/profiler/turn.h"

enum phase { PHASE_INPUT, PHASE_COMPUTE, PHASE_UPDATE, PHASE_WAIT, PHASE_OTHER, PHASE_COUNT };
extern const char *const PHASE_NAMES[PHASE_COUNT];

enum doing {
    DOING_INPUT,
    DOING_UPDATE,
    DOING_OPERATOR,   /* or a call into a runtime */
    DOING_ARITHMETIC, /* a kernel that is no collective; with no accelerator, an operator on tensors */
    DOING_COLLECTIVE,
    DOING_WATCHING, /* stepscope's own work in the job, or a pause */
    DOING_COUNT,
};

enum { PHASES_STALL_NS = 1000000 }; /* Python's own overhead leaves shorter gaps between operators */

/* In ns. */
struct phases_step {
    int64_t start, length; /* the length is less what watching took */
    double in[PHASE_COUNT];
    double stalled; /* the part of PHASE_OTHER that comes in stretches of PHASES_STALL_NS */
};

/* All zeros is ready for phases_note. */
struct phases {
    VECTOR(struct phases_step) steps;

    /* Over all steps, in ns. */
    double collective;            /* whether or not anything waits for it */
    double unhidden[PHASE_COUNT]; /* the part of each in which no accelerator worked */
    struct trace_event longest_stall;

    /* Only until it is divided: */
    struct events activities[DOING_COUNT];
    struct events updates, pass_ends;
};

void phases_note(struct phases *phases, enum doing activity, int64_t start, int64_t length);

/* A forward or backward pass ended. An update that encloses one, as with a closure, begins only after it. */
void phases_note_pass(struct phases *phases, int64_t end);

/* Adds a step for each of the sorted `marks`. It follows turn.h. */
bool phases_divide(struct turn *turn, struct phases *phases, const struct events *marks, bool has_kernels);

void phases_free(struct phases *phases);
