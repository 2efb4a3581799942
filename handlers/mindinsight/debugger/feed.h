/* The event log behind poll-data: the last thousand events, each serialised once for all who read it. */
#pragma once

#include "base/blob.h"
#include "base/task.h"
#include "streams/graph/set.h"

enum { FEED_LENGTH = 1000 };

struct feed_event {
    struct blob *json;
    struct graph_set graphs; /* of a graph event, which can be too large to write in one turn */
};

/* Events are numbered. A reset jumps ahead, so that no earlier number is ever held again. */
struct feed {
    VECTOR(struct feed_event) ring;
    uint64_t first; /* the number of the ring's first place */
    uint64_t next;
    struct task_line readers;
};

void feed_init(struct feed *feed);
void feed_free(struct feed *feed);

/* Takes over the event, and wakes the readers. So does a reset. */
void feed_append(struct feed *feed, struct feed_event event);
void feed_reset(struct feed *feed);

/* The event of that number, or the oldest if it is not held. NULL if it is yet to come. */
const struct feed_event *feed_read(const struct feed *feed, uint64_t number);

/* A position is "TOKEN:INDEX", or "0" for the oldest event. */
struct feed_position {
    char text[32];
};

struct feed_position feed_position_of(uint64_t number);
bool feed_parse_position(struct span text, uint64_t *number);
