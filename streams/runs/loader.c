#include "streams/runs/loader.h"

#include <unistd.h>

#include "base/log.h"
#include "streams/runs/ingest.h"
#include "streams/runs/runs.h"

#define LITTLE_BYTES (256 * KIB)

static struct runs *store_of(struct loader *loader)
{
    return container_of(loader, struct runs, loader);
}

/* Trainer's states make one track, so they are read as they were written. */
static bool is_older_state(const struct log_file *file, const struct log_file *than)
{
    return file->kind == LOG_TRAINER && than->kind == LOG_TRAINER && !than->state &&
           (file->state || file->modified < than->modified);
}

/* Lineage comes first, since the table of runs needs all of it. */
static struct log_file *next_file(const struct run *run)
{
    struct log_file *first = NULL;
    VECTOR_FOREACH (file, &run->files) {
        if (!run_must_read(run, *file))
            continue;
        if ((*file)->kind == LOG_LINEAGE)
            return *file;
        first = first && !is_older_state(*file, first) ? first : *file;
    }
    return first;
}

static void read_file(struct loader *loader, struct run *run, struct log_file *file)
{
    int fd = log_file_open(file->path, file->inode);
    file->is_unreadable = fd < 0;
    if (fd < 0) {
        file->is_behind = false;
        return;
    }
    struct ingest ingest = { run, file, &store_of(loader)->revision, &loader->scratch };
    enum outcome outcome = LOG_FORMATS[file->kind].read_step(&ingest, fd);
    ingest_end(&ingest);
    file->is_behind = outcome == AGAIN;
    if (outcome == FAILED)
        run_rewind_file(run, file);
    close(fd);
}

/* Builds the file's graph and drops it again: only a graph that gives a tree gets a tag. */
static void try_graph(struct loader *loader, struct run *run, struct log_file *file)
{
    struct file_graph *graph = &file->graph;
    if (!run->graph_trial || run->graph_trial->serial != graph->serial) {
        graph_load_free(run->graph_trial);
        run->graph_trial =
            graph_load_new(file, graph->modes_tried, store_of(loader)->settings.max_graph_nodes);
    }
    struct error err = { 0 };
    enum outcome state = graph_load_step(run->graph_trial, &err);
    if (state == AGAIN)
        return;
    if (state == DONE) {
        graph->has_tree[graph->modes_tried++] = node_children(run->graph_trial->graph, GRAPH_TOP).count > 0;
        if (file->kind == LOG_TENSORBOARD) /* only MindSpore's operators can be optimised */
            graph->modes_tried = GRAPH_MODES;
    } else {
        log_warning("no graph is shown for %s: %s", file->path, err.message);
        if (err.kind == &BAD_VALUE && graph->modes_tried == GRAPH_PLAIN)
            record_note_damage(&file->reader.lost, "its graph does not decode", graph->extent.offset);
        graph->modes_tried = GRAPH_MODES;
    }
    graph_load_free(run->graph_trial);
    run->graph_trial = NULL;
}

/* Most runs are over by the time they are first read, and need no room to grow. */
static void finish(struct run *run)
{
    for (enum tag_kind kind = 0; !run->was_loaded && kind < TAG_KINDS; kind++)
        VECTOR_FOREACH (tag, &run->tags[kind].list)
            tag_pack(*tag);
    graph_load_free(run->graph_trial);
    run->graph_trial = NULL;
    run->was_loaded = true;
    run->is_wanted = false;
}

static struct run_queue *queue_for(struct loader *loader, const struct run *run)
{
    if (!next_file(run))
        return NULL;
    struct run_status status = run_status(run);
    bool is_urgent = run->is_wanted || status.has_lineage_to_read ||
                     status.bytes_total - status.bytes_read <= LITTLE_BYTES;
    return is_urgent ? &loader->urgent : &loader->backlog;
}

void loader_forget(struct run *run)
{
    if (run->queue)
        TAILQ_REMOVE(run->queue, run, in_queue);
    run->queue = NULL;
}

void loader_consider(struct loader *loader, struct run *run)
{
    struct run_queue *queue = queue_for(loader, run);
    if (queue != run->queue) {
        loader_forget(run);
        if (queue)
            TAILQ_INSERT_TAIL(queue, run, in_queue);
        run->queue = queue;
    }
    if (queue && !task_is_in_line(&loader->task))
        task_schedule(&loader->task);
}

void loader_hurry(struct loader *loader, struct run *run)
{
    run->is_wanted = next_file(run) != NULL;
    loader_consider(loader, run);
}

bool loader_has_lineage_to_read(const struct loader *loader)
{
    const struct run *run;
    TAILQ_FOREACH (run, &loader->urgent, in_queue)
        if (run_status(run).has_lineage_to_read)
            return true;
    return false;
}

static struct run *next_run(struct loader *loader)
{
    return TAILQ_EMPTY(&loader->urgent) ? TAILQ_FIRST(&loader->backlog) : TAILQ_FIRST(&loader->urgent);
}

static void take_turn(struct task *task)
{
    struct loader *loader = container_of(task, struct loader, task);
    struct run *run = next_run(loader);
    struct log_file *file = run ? next_file(run) : NULL;
    if (file && file->is_behind) {
        bool was_sound = !file->reader.lost.reason;
        read_file(loader, run, file);
        if (was_sound && file->reader.lost.reason)
            log_warning("%s is damaged at byte %ju: %s", file->path, (uintmax_t)file->reader.lost.offset,
                        file->reader.lost.reason);
    } else if (file) {
        try_graph(loader, run, file);
    }
    if (run) {
        if (run->queue == &loader->urgent)
            loader_forget(run);
        loader_consider(loader, run);
        if (!run->queue) {
            finish(run);
            scan_check_trials(&store_of(loader)->scan, run);
        }
        runs_announce(store_of(loader), run);
    }
    if (next_run(loader))
        task_schedule(task);
    else
        buffer_free(&loader->scratch);
}

void loader_open(struct loader *loader, struct scheduler *scheduler)
{
    loader->task = (struct task){ "reading logs", take_turn, scheduler };
    TAILQ_INIT(&loader->urgent);
    TAILQ_INIT(&loader->backlog);
}

void loader_close(struct loader *loader)
{
    task_cancel(&loader->task);
    buffer_free(&loader->scratch);
}
