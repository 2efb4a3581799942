/* Our list of runs, which a client can follow as it changes. */
#include "handlers/api/long_reply.h"
#include "handlers/api/runs/run_json.h"

#define POLL_SECONDS 25

struct overview {
    struct names changed;
    struct run_json place;
};

/* Why a folder that has log files is no run. */
static void emit_passed_over(struct buffer *out, const struct run *run, size_t *room)
{
    VECTOR_FOREACH (file, &run->files) {
        if (!(*file)->passed_over || !*room)
            continue;
        emit_object(out, NULL);
        emit_string(out, "id", run->id);
        emit_format(out, "reason", "%s %s", (*file)->name, (*file)->passed_over);
        emit_object_end(out);
        --*room;
    }
}

static void emit_folders(struct buffer *out, const struct runs *runs)
{
    emit_array(out, "folders");
    VECTOR_FOREACH (root, &runs->roots) {
        emit_object(out, NULL);
        emit_string(out, "id", root->id);
        emit_string(out, "path", root->path);
        emit_object_end(out);
    }
    emit_array_end(out);
    emit_array(out, "left_out");
    VECTOR_FOREACH (folder, &runs->scan.left_out) {
        emit_object(out, NULL);
        emit_string(out, "id", (*folder)->id);
        emit_string(out, "reason", (*folder)->left_out);
        emit_object_end(out);
    }
    size_t room = SCAN_MAX_LEFT_OUT;
    VECTOR_FOREACH (run, &runs->sorted)
        if (!run_is_listed(*run))
            emit_passed_over(out, *run, &room);
    emit_array_end(out);
}

static void begin_overview(struct request *req, uint64_t after)
{
    struct runs *runs = req->context;
    struct overview *overview = req->state = ARENA_NEW(&req->arena, struct overview);
    size_t count;
    struct run *const *sorted = runs_sorted(runs, &count);
    overview->changed.items = arena_alloc(&req->arena, count, sizeof *overview->changed.items);
    uint64_t bytes_read = 0, bytes_total = 0;
    struct buffer *out = reply_begin(req);
    emit_array(out, "ids");
    for (size_t i = 0; i < count; i++) {
        struct run_status status = run_status(sorted[i]);
        bytes_read += status.bytes_read;
        bytes_total += status.bytes_total;
        if (!run_json_is_listed(sorted[i]))
            continue;
        emit_string(out, NULL, sorted[i]->id);
        if (sorted[i]->revision > after || after > runs->revision)
            overview->changed.items[overview->changed.count++] =
                arena_copy(&req->arena, span_of(sorted[i]->id));
    }
    emit_array_end(out);
    emit_uint(out, "revision", runs->revision);
    emit_span(out, "name", runs_name(runs));
    emit_folders(out, runs);
    emit_bool(out, "listed", runs->is_listed);
    emit_uint(out, "bytes_read", bytes_read);
    emit_uint(out, "bytes_total", bytes_total);
    emit_array(out, "runs");
}

static void include_jobs(struct request *req, struct watched *watched)
{
    struct names included = lookup_all(req, "include");
    for (size_t i = 0; i < included.count; i++)
        watched_include(watched, included.items[i]);
    if (parameter_bool(req, "jobs"))
        watched_include_newest(watched, !parameter_is_given(req, "after"));
}

static enum outcome list_runs(struct request *req)
{
    struct runs *runs = req->context;
    if (!req->subject)
        include_jobs(req, req->subject = &runs->watched);
    if (!req->state) {
        int64_t after = parameter_int(req, "after");
        if (watched_is_busy(&runs->watched) && !req->timed_out)
            return request_park(req, &runs->watched.waiters, POLL_SECONDS);
        if ((uint64_t)after == runs->revision && !req->timed_out)
            return request_park(req, runs_waiters(runs), POLL_SECONDS);
        begin_overview(req, (uint64_t)after);
    }
    struct overview *overview = req->state;
    if (overview->changed.at == overview->changed.count)
        return long_reply_end(req);
    if (run_json_step(req, &overview->place,
                      runs_find(runs, overview->changed.items[overview->changed.at])) == DONE)
        overview->changed.at++;
    return long_reply_again(req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "", list_runs, "Lists the runs, or with `after` those that have changed.",
      "revision name folders left_out listed bytes_read bytes_total ids runs", 
      PARAMETERS(AFTER_ROW, { "jobs", TAKES_BOOL, "true", "Make runs of the 20 newest jobs of the history." },
                 { "include", TAKES_TEXT, REPEATED, "The id of an older job's run, which is then made too." }) },
};
/* clang-format on */

const struct route_table OVERVIEW_ROUTES = { RUNS_PREFIX, ROUTES(routes), "Runs" };
