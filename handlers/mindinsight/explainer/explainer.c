#include "handlers/mindinsight/explainer/explainer.h"

#include "handlers/app.h"

#define PATIENCE_SECONDS 5

enum outcome explainer_job_open(struct request *req, struct span id, struct explainer_job *job)
{
    struct runs *runs = ((struct app *)req->context)->runs;
    struct run *run = runs_find(runs, id);
    const struct log_file *file = run ? run_explain_file(run) : NULL;
    if (!file && (runs->is_listed || req->timed_out))
        return error_set(&req->error, &NO_SUCH_RUN, "there is no explainer job '%.*s'", SPAN_ARGS(id));
    if (file && !run->explanation)
        run->explanation = explanation_new();
    bool is_loaded = file && (file->inode || file->is_unreadable) && !run_must_read(run, file);
    if (file)
        loader_hurry(&runs->loader, run);
    if (!file || (!is_loaded && !req->timed_out))
        return request_park(req, runs_waiters(runs), PATIENCE_SECONDS);
    *job = (struct explainer_job){
        .id = arena_copy(&req->arena, span_of(run->id)),
        .folder = arena_copy(&req->arena, span_of(run->path)).ptr,
        .explanation = explanation_pin_in(&req->arena, run->explanation),
        .created = (double)file->timestamp,
        .updated = file->modified,
        .is_loaded = is_loaded,
    };
    return DONE;
}

enum outcome explainer_job_of_query(struct request *req, struct explainer_job *job)
{
    struct span id;
    return query_required(req, "train_id", &id) ? explainer_job_open(req, id, job) : FAILED;
}
