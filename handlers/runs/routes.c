#include "handlers/runs/routes.h"

#include "reactor/watcher.h"
#include "streams/runs/runs.h"

/* The store, and what tells it to look at the disk again. */
struct following {
    struct runs runs;
    struct watcher *watcher;
    struct folder_watcher hints;
    struct alarm *rescan;
    double interval;
};

static int add_watch(void *watcher, const char *path)
{
    return watcher_add(watcher, path);
}

static void remove_watch(void *watcher, int watch)
{
    watcher_remove(watcher, watch);
}

static void hear(void *subject, const struct folder_change *change)
{
    struct scan *scan = &((struct following *)subject)->runs.scan;
    if (change->watch < 0)
        scan_everything(scan);
    else
        scan_hint(scan, change->watch, change->name, change->is_folder, change->came_or_went);
}

static void rescan(void *subject)
{
    struct following *following = subject;
    runs_tick(&following->runs);
    alarm_set(following->rescan, following->interval);
}

static bool open_runs(struct app *app, struct error *err)
{
    (void)err;
    const struct settings *settings = app->settings;
    struct following *following = xcalloc(1, sizeof *following);
    following->interval = (double)settings->reload_interval;
    if (settings->reload_interval) {
        following->watcher = watcher_new(app->loop, hear, following);
        following->hints = (struct folder_watcher){ add_watch, remove_watch, following->watcher };
        following->rescan = alarm_new(app->loop, "looking for new logs", rescan, following);
        alarm_set(following->rescan, following->interval);
    }
    struct runs_settings wanted = { settings->logdir, settings->workspace, settings->follow_links,
                                    (size_t)settings->max_graph_nodes };
    app->runs = &following->runs;
    runs_open(app->runs, loop_scheduler(app->loop), wanted, following->watcher ? &following->hints : NULL);

    static const struct route_table *const tables[] = {
        &JOB_ROUTES,        &SCALAR_ROUTES,    &IMAGE_ROUTES,     &HISTOGRAM_ROUTES,
        &TENSOR_LOG_ROUTES, &LANDSCAPE_ROUTES, &GRAPH_LOG_ROUTES, &OVERVIEW_ROUTES,
        &CURVE_ROUTES,      &SAMPLE_ROUTES,    &CSV_ROUTES,
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        http_add_routes(app->http, tables[i], app->runs);
    return true;
}

static void close_runs(struct app *app)
{
    struct following *following = container_of(app->runs, struct following, runs);
    runs_close(app->runs);
    alarm_free(following->rescan);
    watcher_free(following->watcher);
    free(following);
}

const struct part RUNS_PART = { open_runs, close_runs };
