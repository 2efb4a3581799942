/* A trace in memory, at 28 bytes an event: its tracks for the timeline and, for torch.profiler's, what they
 * add up to. Times are ns. Sums are doubles, which are exact for a hundred days and cannot overflow. */
#pragma once

#include "streams/profiler/events.h"
#include "streams/profiler/parsed_file.h"

enum { TRACE_MAX_TRACKS = 10000, TRACE_MAX_LANES = 128, TRACE_MAX_POOLS = 256 };

enum trace_role {
    ROLE_OTHER,    /* it is only drawn */
    ROLE_OPERATOR, /* or a named range */
    ROLE_LAUNCH,   /* the host's call that queues work on a device */
    ROLE_KERNEL,   /* that work */
    ROLE_COUNT,
};

enum trace_meaning { MEANS_NOTHING, MEANS_STEP, MEANS_INPUT, MEANS_UPDATE, MEANS_COMMUNICATION, MEANS_SYNC };

/* The `length` of a track's events that are allocations. */
enum { HOST_ALLOCATION = -1, DEVICE_ALLOCATION = -2 };

struct trace_name {
    struct span text;
    enum trace_role role;
    enum trace_meaning meaning;
    uint32_t group; /* the name that holds its sums: itself, or ProfilerStep* */

    double calls, total;
    double self, self_device, total_device, launches, self_bytes[2]; /* of an operator; bytes: host, device */
    double longest, shortest;                                        /* of a kernel */
    struct span owner, stream, block, grid;                          /* of its first launch */
};

struct trace_lane {
    VECTOR(uint32_t) events; /* indices in the track */
    int64_t end;
};

struct trace_track {
    struct span name, labels;
    const struct trace_track *process; /* NULL in a process itself, which has no events */
    size_t number;
    struct events events;
    VECTOR(struct trace_lane) lanes;
};

struct trace_step {
    int64_t number, start, length;
    double input, update;
    bool has_work;
};

/* The memory of one device. */
struct trace_pool {
    int64_t device_type, device_id;
    struct events curve; /* `bytes` is all that is allocated */
    int64_t peak, allocations, frees;
};

struct trace {
    VECTOR(struct trace_name) names;
    VECTOR(struct trace_track *) tracks; /* a process's are together */
    VECTOR(struct trace_step) steps;
    VECTOR(struct trace_pool) pools;
    int64_t first, last;
    size_t event_count;
    size_t by_length[64];                       /* how many events have a length of so many bits */
    double device_busy, communication;          /* overlaps count once */
    double self_sum, self_device_sum, capacity; /* the last in bytes */

    /* Only until it is analysed: */
    struct events launched; /* kernels, with their correlation for a start */
    struct events kernels, collectives;
};

/* For file_kind.read. The second finds only the rank. */
bool trace_read(struct parsed_file *parsed);
bool trace_read_rank(struct parsed_file *parsed);

/* Sorts the events, nests them and adds them up. It follows turn.h. */
bool trace_analyse(struct turn *turn, struct trace *trace);

/* `count` events of a lane, drawn as one. */
struct trace_bar {
    int64_t start, length;
    struct span name;
    size_t count;
};

struct trace_window {
    int64_t start, end, pixel;
};

/* The lane's next bar in the window, or false. `*next` is 0 at first. */
bool trace_next_bar(const struct trace *trace, const struct trace_track *track, const struct trace_lane *lane,
                    struct trace_window window, size_t *next, struct trace_bar *bar);

/* What to call the track's process, and a pool. */
struct span trace_process_title(struct arena *arena, const struct trace_track *track);
struct span trace_pool_title(struct arena *arena, const struct trace_pool *pool);

void trace_free(struct trace *trace);
