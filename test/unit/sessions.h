/* A debugger that nobody listens to, and ranks that join it. */
#pragma once

#include "streams/debugger/debugger.h"
#include "streams/debugger/presence.h"
#include "test/unit/graphs.h"

static inline void ignore_event(struct session *session, enum event_kind kind, struct span detail)
{
    (void)session, (void)kind, (void)detail;
}

static inline void ignore_values(struct session *session, const struct rank *rank, struct tensor_key key,
                                 struct tensor *values, const char *path)
{
    (void)session, (void)rank, (void)key, (void)values, (void)path;
}

static inline void ignore_deadline(void *context, double time)
{
    (void)context, (void)time;
}

static inline void ignore_change(void *context)
{
    (void)context;
}

static inline struct debugger *quiet_debugger(void)
{
    return debugger_new(
        MIB, MIB, (struct session_subscriber){ ignore_event, ignore_values, ignore_deadline, ignore_change });
}

static inline void join_session(struct session *session, size_t id, size_t size, bool runs_freely)
{
    int64_t process = runs_freely ? (int64_t)id + 1 : 0;
    struct caller caller = { (int64_t)id, (int64_t)size, process, runs_freely, id + 1, "here" };
    struct graph *graph = graph_from_text("g", "a/Mul-op1 fc.weight\na/Add-op2 1");
    assert_true(presence_hello(session, &caller,
                               &(struct job_report){ .backend = SPAN("GPU"), .version = SPAN("2.3") }));
    target_add_graphs(session, session_find_rank(session, (int64_t)id), &graph, 1, true);
}
