#include "streams/runs/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "streams/profiler/detect.h"
#include "streams/runs/joining.h"
#include "streams/runs/runs.h"

#define SECONDS_PER_FOLDER 0.0005 /* between scans, so that they take under 1% of a core */

/* A change within the same tick of a file system's clock leaves the modification time as it was. */
#define COARSEST_CLOCK_SECONDS 2.5

/* The user's other programs share the kernel's allowance of watches. Runs get ours first. */
enum { MAX_WATCHES = 2048, MAX_WATCHES_WITHOUT_RUN = 512 };

#define DUMP_METADATA ".dump_metadata"

static struct runs *store_of(struct scan *scan)
{
    return container_of(scan, struct runs, scan);
}

static void enqueue(struct scan *scan, struct folder *folder, bool is_deep)
{
    folder->wants_deep_visit |= is_deep;
    if (!folder->is_queued)
        TAILQ_INSERT_TAIL(&scan->queue, folder, in_queue);
    folder->is_queued = true;
    if (!task_is_in_line(&scan->task))
        task_schedule(&scan->task);
}

static void dequeue(struct scan *scan, struct folder *folder)
{
    if (folder->is_queued)
        TAILQ_REMOVE(&scan->queue, folder, in_queue);
    folder->is_queued = false;
}

static struct span watch_key(const int *watch)
{
    return (struct span){ (const char *)watch, sizeof *watch };
}

static void try_watching(struct scan *scan, struct folder *folder)
{
    if (!scan->watcher ||
        scan->by_watch.count >= (folder->run || folder->logs.count ? MAX_WATCHES : MAX_WATCHES_WITHOUT_RUN))
        return;
    int number = scan->watcher->add(scan->watcher->subject, folder->path);
    if (number < 0 || map_find(&scan->by_watch, watch_key(&number)))
        return; /* a second path to a folder is left to the scans */
    folder->watch = number;
    map_insert(&scan->by_watch, watch_key(&folder->watch), NULL)->pointer = folder;
}

static void watch(struct scan *scan, struct folder *folder)
{
    if (folder->watch >= 0)
        return;
    try_watching(scan, folder);
    if (folder->watch < 0 || store_of(scan)->settings.follow_links ||
        !scan->watcher->hears_all_of(folder->path)) {
        scan->has_blind_spot = true;
        runs_note_use(store_of(scan));
    }
}

static void unwatch(struct scan *scan, struct folder *folder)
{
    if (folder->watch < 0)
        return;
    scan->watcher->remove(scan->watcher->subject, folder->watch);
    map_remove(&scan->by_watch, watch_key(&folder->watch));
    folder->watch = -1;
}

static struct folder *add_folder(struct scan *scan, struct folder *folder)
{
    folder->part = joining_part_of(folder);
    map_insert(&scan->by_path, span_of(folder->path), NULL)->pointer = folder;
    if (folder->parent)
        VECTOR_PUSH(&folder->parent->children, folder);
    return folder;
}

static void set_left_out(struct scan *scan, struct folder *folder, const char *reason)
{
    if (reason == folder->left_out)
        return;
    folder->left_out = reason;
    for (size_t i = scan->left_out.count; i--;)
        if (scan->left_out.items[i] == folder)
            VECTOR_REMOVE(&scan->left_out, i);
    if (reason && scan->left_out.count < SCAN_MAX_LEFT_OUT)
        VECTOR_PUSH(&scan->left_out, folder);
    runs_announce(store_of(scan), NULL);
}

static void drop_folder(struct scan *scan, struct folder *folder)
{
    VECTOR_FOREACH (child, &folder->children)
        drop_folder(scan, *child);
    if (folder->run)
        runs_remove(store_of(scan), folder->run);
    dequeue(scan, folder);
    unwatch(scan, folder);
    set_left_out(scan, folder, NULL);
    map_remove(&scan->by_path, span_of(folder->path));
    folder_free(folder);
}

static struct run *run_of(struct scan *scan, struct folder *folder)
{
    if (!folder->run)
        folder->run = runs_add(store_of(scan), folder->id, folder->path);
    return folder->run;
}

static bool look_at(struct scan *scan, const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, path, status, store_of(scan)->settings.follow_links ? 0 : AT_SYMLINK_NOFOLLOW) ==
           0;
}

