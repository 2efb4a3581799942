#include "server/sessions.h"

#include "base/clock.h"
#include "handlers/mindinsight/debugger/events.h"
#include "reactor/ceiling.h"
#include "streams/debugger/debugger.h"
#include "streams/graph/budget.h"

struct edge {
    struct app *app;
    struct alarm *alarm;
    double rings_at;
};

static void deadline_passed(void *subject)
{
    debugger_expire(((struct edge *)subject)->app->debugger);
}

static void deadline_set(void *context, double steady_time)
{
    struct edge *edge = context;
    if (alarm_is_set(edge->alarm) && edge->rings_at <= steady_time)
        return;
    edge->rings_at = steady_time;
    alarm_set(edge->alarm, steady_time - clock_steady());
}

static void freed_much(void *context)
{
    loop_trim_soon(((struct edge *)context)->app->loop);
}

void sessions_open(struct app *app, const struct settings *settings)
{
    struct edge *edge = xmalloc(sizeof *edge);
    *edge = (struct edge){ app, alarm_new(app->loop, "jobs' deadlines", deadline_passed, edge) };
    /* Under a memory limit, each cache may take a third of it, and graphs a fifth. */
    size_t ceiling = ceiling_of_memory();
    graph_budget_set_limit(ceiling / 5);
    app->debugger = debugger_new(
        MIN((size_t)settings->tensor_cache_mib * MIB, ceiling / 3),
        MIN((size_t)settings->offline_memory_mib * MIB, ceiling / 3),
        (struct session_subscriber){ events_announce, events_take_values, deadline_set, freed_much, edge });
}

void sessions_close(struct app *app)
{
    struct edge *edge = app->debugger->host.subscriber.context;
    debugger_free(app->debugger);
    alarm_free(edge->alarm);
    free(edge);
}
