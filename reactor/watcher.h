/* Hears of changes in folders, through inotify. It is only ever a hint: it misses what other machines
 * write to a network file system, and the kernel may drop events or refuse a watch. */
#pragma once

#include "base/span.h"
#include "reactor/loop.h"

struct watcher;

struct folder_change {
    int watch;        /* as watcher_add gave it; -1 if events were lost */
    struct span name; /* of the entry in that folder */
    bool is_folder;
    bool came_or_went; /* otherwise it was written to */
};

typedef void watcher_callback(void *subject, const struct folder_change *change);

/* NULL if the system has no inotify to spare. */
struct watcher *watcher_new(struct loop *loop, watcher_callback *callback, void *subject);
void watcher_free(struct watcher *watcher); /* accepts NULL */

int watcher_add(struct watcher *watcher, const char *folder); /* -1 on failure */

/* Whether the folder is on a kind of file system that only this machine writes to. */
bool watcher_hears_all_of(const char *folder);

void watcher_remove(struct watcher *watcher, int watch);
