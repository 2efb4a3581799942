/* The one event loop: its timers, descriptors and sliced jobs. Only reactor/ sees libevent. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/task.h"

struct loop;

/* What the loop knows of its own health. */
struct loop_stats {
    uint64_t stalls; /* callbacks that held the loop longer than LOOP_STALL_SECONDS */
    double longest_seconds;
};

#define LOOP_STALL_SECONDS 0.025

struct loop *loop_new(struct error *err);
void loop_free(struct loop *loop);

/* Runs until loop_stop, or SIGINT or SIGTERM. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

struct scheduler *loop_scheduler(struct loop *loop);
const struct loop_stats *loop_stats(const struct loop *loop);

/* Calls a function when a time has passed or a descriptor is ready. The callback may free it. */
struct alarm;
typedef void alarm_callback(void *subject);

struct alarm *alarm_new(struct loop *loop, const char *name, alarm_callback *callback, void *subject);
void alarm_set(struct alarm *alarm, double seconds); /* rings once; replaces an earlier setting */
void alarm_clear(struct alarm *alarm);
bool alarm_is_set(const struct alarm *alarm);
void alarm_free(struct alarm *alarm); /* accepts NULL */

enum readiness { READABLE, WRITABLE };

/* Rings whenever the descriptor is ready, between alarm_arm and alarm_clear. */
struct alarm *alarm_for_descriptor(struct loop *loop, const char *name, int fd, enum readiness readiness,
                                   alarm_callback *callback, void *subject);
void alarm_arm(struct alarm *alarm);

/* Names the work that the current callback is doing, for the log line if it turns out slow. */
void loop_note_activity(struct loop *loop, const char *name);

/* Hands freed memory back to the system in a moment, once however often it is asked. */
void loop_trim_soon(struct loop *loop);
