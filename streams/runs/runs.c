#include "streams/runs/runs.h"

#include "base/clock.h"

#define GRAPH_KEEP_SECONDS 120

void runs_open(struct runs *runs, struct scheduler *scheduler, struct runs_settings settings,
               const struct folder_watcher *watcher)
{
    *runs = (struct runs){ settings, .revision = (uint64_t)(clock_wall() * 1e6) };
    runs->roots = roots_open(&runs->arena, settings.logdirs, settings.logdir_count, settings.workspace);
    loader_open(&runs->loader, scheduler);
    watched_open(&runs->watched, settings.history, scheduler);
    scan_open(&runs->scan, scheduler, watcher);
}

void runs_close(struct runs *runs)
{
    watched_close(&runs->watched);
    scan_close(&runs->scan);
    loader_close(&runs->loader);
    graph_load_expire(&runs->graphs, 0);
    roots_close(&runs->roots);
    map_free(&runs->by_id);
    map_free(&runs->pipeline_marks);
    VECTOR_FREE(&runs->sorted);
    arena_release(&runs->arena);
}

void runs_note_use(struct runs *runs)
{
    if (runs->on_use)
        runs->on_use(runs);
}

struct task_line *runs_waiters(struct runs *runs)
{
    runs_note_use(runs);
    return &runs->waiters;
}

struct run *runs_find(struct runs *runs, struct span id)
{
    runs_note_use(runs);
    struct buffer room = { 0 };
    struct run *run = id.len ? map_get(&runs->by_id, run_show_name(id, &room)) : NULL;
    buffer_free(&room);
    return run;
}

static int compare_ids(const void *a, const void *b)
{
    return strcmp((*(struct run *const *)a)->id, (*(struct run *const *)b)->id);
}

struct run *const *runs_sorted(struct runs *runs, size_t *count)
{
    runs_note_use(runs);
    if (!runs->is_sorted) {
        runs->sorted.count = 0;
        MAP_FOREACH (entry, &runs->by_id)
            VECTOR_PUSH(&runs->sorted, entry->pointer);
        VECTOR_SORT(&runs->sorted, compare_ids);
        runs->is_sorted = true;
    }
    *count = runs->sorted.count;
    return runs->sorted.items;
}

struct span runs_name(const struct runs *runs)
{
    return span_of(basename(runs->roots.items->path));
}

struct note runs_note_of(const struct runs *runs, const struct run *run)
{
    struct arena scratch = { 0 };
    struct span id = span_of(run->id);
    const struct root *root = roots_locate(&runs->roots, &scratch, &id);
    struct note note = notes_of(&root->notes, id.ptr, run);
    arena_release(&scratch);
    return note;
}

enum outcome runs_edit_note_step(struct runs *runs, struct run *run, struct notes *fresh, json_t *edit,
                                 struct error *err)
{
    struct arena scratch = { 0 };
    struct span id = span_of(run->id);
    struct root *root = roots_locate(&runs->roots, &scratch, &id);
    enum outcome outcome = notes_edit_step(&root->notes, fresh, id.ptr, run, edit, err);
    if (outcome == DONE)
        runs_announce(runs, run);
    arena_release(&scratch);
    return outcome;
}

struct run *runs_add(struct runs *runs, const char *id, const char *path)
{
    if (map_find(&runs->by_id, span_of(id)))
        return NULL;
    struct run *run = run_new(id, path);
    map_insert(&runs->by_id, span_of(run->id), NULL)->pointer = run;
    runs->is_sorted = false;
    return run;
}

void runs_remove(struct runs *runs, struct run *run)
{
    runs_announce(runs, run); /* its whole, or its halves */
    loader_forget(run);
    map_remove(&runs->by_id, span_of(run->id));
    runs->is_sorted = false;
    run_free(run);
    runs->has_freed = true;
}

void runs_announce(struct runs *runs, struct run *run)
{
    runs->revision++;
    struct run *whole = run && run->whole ? run->whole : run;
    if (whole)
        whole->revision = runs->revision;
    for (size_t i = 0; whole && whole->halves[0] && i < RUN_HALVES; i++)
        whole->halves[i]->revision = runs->revision;
    task_wake_all(&runs->waiters);
}

bool runs_tick(struct runs *runs)
{
    scan_everything(&runs->scan, false);
    if (graph_load_expire(&runs->graphs, GRAPH_KEEP_SECONDS) || runs->has_freed)
        memory_trim();
    runs->has_freed = false;
    return runs->scan.has_blind_spot || !task_line_is_empty(&runs->waiters) ||
           !graph_load_cache_is_empty(&runs->graphs);
}