static void note_subfolder(struct scan *scan, const char *path, const char *name)
{
    if (strcmp(path, store_of(scan)->settings.history->folder) == 0) /* watched.c makes its runs */
        return;
    struct folder *child = map_get(&scan->by_path, span_of(path));
    if (!child && scan->by_path.count < SCAN_MAX_FOLDERS) {
        child = add_folder(scan, folder_new(scan->current, name));
    } else if (!child && !scan->has_told_of_limit) {
        log_warning("there are over %d folders: %s and others are left out", SCAN_MAX_FOLDERS, path);
        scan->has_told_of_limit = true;
    }
    if (child)
        child->is_listed = true;
    else
        scan->leaves_out = "there are too many folders to read those in it";
}

static void note_entry(struct scan *scan, const struct dirent *entry)
{
    struct folder *folder = scan->current;
    struct span name = span_of(entry->d_name);
    enum log_kind kind = log_format_of(name);
    bool is_log = folder_lists(folder, name);
    if (!is_log && (kind == LOG_SUMMARY || kind == LOG_LINEAGE || kind == LOG_EXPLAIN) && *name.ptr != '.')
        scan->leaves_out = "MindSpore's summaries are read only in the log folder and its children";
    detect_profile_file(folder->path, entry->d_name, &scan->marks, &scan->looks);
    scan->has_dump_metadata |= span_is(name, DUMP_METADATA);
    if ((entry->d_type == DT_REG && !is_log) || span_is(name, ".") || span_is(name, ".."))
        return;

    char path[PATH_MAX];
    struct stat status = { .st_mode = DTTOIF(entry->d_type) };
    if (snprintf(path, sizeof path, "%s/%s", folder->path, entry->d_name) >= (int)sizeof path ||
        ((entry->d_type == DT_UNKNOWN || entry->d_type == DT_LNK) && !look_at(scan, path, &status)))
        return;
    if (S_ISDIR(status.st_mode) && folder->depth < SCAN_MAX_DEPTH) {
        note_subfolder(scan, path, entry->d_name);
    } else if (S_ISDIR(status.st_mode)) {
        scan->leaves_out = "the folders in it lie too deep";
    } else if (S_ISREG(status.st_mode) && is_log) {
        VECTOR_PUSH(&scan->logs, xstrdup(entry->d_name));
    } else if (S_ISLNK(status.st_mode) && !scan->has_told_of_links) {
        log_info("symbolic links such as %s are skipped; --follow-links makes them count", path);
        scan->has_told_of_links = true;
    }
}

/* Drops what the listing did not show, and whatever lies in a dump, which can be vast. */
static void end_listing(struct scan *scan)
{
    struct folder *folder = scan->current;
    bool is_rank = scan->has_dump_metadata && folder->parent;
    size_t kept = 0;
    VECTOR_FOREACH (each, &folder->children) {
        struct folder *child = *each;
        if (!child->is_listed || is_rank) {
            drop_folder(scan, child);
            continue;
        }
        child->is_listed = false;
        folder->children.items[kept++] = child;
        if (!child->inode)
            enqueue(scan, child, false);
    }
    folder->children.count = kept;
    if (folder->parent && (folder->profile_marks != scan->marks || folder->has_dump_metadata != is_rank))
        enqueue(scan, folder->parent, false);
    folder->profile_marks = scan->marks;
    folder->has_dump_metadata = is_rank;
    folder_set_logs(folder, &scan->logs);
    set_left_out(scan, folder, scan->leaves_out);
    folder->must_gather = true;
}

static void gather_later(struct scan *scan, struct folder *folder)
{
    folder->must_gather = true;
    enqueue(scan, folder, false);
}

static void note_logs(struct scan *scan, struct folder *host, const struct folder *folder)
{
    const char *below = folder == host ? "" : folder->path + strlen(host->path) + 1;
    VECTOR_FOREACH (name, &folder->logs) {
        char *path = xformat("%s%s%s", below, *below ? "/" : "", *name);
        if ((folder != host || folder_takes(folder, log_format_of(span_of(*name)))) && run_of(scan, host))
            run_note_file(host->run, path);
        free(path);
    }
}

