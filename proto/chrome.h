/* Chrome's trace event format, as torch.profiler and MindSpore write it: a list of events, bare or as the
 * `traceEvents` of an object. The reader holds one event at a time. */
#pragma once

#include "proto/input.h"
#include "proto/json_index.h"

/* Each is NULL if the event lacks it. */
struct chrome_event {
    const struct json_node *whole;
    const struct json_node *ph, *cat, *name, *pid, *tid, *ts, *dur, *args;
};

struct chrome_event chrome_event_of(const struct json_node *node);

/* Reads µs, a number or its text, as exact nanoseconds: since 1970 they are too long for a double. False if
 * it is neither, or beyond CHROME_MAX_TIME. */
#define CHROME_MAX_TIME ((int64_t)3e18) /* three times this still fits */
bool chrome_time(const struct json_node *node, int64_t *nanoseconds);

/* Set `input` and leave the rest zero. */
struct chrome_reader {
    struct input *input;
    struct json_index json;
    enum { CHROME_AT_START, CHROME_IN_OBJECT, CHROME_IN_LIST, CHROME_AT_END } place;
    bool is_bare, needs_comma, has_events;
    struct buffer key;
};

/* An event, or another member of the outer object. It lasts until the next call. */
struct chrome_item {
    struct span key;               /* its `ptr` is NULL for an event */
    const struct json_node *value; /* NULL at the end */
};

/* Whether the first piece of an input, which this reads, is the start of a trace. */
bool chrome_begins(struct input *input);

/* Bad text is BAD_VALUE, with the input's name and the line. */
bool chrome_next(struct chrome_reader *reader, struct chrome_item *item, struct error *err);
void chrome_reader_free(struct chrome_reader *reader);
