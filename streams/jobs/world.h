/* What each rank of a live job is doing, as it last told. hangs.h and stragglers.h judge it. */
#pragma once

#include "base/arena.h"
#include "base/blob.h"
#include "base/error.h"
#include "base/map.h"
#include "base/task.h"
#include "base/vector.h"
#include "streams/jobs/timings.h"

enum { STACK_MAX_BYTES = 32768, MAX_DISTINCT_STACKS = 1024, MAX_PROCESS_GROUPS = 64 };

enum activity {
    ACTIVITY_ABSENT,
    /* What a rank can say of itself. */
    ACTIVITY_MOVING,  /* from one phase or step to the next */
    ACTIVITY_BUSY,    /* in one place, but at work */
    ACTIVITY_PAUSED,  /* by us, or by a debugger */
    ACTIVITY_IDLE,    /* blocked, and neither it nor its children do anything */
    ACTIVITY_LOADING, /* the same, while it waits for a batch */
    ACTIVITY_WAITING, /* for other ranks */
    /* What only we can. */
    ACTIVITY_SILENT,
    ACTIVITY_LOST,
    ACTIVITY_ENDED,
};

/* The `number`th of a process group. A group of 0 is unknown. Those that match have one signature. */
struct collective {
    int64_t group, number, signature;
};

/* One for all the ranks that are at the same place. */
struct stack {
    size_t users, len;
    char json[];
};

/* For a rank, with the reply to its next report. */
struct instruction {
    const char *name;
    struct blob *json;
};

struct rank_progress {
    enum activity activity;
    int64_t step;
    double heard_at, stack_at; /* on the steady clock */
    double still_seconds, idle_seconds, usual_step_seconds;
    bool is_in_loop; /* the one that trains */
    bool is_culprit;
    struct stack *stack; /* or NULL */
    struct collective waits_in;
    VECTOR(struct collective) begun; /* its latest in each of its groups */
    VECTOR(struct instruction) instructions;
    char *host; /* or NULL */
    int64_t pid;
    struct timings timings;
    struct {
        uint64_t judged; /* of the timings' windows */
        int64_t judged_step, since_step;
        unsigned slow_windows, good_windows;
        double lost_seconds;
        bool is_told;
    } lag;
};

enum hang_cause { HANG_NONE, HANG_DEADLOCK, HANG_IDLE, HANG_COLLECTIVE };

/* All zeros is empty. */
struct world {
    VECTOR(struct rank_progress) ranks; /* by id */
    size_t greeted;
    const struct rank_progress *first_gone; /* or NULL */
    struct map stacks;
    double stacks_asked_at;
    size_t stacks_owed;
    struct task_line stack_waiters;
    double judge_at; /* on the steady clock; 0 while there is nothing to judge */
    struct {
        enum hang_cause cause, told; /* now; and as the reporter has it, until the job trains on */
        int64_t number, step;
        size_t reporter, culprits;
        double began, found_at, told_at;
    } hang;
};

struct progress_report {
    enum activity activity;
    double still_seconds, idle_seconds, usual_step_seconds;
    bool is_in_loop;
    struct span stack, host; /* each may be empty */
    int64_t pid;
    struct collective waits_in, *begun;
    size_t begun_count;
};

void world_begin(struct world *world, size_t count);
void world_clear(struct world *world);

/* Seconds between a rank's reports, so that a job of any size costs the server the same. */
double world_interval(const struct world *world);

const char *world_activity_name(enum activity activity);
enum activity world_activity_named(struct span name); /* MOVING, unless it is one that a rank can say */

void world_note_arrival(struct world *world, size_t id);
void world_note_departure(struct world *world, size_t id, bool is_lost);
bool world_take_report(struct world *world, size_t id, const struct progress_report *report,
                       struct error *err);
void world_note_silence(struct world *world);

/* Sets `judge_at`, unless it is set. */
void world_judge_soon(struct world *world);

/* `name` is a literal. It takes the place of one of that name that the rank has not heard yet. */
void world_instruct(struct rank_progress *rank, const char *name, struct blob *json);
void world_instruct_all(struct world *world, const char *name, struct span json);
void world_drop_instructions(struct rank_progress *rank);

/* `stack_waiters` is woken when `stacks_owed` has come down to 0. */
void world_ask_for_stacks(struct world *world);

static inline bool world_is_heard(const struct rank_progress *rank)
{
    return rank->activity >= ACTIVITY_MOVING && rank->activity <= ACTIVITY_WAITING;
}
