/* The store of runs. The scan (scan.h) says which there are, and the loader (loader.h) reads them. */
#pragma once

#include "streams/runs/graph_load.h"
#include "streams/runs/loader.h"
#include "streams/runs/roots.h"
#include "streams/runs/scan.h"
#include "streams/runs/watched.h"

struct runs_settings {
    const char *const *logdirs; /* real paths */
    size_t logdir_count;
    const char *workspace;
    bool follow_links;
    size_t max_graph_nodes;
    const struct history *history;
};

struct runs {
    struct runs_settings settings;
    uint64_t revision;          /* starts from the time, so that it grows across restarts too */
    struct task_line waiters;   /* woken by each change */
    void (*on_use)(void *runs); /* told when runs_tick is needed again; may be NULL */
    bool is_listed;             /* the first scan is over, and no run is being split */
    bool has_freed;             /* a run has gone since the last tick */

    struct map by_id;
    VECTOR(struct run *) sorted;
    bool is_sorted;

    struct scan scan;
    struct watched watched;
    struct loader loader;
    struct graph_cache graphs;
    root_list roots;
    struct map pipeline_marks;
    struct arena arena;
};

/* Begins the first scan. `watcher` may be NULL. */
void runs_open(struct runs *runs, struct scheduler *scheduler, struct runs_settings settings,
               const struct folder_watcher *watcher);
void runs_close(struct runs *runs);

/* Any folder with a log file, dump or profile: see run_is_listed. NULL if there is none. */
struct run *runs_find(struct runs *runs, struct span id);

/* All of them, by id. */
struct run *const *runs_sorted(struct runs *runs, size_t *count);

void runs_note_use(struct runs *runs);

/* For one who waits for a change. */
struct task_line *runs_waiters(struct runs *runs);

/* The first log folder's last component. */
struct span runs_name(const struct runs *runs);

/* The run's tag and remark, and a step of an edit to them: see notes.h. */
struct note runs_note_of(const struct runs *runs, const struct run *run);
enum outcome runs_edit_note_step(struct runs *runs, struct run *run, struct notes *fresh, json_t *edit,
                                 struct error *err);

/* NULL if the id is taken. */
struct run *runs_add(struct runs *runs, const char *id, const char *path);
void runs_remove(struct runs *runs, struct run *run);

/* Moves the revision on, and wakes whoever waits. `run` may be NULL. */
void runs_announce(struct runs *runs, struct run *run);

/* Now and then: scans again, and gives back memory that is not in use. True if it should come again. */
bool runs_tick(struct runs *runs);
