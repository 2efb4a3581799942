/* Wires the debugger's sessions to the routes, the RPCs and the clock. */
#include "server/sessions.h"

#include "base/clock.h"
#include "handlers/mindinsight/debugger/metadata.h"
#include "handlers/mindinsight/debugger/routes.h"
#include "handlers/rpc/service.h"
#include "reactor/ceiling.h"
#include "reactor/grpc.h"
#include "streams/debugger/debugger.h"

static const struct route_table *const tables[] = {
    &POLL_ROUTES,
    &BROWSE_ROUTES,
    &RUNNING_ROUTES,
    &HISTORY_ROUTES,
    &TENSOR_ROUTES,
    &TENSOR_FILE_ROUTES,
    &HIT_ROUTES,
    &WATCHPOINT_ROUTES,
    &SESSION_LIST_ROUTES,
    &ALL_SESSIONS_ROUTES,
    &SESSION_STATUS_ROUTES,
    &RECORDER_ROUTES,
    &COVERAGE_ROUTES,
    &WATCHPOINT_SWITCH_ROUTES,
};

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

static bool open_debugger(struct app *app, struct error *err)
{
    (void)err;
    static const struct debugger_subscriber subscriber = { serialise_event, deadline_set, freed_much };
    const struct settings *settings = app->settings;
    struct edge *edge = xmalloc(sizeof *edge);
    *edge = (struct edge){ app, alarm_new(app->loop, "jobs' deadlines", deadline_passed, edge) };
    /* Under a memory limit, the two caches leave a third of it for all else. */
    size_t share = ceiling_of_memory() / 3;
    app->debugger = debugger_new(MIN((size_t)settings->tensor_cache_mib * MIB, share),
                                 MIN((size_t)settings->offline_memory_mib * MIB, share), &subscriber, edge);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        http_add_routes(app->http, tables[i], app);
    if (app->grpc)
        grpc_serve(app->grpc, &DEBUGGER_SERVICE, app);
    return true;
}

static void close_debugger(struct app *app)
{
    struct edge *edge = app->debugger->context;
    debugger_free(app->debugger);
    alarm_free(edge->alarm);
    free(edge);
}

const struct part DEBUGGER_PART = { open_debugger, close_debugger };
