#include "reactor/loop.h"

#include <event2/event.h>
#include <signal.h>

#include "base/clock.h"
#include "base/log.h"

#define SLICE_SECONDS 0.001
#define TRIM_DELAY_SECONDS 0.25

static const int stop_signals[] = { SIGINT, SIGTERM };

struct alarm {
    struct loop *loop;
    struct event *event;
    const char *name;
    alarm_callback *callback;
    void *subject;
};

struct loop {
    struct event_base *base;
    struct scheduler scheduler;
    struct alarm *slice;
    struct alarm *trim;
    struct alarm *signals[COUNT_OF(stop_signals)];
    const char *activity;
    struct loop_stats stats;
};

static void ring(evutil_socket_t fd, short what, void *subject)
{
    (void)fd;
    (void)what;
    struct alarm *alarm = subject;
    struct loop *loop = alarm->loop; /* the callback may free the alarm */
    double began = clock_steady();
    loop->activity = alarm->name;
    task_begin_turn();
    alarm->callback(alarm->subject);

    double took = clock_steady() - began;
    loop->stats.longest_seconds = MAX(loop->stats.longest_seconds, took);
    if (took > LOOP_SLOW_SECONDS) {
        loop->stats.slow_callbacks++;
        log_info("slow callback: %s held the loop for %.0f ms", loop->activity, took * 1e3);
    }
}

static struct alarm *make_alarm(struct loop *loop, const char *name, int fd, short what,
                                alarm_callback *callback, void *subject)
{
    struct alarm *alarm = xmalloc(sizeof *alarm);
    *alarm = (struct alarm){ loop, memory_or_abort(event_new(loop->base, fd, what, ring, alarm)), name,
                             callback, subject };
    return alarm;
}

struct alarm *alarm_new(struct loop *loop, const char *name, alarm_callback *callback, void *subject)
{
    return make_alarm(loop, name, -1, 0, callback, subject);
}

struct alarm *alarm_for_descriptor(struct loop *loop, const char *name, int fd, enum readiness readiness,
                                   alarm_callback *callback, void *subject)
{
    return make_alarm(loop, name, fd, EV_PERSIST | (readiness == READABLE ? EV_READ : EV_WRITE), callback,
                      subject);
}

struct alarm *alarm_every(struct loop *loop, const char *name, double seconds, alarm_callback *callback,
                          void *subject)
{
    struct alarm *alarm = make_alarm(loop, name, -1, EV_PERSIST, callback, subject);
    alarm_set(alarm, seconds);
    return alarm;
}

void alarm_set(struct alarm *alarm, double seconds)
{
    int64_t microseconds = (int64_t)(MAX(seconds, 0) * 1e6);
    event_add(alarm->event, &(struct timeval){ microseconds / 1000000, microseconds % 1000000 });
}

void alarm_arm(struct alarm *alarm)
{
    event_add(alarm->event, NULL);
}

void alarm_clear(struct alarm *alarm)
{
    event_del(alarm->event);
}

bool alarm_is_set(const struct alarm *alarm)
{
    return event_pending(alarm->event, EV_TIMEOUT | EV_READ | EV_WRITE, NULL);
}

void alarm_free(struct alarm *alarm)
{
    if (alarm)
        event_free(alarm->event);
    free(alarm);
}

/* A zero timeout lets the sockets be served first, where event_active would starve them. */
static void ask_for_slice(struct scheduler *scheduler)
{
    alarm_set(container_of(scheduler, struct loop, scheduler)->slice, 0);
}

static void run_slice(void *subject)
{
    struct loop *loop = subject;
    double end = clock_steady() + SLICE_SECONDS;
    for (const char *name; (name = task_run_next(&loop->scheduler));) {
        loop->activity = name; /* a slow turn is always the last */
        if (clock_steady() > end)
            break;
    }
    if (task_line_is_empty(&loop->scheduler.ready))
        alarm_clear(loop->slice);
    else
        ask_for_slice(&loop->scheduler);
}

static void trim(void *subject)
{
    (void)subject;
    memory_trim();
}

static void stop_on_signal(void *loop)
{
    loop_stop(loop);
}

struct loop *loop_new(struct error *err)
{
    struct event_base *base = event_base_new();
    if (!base) {
        error_from_errno(err, "start", "the event loop");
        return NULL;
    }
    struct loop *loop = xcalloc(1, sizeof *loop);
    loop->base = base;
    loop->scheduler.on_ready = ask_for_slice;
    loop->slice = alarm_new(loop, "a task", run_slice, loop);
    loop->trim = alarm_new(loop, "returning memory", trim, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a write past the file size limit is an error like any other */
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        loop->signals[i] =
            make_alarm(loop, "a signal", stop_signals[i], EV_SIGNAL | EV_PERSIST, stop_on_signal, loop);
        alarm_arm(loop->signals[i]);
    }
    return loop;
}

void loop_free(struct loop *loop)
{
    if (!loop)
        return;
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        alarm_free(loop->signals[i]);
    alarm_free(loop->slice);
    alarm_free(loop->trim);
    event_base_free(loop->base);
    free(loop);
}

void loop_run(struct loop *loop)
{
    event_base_dispatch(loop->base);
}

void loop_stop(struct loop *loop)
{
    event_base_loopbreak(loop->base);
}

struct scheduler *loop_scheduler(struct loop *loop)
{
    return &loop->scheduler;
}

const struct loop_stats *loop_stats(const struct loop *loop)
{
    return &loop->stats;
}

void loop_note_activity(struct loop *loop, const char *name)
{
    loop->activity = name;
}

void loop_trim_soon(struct loop *loop)
{
    if (!alarm_is_set(loop->trim))
        alarm_set(loop->trim, TRIM_DELAY_SECONDS);
}
