/* The one event loop: its timers, descriptors and tasks. Only reactor/ sees libevent. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/task.h"
#include "reactor/alarm.h"

/* What the loop knows of its own health. */
struct loop_stats {
    uint64_t slow_callbacks; /* callbacks that held the loop longer than LOOP_SLOW_SECONDS */
    double longest_seconds;
};

#define LOOP_SLOW_SECONDS 0.025

struct loop *loop_new(struct error *err);
void loop_free(struct loop *loop);

/* Runs until loop_stop, or SIGINT or SIGTERM. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

struct scheduler *loop_scheduler(struct loop *loop);
const struct loop_stats *loop_stats(const struct loop *loop);

/* Names the work that the current callback is doing, for the log line if it turns out slow. */
void loop_note_activity(struct loop *loop, const char *name);

/* Hands freed memory back to the system in a moment, once however often it is asked. */
void loop_trim_soon(struct loop *loop);
