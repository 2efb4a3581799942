/* What a session asks of its target, and the queue in which it waits. */
#pragma once

#include "streams/debugger/cache.h"
#include "streams/debugger/spec.h"
#include "streams/graph/leaf_set.h"

enum run_level { RUN_STEP, RUN_NODE, RUN_RECHECK };

enum { RUN_FOREVER = -1 };

struct run_plan {
    enum run_level level;
    int64_t steps;      /* or RUN_FOREVER */
    struct span target; /* the full name to run to; empty for the next node */
    bool skips;         /* the update of the step at which the ranks stand is dropped */
};

enum command_kind { COMMAND_RUN, COMMAND_PAUSE, COMMAND_EXIT, COMMAND_SET, COMMAND_DELETE, COMMAND_VIEW };

struct command {
    enum command_kind kind;
    union {
        /* The target runs one step or node, whatever `run.steps` says; the session repeats it. */
        struct {
            struct run_plan run;
            uint64_t serial; /* the same for every rank's copy */
            bool is_repeat;
            bool sets_free; /* the rank is not to ask again until a stop is wanted */
        };
        /* COMMAND_SET, and with no leaves COMMAND_DELETE. */
        struct {
            struct watch_spec *spec;
            struct leaf_set **leaves; /* one for each graph */
            size_t graph_count;
        };
        struct {
            enum view_level level;
            struct tensor_key *keys;
            size_t key_count;
            struct span origin; /* what the tensor event says was asked; empty if none is owed */
        };
    };
    struct arena arena; /* holds and pins all that the above refer to */
    unsigned references;
    struct command *next;
};

/* All zeros is empty. */
struct command_queue {
    struct command *first, *last;
    size_t count;
};

struct command *command_new(enum command_kind kind);
struct command *command_pin(struct command *command);
void command_release(struct command *command); /* accepts NULL */

/* The queue takes over the reference, and gives it to whoever pops. */
void command_push(struct command_queue *queue, struct command *command);
struct command *command_pop(struct command_queue *queue); /* or NULL */

/* Moves all of `from` to the end of `queue`. */
void command_queue_append(struct command_queue *queue, struct command_queue *from);
void command_queue_clear(struct command_queue *queue);
