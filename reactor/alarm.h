/* Calls a function when a time has passed or a descriptor is ready. The callback may free it. */
#pragma once

#include <stdbool.h>

struct loop;
struct alarm;
typedef void alarm_callback(void *subject);

struct alarm *alarm_new(struct loop *loop, const char *name, alarm_callback *callback, void *subject);
void alarm_set(struct alarm *alarm, double seconds); /* rings once; replaces an earlier setting */
void alarm_clear(struct alarm *alarm);
bool alarm_is_set(const struct alarm *alarm);
void alarm_free(struct alarm *alarm); /* accepts NULL */

/* Rings again and again, until it is freed. */
struct alarm *alarm_every(struct loop *loop, const char *name, double seconds, alarm_callback *callback,
                          void *subject);

enum readiness { READABLE, WRITABLE };

/* Rings whenever the descriptor is ready, between alarm_arm and alarm_clear. */
struct alarm *alarm_for_descriptor(struct loop *loop, const char *name, int fd, enum readiness readiness,
                                   alarm_callback *callback, void *subject);
void alarm_arm(struct alarm *alarm);