/* Goes through the folders below that may be parts of a run. */
static void gather_parts(struct scan *scan, struct folder *top, const struct folder *folder)
{
    VECTOR_FOREACH (each, &folder->children) {
        struct folder *child = *each;
        if (child->part == PART_NONE)
            continue;
        const struct folder *host = joining_host_of(child);
        if (host == top)
            note_logs(scan, top, child);
        if (child->host && child->host != host)
            gather_later(scan, child);
        gather_parts(scan, top, child);
    }
}

/* Gives the folder's run its files: the folder's own, and those of the folders that join it. */
static void gather(struct scan *scan, struct folder *folder)
{
    folder->must_gather = false;
    folder->holds_trials &= folder->children.count > 1;
    folder->host = joining_host_of(folder);
    if (folder->host == folder)
        note_logs(scan, folder, folder);
    gather_parts(scan, folder, folder);
    scan->has_changed |= folder->run && run_end_listing(folder->run);
    struct run *halves[RUN_HALVES];
    bool has_halves = joining_find_halves(folder, halves) && run_of(scan, folder);
    if (!has_halves && folder->run && folder->run->halves[0])
        runs_announce(store_of(scan), folder->run); /* while that still reaches them */
    scan->has_changed |= folder->run && run_set_halves(folder->run, has_halves ? halves : NULL);
    if (folder->logs.count)
        watch(scan, folder);
    if (folder->part != PART_NONE)
        gather_later(scan, folder->parent);
}

static bool is_its_own_ancestor(const struct folder *folder)
{
    for (const struct folder *above = folder->parent; above; above = above->parent)
        if (above->inode == folder->inode && above->device == folder->device)
            return true;
    return false;
}

static bool is_passing_fault(int number)
{
    return number != ENOENT && number != ENOTDIR && number != EACCES && number != ELOOP;
}

static void begin_visit(struct scan *scan, struct folder *folder)
{
    dequeue(scan, folder);
    scan->current = folder;
    scan->is_deep = folder->wants_deep_visit;
    scan->marks = scan->next_file = scan->looks = 0;
    scan->leaves_out = NULL;
    scan->has_dump_metadata = scan->has_changed = folder->wants_deep_visit = false;

    struct stat status;
    errno = ENOTDIR;
    if (look_at(scan, folder->path, &status) && S_ISDIR(status.st_mode)) {
        if (status.st_ino != folder->inode)
            unwatch(scan, folder);
        watch(scan, folder);
        double changed = log_file_seconds(status.st_ctim), modified = log_file_seconds(status.st_mtim);
        if (!folder->must_list && status.st_ino == folder->inode && changed == folder->changed &&
            modified == folder->modified)
            return;
        folder->device = status.st_dev;
        folder->inode = status.st_ino;
        folder->changed = changed;
        folder->modified = modified;
        folder->must_list = clock_wall() - changed < COARSEST_CLOCK_SECONDS;
        errno = ELOOP;
        if (!is_its_own_ancestor(folder) && (scan->listing = opendir(folder->path)))
            return;
    }
    /* Running out of descriptors, or a server's hiccup, must not cost a run. */
    folder->must_list = true;
    if (!is_passing_fault(errno))
        end_listing(scan);
}

static void update_extras(struct scan *scan, struct folder *folder)
{
    if (folder->is_dump != folder_is_dump(folder)) {
        folder->is_dump = !folder->is_dump;
        if (folder->parent)
            enqueue(scan, folder->parent, false);
    }
    struct run_extras extras = folder_extras(folder);
    struct run *run = extras.dumps.count || extras.profile ? run_of(scan, folder) : folder->run;
    if (run && !folder_extras_equal(&run->extras, &extras)) {
        run_extras_free(&run->extras);
        run->extras = extras;
        scan->has_changed = true;
    } else {
        run_extras_free(&extras);
    }
}

static void end_visit(struct scan *scan)
{
    struct runs *runs = store_of(scan);
    struct folder *folder = scan->current;
    scan->current = NULL;
    update_extras(scan, folder);
    if (folder->run && !folder->run->files.count && !folder->run->halves[0] && !run_is_listed(folder->run)) {
        runs_remove(runs, folder->run);
        folder->run = NULL;
    }
    if (folder->run && scan->has_changed) {
        folder->run->folder_changed = folder->changed;
        watch(scan, folder);
        loader_consider(&runs->loader, folder->run);
        runs_announce(runs, folder->run);
    }
    VECTOR_FOREACH (child, &folder->children)
        if (scan->is_deep)
            enqueue(scan, *child, true);
}

