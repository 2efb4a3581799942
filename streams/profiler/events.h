/* A list of timed events that can be sorted a piece at a time. All zeros is an empty one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"
#include "streams/profiler/turn.h"

struct trace_event {
    int64_t start, length; /* ns */
    union {
        struct {
            uint32_t name;
            union {
                uint32_t correlation; /* of a kernel and its launch, from 1 */
                uint32_t place;       /* of a call: a name that is a line of source, or 0 */
            };
        };
        struct {
            uint32_t pool, change; /* of a change of memory */
        };
        int64_t bytes;
    };
};

struct events {
    VECTOR(struct trace_event) list;
    VECTOR(size_t) breaks; /* where one sorted run ends and the next begins; a trace has few */
    struct events_merge {
        struct trace_event *into;
        size_t pair, left, right, written;
    } merge;
};

static inline int64_t events_end(const struct trace_event *event)
{
    return event->start + event->length;
}

void events_add(struct events *events, struct trace_event event);

/* By start, the longer first, and otherwise as they were added. */
enum outcome events_sort_step(struct events *events);
bool events_sort(struct turn *turn, struct events *events); /* the same, as a function of turn.h */

/* Of sorted events, the first that starts at or after `time`. */
size_t events_find(const struct events *events, int64_t time);

/* Thins a curve of `bytes` to `parts` stretches: gives the lowest and highest point of one, in their order.
 * Returns how many there are, 0 to 2. */
size_t events_extremes(const struct events *events, size_t part, size_t parts,
                       const struct trace_event *found[2]);

void events_free(struct events *events);
