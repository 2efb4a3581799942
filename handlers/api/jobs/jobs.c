/* The history of jobs: listing, showing and forgetting them. */
#include <math.h>

#include "handlers/api/jobs/reading.h"
#include "streams/debugger/saved.h"

struct job_listing {
    struct job_list list;
    struct buffer name; /* as JSON */
    size_t at;
    int64_t total;
    struct loop *loop;
};

static void free_listing(void *subject)
{
    struct job_listing *listing = subject;
    job_list_free(&listing->list);
    buffer_free(&listing->name);
    loop_trim_soon(listing->loop);
}

static void list_job(struct request *req, size_t at)
{
    struct job_listing *listing = req->state;
    const struct job_list_entry *entry = &listing->list.entries.items[at];
    if (!entry->summary.len || !job_list_entry_is_named(entry, buffer_span(&listing->name)))
        return;
    int64_t place = listing->total++ - parameter_int(req, "offset");
    if (place >= 0 && (!parameter_is_given(req, "limit") || place < parameter_int(req, "limit")))
        emit_raw(reply_json(req), NULL, entry->summary);
}

static enum outcome list_jobs(struct request *req)
{
    struct job_listing *listing = req->state;
    if (!listing) {
        req->state = listing = ARENA_NEW(&req->arena, struct job_listing);
        listing->list.history = reading_history(req);
        listing->loop = ((const struct app *)req->context)->loop;
        arena_defer(&req->arena, free_listing, listing);
        if (parameter_text(req, "name").len)
            emit_span(&listing->name, NULL, parameter_text(req, "name"));
        long_reply_begin(req, "jobs");
    }
    enum outcome outcome;
    while ((outcome = job_list_step(&listing->list, &req->error)) == AGAIN && task_has_time())
        continue;
    if (outcome != DONE ||
        (outcome = long_reply_each(req, &listing->at, listing->list.entries.count, list_job)) != DONE)
        return outcome;
    job_list_save_index(&listing->list);
    emit_array_end(reply_json(req));
    emit_int(reply_json(req), "total", listing->total);
    return reply_end(req);
}

static enum outcome show_job(struct request *req)
{
    struct reading *reading = req->state = req->state ? req->state : ARENA_NEW(&req->arena, struct reading);
    enum outcome outcome = reading_step(reading, req, request_capture(req, "job"));
    if (outcome != DONE)
        return outcome;
    job_emit(reply_begin(req), &reading->job);
    return reply_end(req);
}

/* Watchpoints are kept by name, so they stay while a later job of that name is using them. */
static bool forget_sessions(struct request *req, const struct job *job)
{
    const struct app *app = req->context;
    struct span name = field_text_of(job_heading(job), "name");
    struct span step = arena_format(&req->arena, JOB_PREFIX "%s", job->id);
    struct session *dump = debugger_find_named(app->debugger, &SESSION_DUMP, step);
    struct session *named = name.len ? debugger_find_named(app->debugger, &SESSION_NAMED, name) : NULL;
    if (dump)
        debugger_remove(app->debugger, dump);
    if (!name.len || (named && !named->ending))
        return true;
    if (named)
        debugger_remove(app->debugger, named);
    return saved_forget(app->workspace, name, &req->error);
}

struct forgetting {
    struct reading reading;
    bool is_deleting;
};

static enum outcome forget_job(struct request *req)
{
    struct forgetting *self = req->state =
        req->state ? req->state : ARENA_NEW(&req->arena, struct forgetting);
    struct job_walk *walk = &self->reading.walk;
    struct span id = request_capture(req, "job");
    enum outcome outcome = reading_step(&self->reading, req, id);
    if (outcome != DONE)
        return outcome;
    if (!self->is_deleting) {
        if (self->reading.job.state == JOB_RUNNING)
            return error_set(&req->error, &BAD_VALUE, "the job is still running; stop it first");
        job_walk_end(walk);
        if (!forget_sessions(req, &self->reading.job) ||
            !job_walk_begin(walk, reading_history(req), id, &req->error))
            return FAILED;
        self->is_deleting = true;
    }
    while (job_walk_delete_step(walk, PART_STATUS, INFINITY) == AGAIN)
        if (!task_has_time())
            return AGAIN;
    job_walk_end(walk);
    struct error gone;
    return !job_walk_begin(walk, reading_history(req), id, &gone) ||
           error_set(&req->error, &FORBIDDEN_PATH, "%s/%s cannot be deleted", reading_history(req)->folder,
                     id.ptr);
}

static enum outcome take_status(struct request *req)
{
    struct mirror *mirror = ((const struct app *)req->context)->mirror;
    struct span id = request_capture(req, "job");
    if (!history_is_id(id))
        return error_set(&req->error, &NO_SUCH_JOB, "'%s' is not a job's id", id.ptr);
    struct span file = parameter_text(req, "file"), status = parameter_text(req, "status");
    if (!mirror_wants(mirror, id, span_is(file, JOB_RUN_FILE) ? JOB_LOCK_FILE : NULL))
        return DONE;
    if (!status.len && span_is(file, JOB_RUN_FILE)) {
        mirror_withdraw(mirror, id);
        return DONE;
    }
    return mirror_write(mirror, id, file, 0, status, &req->error);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "", list_jobs, "Lists the jobs of the history, newest first.", "jobs total",
      PARAMETERS({ "name", TAKES_TEXT, NULL, "Only those of this name." }, OFFSET_ROW,
                 { "limit", TAKES_INTEGER, NULL, "The most jobs. By default all are given." }) },
    { HTTP_GET, "/:job", show_job, "Describes a job, with its attempts and findings.",
      "id name state status attempts saved_step findings watched" },
    { HTTP_DELETE, "/:job", forget_job, "Forgets a job that has ended, and the saved watchpoints of its name." },
    { HTTP_POST, "/:job", take_status, "For `stepscope run` on another machine: keeps a copy of its status file.", NULL,
      PARAMETERS({ "status", TAKES_TEXT, REQUIRED, "The file's content. An empty one takes the copy back." },
                 { "file", TAKES_TEXT, JOB_RUN_FILE, "Its name, which may be that of a process that has crashed." }), .takes_large_body = true },
};
/* clang-format on */

const struct route_table JOB_ROUTES = { "/api/v1/jobs", ROUTES(routes), "The history" };
