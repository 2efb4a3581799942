#include "streams/runs/watched.h"

#include <math.h>

#include "base/clock.h"
#include "streams/jobs/job_profile.h"
#include "streams/profiler/detect.h"
#include "streams/runs/runs.h"

#define KEEP_SECONDS 60 /* longer than a poll waits */

enum { MOST_JOBS = 200, MOST_ATTEMPTS = 20, MOST_RANKS = 8, MOST_MARKS = 20 };

static struct runs *store_of(struct watched *watched)
{
    return container_of(watched, struct runs, watched);
}

void watched_name_run(char id[static WATCHED_ID_SIZE], const char *job, size_t attempt, bool is_norms)
{
    snprintf(id, WATCHED_ID_SIZE, JOB_PREFIX "%s:%zu%s", job, attempt, is_norms ? ":norms" : "");
}

static struct watched_job *find_job(struct watched *watched, struct span id)
{
    return VECTOR_FIND(job, &watched->jobs, span_is(id, job->id));
}

static bool is_included(const struct watched_job *job, struct span run_id)
{
    return VECTOR_ANY(included, &job->included, span_is(run_id, *included));
}

static void drop_job(struct watched *watched, struct watched_job *job)
{
    VECTOR_FOREACH (run, &job->runs)
        runs_remove(store_of(watched), *run);
    VECTOR_FOREACH (id, &job->included)
        free(*id);
    VECTOR_FREE(&job->runs);
    VECTOR_FREE(&job->included);
    VECTOR_REMOVE(&watched->jobs, (size_t)(job - watched->jobs.items));
}

static void wake(struct watched *watched)
{
    if (!watched_is_busy(watched))
        task_schedule(&watched->task);
    watched->on_use(store_of(watched));
}

static struct watched_job *ask_for(struct watched *watched, struct span id, double time)
{
    struct watched_job *job = find_job(watched, id);
    if (!job && watched->jobs.count < MOST_JOBS) {
        job = VECTOR_ADD(&watched->jobs);
        memcpy(job->id, id.ptr, id.len);
        job->is_stale = true;
    }
    if (job)
        job->asked_at = MAX(job->asked_at, time);
    return job;
}

void watched_include(struct watched *watched, struct span run_id)
{
    struct span rest = run_id, id = span_skip(&rest, SPAN(JOB_PREFIX)) ? span_cut(&rest, ':') : SPAN("");
    struct watched_job *job = history_is_id(id) ? ask_for(watched, id, clock_steady()) : NULL;
    if (!job || is_included(job, run_id) || job->included.count == 2 * (size_t)MOST_ATTEMPTS)
        return;
    VECTOR_PUSH(&job->included, xformat("%.*s", SPAN_ARGS(run_id)));
    job->is_stale = true;
    wake(watched);
}

static void look_again(struct watched *watched)
{
    watched->must_list = clock_steady() - watched->newest_asked_at < KEEP_SECONDS;
    VECTOR_FOREACH (job, &watched->jobs)
        job->is_stale = true;
    wake(watched);
}

void watched_include_newest(struct watched *watched, bool is_afresh)
{
    bool was_idle = clock_steady() - watched->newest_asked_at >= KEEP_SECONDS;
    watched->newest_asked_at = clock_steady();
    if (is_afresh || was_idle)
        look_again(watched);
}

static bool has_witnessed(const struct finding *finding, size_t attempt, int64_t rank)
{
    return VECTOR_ANY(witness, &finding->witnesses,
                      (size_t)witness->attempt == attempt && (rank < 0 || witness->rank == rank));
}

/* Another rank's curves are shown only if a fault began there. */
static bool is_shown(const struct job *job, const struct attempt *attempt, const struct job_process *process)
{
    VECTOR_FOREACH (finding, &job->findings.list)
        if (finding->level != LEVEL_NOTE && !finding->is_secondhand && finding->rank == process->rank &&
            has_witnessed(finding, process->attempt, process->rank))
            return true;
    return process == attempt->processes;
}

static json_t *describe(const struct job *job, size_t attempt, bool is_norms)
{
    json_t *marks = json_array();
    VECTOR_FOREACH (finding, &job->findings.list)
        if (finding->level != LEVEL_NOTE && json_array_size(marks) < MOST_MARKS &&
            has_witnessed(finding, attempt, -1))
            json_array_append_new(marks, json_pack("{sI,ss,ss%}", "step", (json_int_t)finding->step, "level",
                                                   finding_level_name(finding->level), "headline",
                                                   finding->headline.ptr, finding->headline.len));
    return json_pack("{ss,sf,ss?,sI,sI,sb,so}", "id", job->id, "began",
                     field_number_of(job_heading(job), "began"), "name",
                     field_text_of(job_heading(job), "name").ptr, "attempt", (json_int_t)attempt, "attempts",
                     (json_int_t)job->attempts.count, "norms", is_norms, "findings", marks);
}

/* True if it has changed. */
static bool note_file(struct run *run, const struct attempt *attempt, const struct job_process *process,
                      bool is_norms)
{
    char *name = xformat("%s%s", process->stem, is_norms ? JOB_NORMS_SUFFIX : JOB_CURVES_SUFFIX);
    char *path = xformat("%s/%s", run->path, name);
    struct stat status;
    bool has_changed = false;
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        run_note_file(run, name);
        struct log_file *file = map_get(&run->files_by_name, span_of(name));
        int64_t rank = process == attempt->processes ? 0 : process->rank;
        if (file->rank != rank)
            run_rewind_file(run, file);
        file->rank = rank;
        file->timestamp = (int64_t)MIN(fabs(field_number_of(attempt->processes->status, "began")), 1e12);
        has_changed = run_update_file(run, file, &status);
    }
    free(path);
    free(name);
    return has_changed;
}

