/* What changed between two jobs: their set-up, and the step at which their losses part. */
#include <math.h>

#include "handlers/api/jobs/reading.h"
#include "streams/runs/runs.h"

#define LOADING_SECONDS 25
#define SAME_WITHIN 1e-5 /* of a loss, which is kept to seven digits */

struct changes {
    struct reading sides[2];
    struct series_cursor cursor;
    int64_t compared, last_step;
    bool have_parted;
    double losses[2];
};

static const struct attempt *last_attempt(const struct job *job)
{
    return job->attempts.count ? VECTOR_LAST(&job->attempts) : NULL;
}

static void emit_difference(struct buffer *out, const char *name, const json_t *own, const json_t *other)
{
    emit_object(out, NULL);
    emit_string(out, "name", name);
    EMIT_IF(own, field_emit, out, "value", own);
    EMIT_IF(other, field_emit, out, "other", other);
    emit_object_end(out);
}

static void emit_setups(struct buffer *out, const struct job *job, const struct job *other_job)
{
    json_t *own = job_setup(job, last_attempt(job)), *other = job_setup(other_job, last_attempt(other_job)),
           *value;
    const char *name;
    emit_array(out, "setup");
    json_object_foreach (own, name, value)
        if (!json_equal(value, json_object_get(other, name)))
            emit_difference(out, name, value, json_object_get(other, name));
    json_object_foreach (other, name, value)
        if (!json_object_get(own, name))
            emit_difference(out, name, NULL, value);
    emit_array_end(out);
    json_decref(own);
    json_decref(other);
}

static bool are_same(double a, double b)
{
    if (!isfinite(a) || !isfinite(b))
        return a == b || (isnan(a) && isnan(b));
    return fabs(a - b) <= SAME_WITHIN * MAX(fabs(a), fabs(b));
}

/* Only steps that both have kept can be compared. */
static enum outcome compare_some(struct changes *self, const struct series *own, const struct series *other)
{
    struct sample samples[SERIES_BLOCK], twin;
    size_t count = series_read(own, &self->cursor, samples);
    for (size_t i = 0; i < count && !self->have_parted; i++) {
        if (!series_find(other, samples[i].step, &twin))
            continue;
        self->compared++;
        self->last_step = twin.step;
        self->losses[0] = samples[i].value;
        self->losses[1] = twin.value;
        self->have_parted = !are_same(samples[i].value, twin.value);
    }
    return count && !self->have_parted ? AGAIN : DONE;
}

static enum outcome compare_losses(struct changes *self, struct request *req)
{
    struct runs *runs = ((const struct app *)req->context)->runs;
    const struct tag *tags[2] = { 0 };
    bool is_loading = false;
    for (size_t side = 0; side < 2; side++) {
        const struct job *job = &self->sides[side].job;
        char id[WATCHED_ID_SIZE];
        watched_name_run(id, job->id, job->attempts.count, false);
        watched_include(&runs->watched, span_of(id));
        struct run *run = runs_find(runs, span_of(id));
        if (run)
            loader_hurry(&runs->loader, run);
        is_loading |= run ? !run->was_loaded && run->queue : false;
        tags[side] = run ? run_find_tag(run, TAG_SCALAR, SPAN("loss")) : NULL;
    }
    if (req->timed_out)
        return error_set(&req->error, &OVER_LIMIT, "the jobs' curves are still being read; ask again");
    if (watched_is_busy(&runs->watched) || is_loading)
        return request_park(req, is_loading ? runs_waiters(runs) : &runs->watched.waiters, LOADING_SECONDS);
    while (tags[0] && tags[1] && compare_some(self, &tags[0]->samples, &tags[1]->samples) == AGAIN)
        if (!task_has_time())
            return AGAIN;
    return DONE;
}

static enum outcome show_changes(struct request *req)
{
    struct changes *self = req->state;
    if (!self) {
        req->state = self = ARENA_NEW(&req->arena, struct changes);
        self->cursor = SERIES_ALL;
    }
    enum outcome outcome;
    if ((outcome = reading_step(&self->sides[0], req, request_capture(req, "job"))) != DONE ||
        (outcome = reading_step(&self->sides[1], req, parameter_text(req, "other"))) != DONE ||
        (outcome = compare_losses(self, req)) != DONE)
        return outcome;
    struct buffer *out = reply_begin(req);
    emit_setups(out, &self->sides[0].job, &self->sides[1].job);
    emit_object(out, "losses");
    emit_int(out, "compared", self->compared);
    emit_bool(out, "parted", self->have_parted);
    EMIT_IF(self->compared, emit_int, out, "step", self->last_step);
    EMIT_IF(self->compared, emit_double, out, "value", self->losses[0]);
    EMIT_IF(self->compared, emit_double, out, "other", self->losses[1]);
    emit_object_end(out);
    return reply_end(req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/:job/changes", show_changes, "Says how a job was set up otherwise than another, and where their losses part.",
      "setup losses", PARAMETERS({ "other", TAKES_TEXT, REQUIRED, "The other job's id." }) },
};
/* clang-format on */

const struct route_table CHANGE_ROUTES = { "/api/v1/jobs", ROUTES(routes), "The history" };
