/* A trace in memory, at 28 bytes an event: its tracks for the timeline and, for torch.profiler's, what they
 * add up to. Times are ns. Sums are doubles, which are exact for a hundred days and cannot overflow. */
#pragma once

#include "streams/profiler/allocations.h"
#include "streams/profiler/parsed_file.h"
#include "streams/profiler/phases.h"
#include "streams/profiler/vocabulary.h"

enum { TRACE_MAX_TRACKS = 10000, TRACE_MAX_LANES = 128, TRACE_MAX_POOLS = 256 };

/* The `length` of a track's events that are changes of memory. */
enum { TRACE_MEMORY_CHANGE = -1 };

struct trace_name {
    struct span text;
    struct vocabulary_entry is;
    uint32_t group; /* the name that holds its sums: itself, or ProfilerStep* */

    double calls, total;
    double self, self_device, total_device, launches, self_bytes[2]; /* on the host; bytes: host, device */
    double self_collective;                                          /* the part of `self_device` */
    double longest, shortest;                                        /* of a kernel */
    struct span owner, stream, block, grid;                          /* of its first launch */
    struct {
        double calls, host, device; /* self times */
    } in_steps;
};

struct trace_lane {
    VECTOR(uint32_t) events; /* indices in the track */
    int64_t end;
};

struct trace_track {
    struct span name, labels;
    const struct trace_track *process; /* NULL in a process itself, which has no events */
    size_t number;
    bool marks_steps;
    struct events events;
    VECTOR(struct trace_lane) lanes;
};

struct trace {
    VECTOR(struct trace_name) names;     /* the first stands for none */
    VECTOR(struct trace_track *) tracks; /* a process's are together */
    VECTOR(struct pool) pools;
    struct events marks; /* the ranges that mark steps, less a last one in which no step was taken */
    struct phases phases;
    int64_t first, last;
    size_t event_count;
    size_t by_length[64]; /* how many events have a length of so many bits */
    bool has_kernels;
    double self_sum, self_device_sum, kernel_sum;
    struct {
        double calls, self, syncs; /* of operators, less those that fetch the data */
    } in_steps;
    double capacity; /* bytes */

    struct events launched; /* until it is analysed: kernels, with their correlation for a start */
};

/* For file_kind.read. The last two read only as far as they must to fill in the file's `heading`, and its
 * `is_trace`. */
bool trace_read(struct parsed_file *parsed);
bool trace_read_heading(struct parsed_file *parsed);
bool trace_read_start(struct parsed_file *parsed);

/* Sorts the events, nests them and adds them up. It follows turn.h. */
bool trace_analyse(struct turn *turn, struct trace *trace);

static inline struct span trace_text(const struct trace *trace, uint32_t name)
{
    return trace->names.items[name].text;
}

static inline const struct trace_event *trace_lane_event(const struct trace_track *track,
                                                         const struct trace_lane *lane, size_t index)
{
    return &track->events.list.items[lane->events.items[index]];
}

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

/* The shortest Python call or named range that spans the time, on a thread that marks steps; 0 for none. */
uint32_t trace_name_around(const struct trace *trace, int64_t start, int64_t end);

/* The accelerator with the highest peak, or else the host. NULL if no memory was recorded. */
const struct pool *trace_main_pool(const struct trace *trace);

/* What to call the track's process. */
struct span trace_process_title(struct arena *arena, const struct trace_track *track);

void trace_free(struct trace *trace);
