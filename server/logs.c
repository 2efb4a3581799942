#include "server/logs.h"

#include "base/clock.h"
#include "reactor/watcher.h"
#include "streams/runs/runs.h"

#define JOB_SECONDS 1.0

/* The store, and what tells it to look at the disk again. */
struct following {
    struct runs runs; /* first, since on_use is given its address */
    struct watcher *watcher;
    struct folder_watcher hints;
    struct alarm *rescan, *following_jobs;
    double interval, last_rescan;
    bool is_wanted; /* since the last rescan */
};

/* Where inotify hears everything, the rescans pause while nobody asks about runs. */
static void keep_rescanning(void *subject)
{
    struct following *following = subject;
    following->is_wanted = true;
    if (!alarm_is_set(following->rescan))
        alarm_set(following->rescan, following->last_rescan + following->interval - clock_steady());
}

static void rescan(void *subject)
{
    struct following *following = subject;
    following->last_rescan = clock_steady();
    if (runs_tick(&following->runs) || following->is_wanted)
        alarm_set(following->rescan, following->interval);
    following->is_wanted = false;
}

static void keep_following_jobs(void *subject)
{
    struct following *following = subject;
    if (!alarm_is_set(following->following_jobs))
        alarm_set(following->following_jobs, JOB_SECONDS);
}

static void follow_jobs(void *subject)
{
    if (watched_tick(&((struct following *)subject)->runs.watched))
        keep_following_jobs(subject);
}

static void hear(void *subject, const struct folder_change *change)
{
    struct scan *scan = &((struct following *)subject)->runs.scan;
    if (change->watch < 0)
        scan_everything(scan, true);
    else
        scan_hint(scan, change->watch, change->name, change->is_folder, change->came_or_went);
    keep_rescanning(subject);
}

void logs_open(struct app *app, const struct settings *settings)
{
    struct following *following = xcalloc(1, sizeof *following);
    following->interval = (double)settings->reload_interval;
    if (settings->reload_interval) {
        following->watcher = watcher_new(app->loop, hear, following);
        following->hints =
            (struct folder_watcher){ following->watcher, watcher_add, watcher_remove, watcher_hears_all_of };
        following->rescan = alarm_new(app->loop, "looking for new logs", rescan, following);
        following->last_rescan = clock_steady();
    }
    struct runs_settings wanted = {
        settings->logdirs.items, settings->logdirs.count,           settings->workspace,
        settings->follow_links,  (size_t)settings->max_graph_nodes, &settings->history
    };
    app->runs = &following->runs;
    runs_open(app->runs, loop_scheduler(app->loop), wanted, following->watcher ? &following->hints : NULL);
    app->logdir = app->runs->roots.items->path;
    app->runs->on_use = settings->reload_interval ? keep_rescanning : NULL;
    app->runs->watched.on_use = keep_following_jobs;
    following->following_jobs = alarm_new(app->loop, "following jobs' curves", follow_jobs, following);
}

void logs_close(struct app *app)
{
    struct following *following = container_of(app->runs, struct following, runs);
    runs_close(app->runs);
    alarm_free(following->rescan);
    alarm_free(following->following_jobs);
    watcher_free(following->watcher);
    free(following);
}
