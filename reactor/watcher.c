#include "reactor/watcher.h"

#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The first change is heard at once. Those that follow it gather for this long, so that a job which
 * writes all the time does not wake us all the time. */
#define PAUSE_SECONDS 0.02

#define COMING_OR_GOING (IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO)

struct watcher {
    int fd;
    struct alarm *readable, *pause;
    watcher_callback *callback;
    void *subject;
};

static void read_events(void *subject)
{
    struct watcher *watcher = subject;
    _Alignas(struct inotify_event) char events[32 * KIB];
    ssize_t got = read(watcher->fd, events, sizeof events);
    for (ssize_t at = 0; at < got;) {
        const struct inotify_event *event = (const void *)(events + at);
        struct folder_change change = {
            .watch = event->wd,
            .name = event->len ? span_of(event->name) : SPAN(""),
            .is_folder = event->mask & IN_ISDIR,
            .came_or_went = event->mask & COMING_OR_GOING,
        };
        watcher->callback(watcher->subject, &change);
        at += (ssize_t)(sizeof *event + event->len);
    }
    if (got < (ssize_t)sizeof events / 2) {
        alarm_clear(watcher->readable);
        alarm_set(watcher->pause, PAUSE_SECONDS);
    }
}

static void resume(void *subject)
{
    struct watcher *watcher = subject;
    alarm_arm(watcher->readable);
}

struct watcher *watcher_new(struct loop *loop, watcher_callback *callback, void *subject)
{
    int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct watcher *watcher = xmalloc(sizeof *watcher);
    *watcher = (struct watcher){
        .fd = fd,
        .readable =
            alarm_for_descriptor(loop, "hearing of changed files", fd, READABLE, read_events, watcher),
        .pause = alarm_new(loop, "listening for changed files", resume, watcher),
        .callback = callback,
        .subject = subject,
    };
    alarm_arm(watcher->readable);
    return watcher;
}

void watcher_free(struct watcher *watcher)
{
    if (!watcher)
        return;
    alarm_free(watcher->readable);
    alarm_free(watcher->pause);
    close(watcher->fd);
    free(watcher);
}

int watcher_add(struct watcher *watcher, const char *folder)
{
    return inotify_add_watch(watcher->fd, folder, COMING_OR_GOING | IN_MODIFY | IN_ONLYDIR | IN_EXCL_UNLINK);
}

bool watcher_hears_all_of(const char *folder)
{
    static const uint32_t local[] = { EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                      F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC };
    struct statfs status;
    if (statfs(folder, &status) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(local); i++)
        if ((uint32_t)status.f_type == local[i])
            return true;
    return false;
}

void watcher_remove(struct watcher *watcher, int watch)
{
    inotify_rm_watch(watcher->fd, watch);
}