/* One entry of a listing, or one look at a file. */
static void continue_visit(struct scan *scan)
{
    struct run *run = scan->current->run;
    struct stat status;
    if (scan->listing) {
        const struct dirent *entry = readdir(scan->listing);
        if (entry) {
            note_entry(scan, entry);
            return;
        }
        closedir(scan->listing);
        scan->listing = NULL;
        end_listing(scan);
    } else if (scan->current->must_gather && !scan->next_file) {
        gather(scan, scan->current);
    } else if (run && scan->next_file < run->files.count) {
        struct log_file *file = run->files.items[scan->next_file++];
        if (look_at(scan, file->path, &status) && S_ISREG(status.st_mode))
            scan->has_changed |= run_update_file(run, file, &status);
        else
            scan->current->must_list = file->is_unreadable = true;
    } else {
        end_visit(scan);
    }
}

static void take_turn(struct task *task)
{
    struct scan *scan = container_of(task, struct scan, task);
    struct runs *runs = store_of(scan);
    while (scan->current || !TAILQ_EMPTY(&scan->queue)) {
        if (scan->current)
            continue_visit(scan);
        else
            begin_visit(scan, TAILQ_FIRST(&scan->queue));
        if (!task_has_time()) {
            task_schedule(task);
            return;
        }
    }
    task_cancel(task);
    if (!runs->is_listed) {
        runs->is_listed = true;
        runs_announce(runs, NULL);
    }
}

void scan_open(struct scan *scan, struct scheduler *scheduler, const struct folder_watcher *watcher)
{
    scan->task = (struct task){ "scanning for runs", take_turn, scheduler };
    scan->watcher = watcher;
    TAILQ_INIT(&scan->queue);
    VECTOR_FOREACH (root, &store_of(scan)->roots) {
        VECTOR_PUSH(&scan->roots, add_folder(scan, folder_new_root(root->path, root->id)));
        enqueue(scan, *VECTOR_LAST(&scan->roots), false);
    }
}

void scan_close(struct scan *scan)
{
    task_cancel(&scan->task);
    if (scan->listing)
        closedir(scan->listing);
    VECTOR_FOREACH (name, &scan->logs)
        free(*name);
    VECTOR_FOREACH (root, &scan->roots)
        drop_folder(scan, *root);
    VECTOR_FREE(&scan->logs);
    VECTOR_FREE(&scan->roots);
    VECTOR_FREE(&scan->left_out);
    map_free(&scan->by_path);
    map_free(&scan->by_watch);
}

void scan_everything(struct scan *scan, bool is_urgent)
{
    if (!is_urgent && (!store_of(scan)->is_listed || clock_steady() < scan->rest_until))
        return;
    scan->rest_until = clock_steady() + SECONDS_PER_FOLDER * (double)scan->by_path.count;
    VECTOR_FOREACH (root, &scan->roots)
        enqueue(scan, *root, true);
}

void scan_folder(struct scan *scan, const char *path)
{
    struct folder *folder = map_get(&scan->by_path, span_of(path));
    if (folder)
        enqueue(scan, folder, false);
}

void scan_check_trials(struct scan *scan, const struct run *run)
{
    const struct log_file *file = joining_find_other_trial(run);
    struct span path, name;
    if (!file || !span_split_last(span_of(file->path), '/', &path, &name))
        return;
    struct folder *trial = map_get(&scan->by_path, path);
    if (!trial || trial->parent->holds_trials)
        return;
    trial->parent->holds_trials = true;
    gather_later(scan, trial->parent);
    store_of(scan)->is_listed = false; /* nobody may take the list for whole until those runs are there */
}

void scan_hint(struct scan *scan, int watch_number, struct span name, bool is_folder, bool came_or_went)
{
    struct folder *folder = map_get(&scan->by_watch, watch_key(&watch_number));
    if (!folder)
        return;
    /* A trace is known by its first bytes, which may come after the file. */
    bool may_be_trace = detect_may_be_trace(name) && (came_or_went || !detect_profile(folder->profile_marks));
    if (may_be_trace) {
        folder->must_list = true;
        enqueue(scan, folder, false);
    }
    if (folder_lists(folder, name) || (came_or_went && (is_folder || detect_profile_marks(name)))) {
        folder->must_list |= came_or_went;
        enqueue(scan, came_or_went || !folder->host ? folder : folder->host, false);
    }
}