static void update_run(struct watched *watched, struct watched_job *entry, size_t number, bool is_norms)
{
    struct runs *runs = store_of(watched);
    const struct job *job = &watched->job;
    const struct attempt *attempt = &job->attempts.items[number - 1];
    char id[WATCHED_ID_SIZE], *path = xformat("%s/%s", watched->history->folder, job->id);
    watched_name_run(id, job->id, number, is_norms);
    struct run *run = map_get(&runs->by_id, span_of(id));
    if (!run &&
        ((!is_norms && number + MOST_ATTEMPTS > job->attempts.count) || is_included(entry, span_of(id))))
        VECTOR_PUSH(&entry->runs, run = runs_add(runs, id, path));
    free(path);
    if (!run)
        return;
    json_t *about = describe(job, number, is_norms), *setup = job_setup(job, attempt);
    json_object_del(setup, "command"); /* a run's settings are numbers and words */
    bool has_changed = !json_equal(about, run->job) || !json_equal(setup, run->job_setup);
    if (!is_norms && !run->extras.profile && job_profile_has_traces(job)) {
        run->extras = (struct run_extras){ .profile = xstrdup(id), .profile_marks = PROFILE_MARK_TORCH };
        has_changed = true;
    }
    json_decref(run->job);
    json_decref(run->job_setup);
    run->job = about;
    run->job_setup = setup;
    for (size_t i = 0, shown = 0; i < attempt->count && shown < MOST_RANKS; i++) {
        if (is_shown(job, attempt, &attempt->processes[i])) {
            has_changed |= note_file(run, attempt, &attempt->processes[i], is_norms);
            shown++;
        }
    }
    if (run_end_listing(run) || has_changed) {
        loader_consider(&runs->loader, run);
        runs_announce(runs, run);
    }
}

/* A settled job is read again only if its folder has changed, as when it is trimmed. */
static bool is_unchanged(struct watched *watched, struct watched_job *entry)
{
    char *path = xformat("%s/%s", watched->history->folder, entry->id);
    struct stat status;
    double before = entry->folder_changed;
    entry->folder_changed = stat(path, &status) == 0 ? log_file_seconds(status.st_mtim) : 0;
    free(path);
    return entry->is_settled && entry->folder_changed == before && entry->read_for == entry->included.count;
}

static void read_some(struct watched *watched, struct watched_job *entry)
{
    struct error gone;
    if (!watched->walk.entries && is_unchanged(watched, entry)) {
        entry->is_stale = false;
    } else if (!watched->walk.entries &&
               job_walk_begin(&watched->walk, watched->history, span_of(entry->id), &gone)) {
        job_init(&watched->job, entry->id);
    } else if (!watched->walk.entries) {
        VECTOR_FOREACH (run, &entry->runs)
            runs_remove(store_of(watched), *run);
        entry->runs.count = 0;
        entry->is_stale = false;
    } else if (job_walk_read_step(&watched->walk, &watched->job, false) == DONE) {
        for (size_t number = 1; number <= watched->job.attempts.count; number++) {
            update_run(watched, entry, number, false);
            update_run(watched, entry, number, true);
        }
        entry->is_stale = false;
        entry->is_settled = job_is_settled(&watched->job);
        entry->read_for = entry->included.count;
        job_walk_end(&watched->walk);
        job_free(&watched->job);
    }
}

static void list_some(struct watched *watched)
{
    struct error ignored; /* the list of jobs tells of it */
    if (job_list_ids_step(&watched->listing, &ignored) == AGAIN)
        return;
    for (size_t i = 0; i < MIN(WATCHED_NEWEST, watched->listing.entries.count); i++)
        ask_for(watched, span_of(watched->listing.entries.items[i].id), watched->newest_asked_at);
    job_list_free(&watched->listing);
    watched->must_list = false;
}

static struct watched_job *next_stale(struct watched *watched)
{
    if (watched->walk.entries)
        return find_job(watched, span_of(watched->job.id));
    return VECTOR_FIND(job, &watched->jobs, job->is_stale);
}

static void take_turn(struct task *task)
{
    struct watched *watched = container_of(task, struct watched, task);
    while (watched->must_list || next_stale(watched)) {
        if (watched->must_list)
            list_some(watched);
        else
            read_some(watched, next_stale(watched));
        if (!task_has_time()) {
            task_schedule(task);
            return;
        }
    }
    task_wake_all(&watched->waiters);
}

bool watched_tick(struct watched *watched)
{
    if (watched_is_busy(watched))
        return true;
    size_t count = watched->jobs.count;
    for (size_t i = count; i--;)
        if (clock_steady() - watched->jobs.items[i].asked_at > KEEP_SECONDS)
            drop_job(watched, &watched->jobs.items[i]);
    if (watched->jobs.count < count)
        memory_trim();
    if (!watched->jobs.count && clock_steady() - watched->newest_asked_at > KEEP_SECONDS)
        return false;
    look_again(watched);
    return true;
}

void watched_open(struct watched *watched, const struct history *history, struct scheduler *scheduler)
{
    *watched = (struct watched){ history,
                                 { "reading jobs' curves", take_turn, scheduler },
                                 .newest_asked_at = -INFINITY,
                                 .listing.history = history };
}

void watched_close(struct watched *watched)
{
    task_cancel(&watched->task);
    while (watched->jobs.count)
        drop_job(watched, VECTOR_LAST(&watched->jobs));
    VECTOR_FREE(&watched->jobs);
    job_list_free(&watched->listing);
    job_walk_end(&watched->walk);
    job_free(&watched->job);
}
