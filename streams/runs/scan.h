/* Finds the runs below the base folder, and notices when their files change. It is a member of struct runs.
 *
 * It keeps a tree of the folders, and visits them from a queue. A visit lists the folder only if its
 * modification time has moved, and then looks at each log file. So a folder of a million pictures costs
 * one `stat` a scan. The files of a folder that has joined another are looked at in that one's visit. */
#pragma once

#include <dirent.h>
#include <sys/queue.h>

#include "base/task.h"
#include "streams/runs/folder.h"

enum { SCAN_MAX_DEPTH = 8, SCAN_MAX_FOLDERS = 100000, SCAN_MAX_LEFT_OUT = 100 };

/* Whoever can tell of changes sooner than the next scan. It answers with scan_hint. */
struct folder_watcher {
    struct watcher *subject;                        /* the reactor's */
    int (*add)(struct watcher *, const char *path); /* a number for the folder, or -1 */
    void (*remove)(struct watcher *, int watch);
    bool (*hears_all_of)(const char *path);
};

struct scan {
    struct task task;
    const struct folder_watcher *watcher;
    VECTOR(struct folder *) roots;
    VECTOR(struct folder *) left_out; /* the first few that have something left out */
    TAILQ_HEAD(, folder) queue;
    struct map by_path;
    struct map by_watch;
    double rest_until;   /* a large tree is scanned less often */
    bool has_blind_spot; /* some change may come with no hint */
    bool has_told_of_links, has_told_of_limit;

    /* The visit in progress. */
    struct folder *current;
    bool is_deep; /* it goes on to the folder's children */
    DIR *listing;
    unsigned marks; /* of the names listed so far */
    size_t looks;   /* into files that might be traces */
    bool has_dump_metadata;
    file_names logs;
    const char *leaves_out;
    size_t next_file;
    bool has_changed;
};

void scan_open(struct scan *scan, struct scheduler *scheduler, const struct folder_watcher *watcher);
void scan_close(struct scan *scan); /* removes every run */

/* Unless it is urgent, as when the kernel has dropped events, a large tree first gets a rest. */
void scan_everything(struct scan *scan, bool is_urgent);
void scan_folder(struct scan *scan, const char *path); /* that one alone, if it is known */

/* For a run that has been read: if its folders from add_hparams turn out to be trials, they become runs. */
void scan_check_trials(struct scan *scan, const struct run *run);

/* An entry of a watched folder has been written to, or has come or gone. */
void scan_hint(struct scan *scan, int watch, struct span name, bool is_folder, bool came_or_went);
