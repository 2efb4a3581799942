/* The work is done in the turns of whoever asks, so it stops when nobody is waiting for it. */

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "handlers/api/sessions/lookup.h"
#include "handlers/api/values.h"
#include "streams/debugger/target.h"
#include "streams/dumps/check.h"
#include "streams/dumps/diff.h"
#include "streams/dumps/player.h"

enum { LONGEST_WAIT = 25, STEPS_PER_TURN = 1024 };

static void read_deadline(struct request *req)
{
    if (req->state)
        return;
    req->state = ARENA_NEW(&req->arena, double);
    *(double *)req->state = clock_steady() + fmin(parameter_number(req, "wait"), LONGEST_WAIT);
}

static double time_left(const struct request *req)
{
    return req->timed_out ? 0 : *(double *)req->state - clock_steady();
}

static void emit_progress(struct buffer *out, const struct progress *progress)
{
    emit_object(out, NULL);
    emit_bool(out, "done", progress->is_done);
    emit_double(out, "progress",
                progress->is_done ? 1 : (double)progress->folders_done / (double)MAX(progress->folders, 1));
    emit_uint(out, "tensors", progress->tensors);
    emit_uint(out, "bytes", progress->bytes);
    emit_uint(out, "unreadable", progress->unreadable);
    emit_uint(out, "missing", progress->missing);
    emit_array(out, "faults");
    VECTOR_FOREACH (fault, &progress->faults)
        emit_string(out, NULL, *fault);
    emit_array_end(out);
}

static enum outcome reply_progress(struct request *req, const struct progress *progress)
{
    emit_progress(reply_json(req), progress);
    return reply_end(req);
}

/* For a session whose dump is not there, or not yet. */
static enum outcome await_dump(struct request *req, struct session *session)
{
    if (session->state == STATE_NODE_TOO_LARGE)
        return error_set(&req->error, &OVER_LIMIT,
                         "the dump's graphs have too many nodes; see --max-graph-node-size");
    if (!session->player)
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "session %d is not an open dump",
                         (int)session->id);
    return time_left(req) > 0 ? request_park(req, &session->watchers, time_left(req))
                              : reply_progress(req, &(struct progress){ 0 });
}

static bool is_still_there(struct request *req, const struct session *session)
{
    return !player_dump(session) || dump_is_there(player_dump(session), &req->error);
}

static enum outcome check(struct request *req)
{
    struct session *session = session_of(req);
    if (!req->state && !is_still_there(req, session))
        return FAILED;
    read_deadline(req);
    if (!player_dump(session))
        return await_dump(req, session);
    struct analyses *analyses = player_analyses(session);
    if (!analyses->check)
        analyses->check = dump_check_new(player_dump(session));
    const struct progress *progress = dump_check_progress(analyses->check);
    if (!progress->is_done) {
        if (dump_check_step(analyses->check) == AGAIN)
            return time_left(req) > 0 ? AGAIN : reply_progress(req, progress);
        target_replace_findings(session, dump_check_findings(analyses->check));
    }
    struct buffer *out = reply_json(req);
    emit_progress(out, progress);
    session_emit_findings(out, "findings", session);
    return reply_end(req);
}

static void emit_difference(struct buffer *out, const struct difference *difference,
                            const struct session *session)
{
    emit_object(out, NULL);
    session_emit_finding(out, &difference->finding, session);
    emit_uint(out, "slot", difference->slot);
    emit_span(out, "other_name", difference->other_name);
    emit_bool(out, "follows", difference->follows);
    EMIT_IF(difference->has_error, emit_double, out, "max_error", difference->largest_error);
    if (difference->has_index) {
        values_emit_dims(out, "index", difference->index.dims, difference->index.rank);
        emit_double(out, "cosine", difference->cosine);
    } else {
        emit_null(out, "index");
        emit_null(out, "cosine");
    }
    emit_object_end(out);
}

static void emit_unmatched(struct buffer *out, const char *key, const struct diff_result *result, int side)
{
    emit_object(out, key);
    emit_uint(out, "tensors", result->unmatched_tensors[side]);
    emit_uint(out, "steps", result->unmatched_steps[side]);
    emit_array(out, "items");
    VECTOR_FOREACH (item, &result->unmatched[side]) {
        emit_object(out, NULL);
        emit_int(out, "rank", item->rank);
        emit_int(out, "step", item->step);
        emit_string(out, "name", item->name.len ? item->name.ptr : NULL);
        emit_object_end(out);
    }
    emit_array_end(out);
    emit_object_end(out);
}

static void emit_edited(struct buffer *out, const char *key, const struct diff_result *result, int side)
{
    emit_object(out, key);
    emit_uint(out, "count", result->edited_count[side]);
    emit_array(out, "items");
    VECTOR_FOREACH (item, &result->edited[side]) {
        emit_object(out, NULL);
        emit_int(out, "rank", item->rank);
        emit_int(out, "step", item->step);
        emit_span(out, "name", item->name);
        emit_span(out, "type", item->type);
        emit_bool(out, "backward", item->is_backward);
        EMIT_IF(item->file.len, emit_span, out, "file", item->file);
        EMIT_IF(item->file.len, emit_int, out, "line", item->line);
        EMIT_IF(item->code.len, emit_span, out, "code", item->code);
        emit_object_end(out);
    }
    emit_array_end(out);
    emit_object_end(out);
}

static void emit_diff(struct buffer *out, const struct diff_result *result, const struct session *session)
{
    emit_progress(out, &result->progress);
    emit_array(out, "findings");
    VECTOR_FOREACH (difference, &result->differences)
        emit_difference(out, difference, session);
    emit_array_end(out);
    emit_array(out, "steps");
    VECTOR_FOREACH (count, &result->steps) {
        emit_object(out, NULL);
        emit_int(out, "step", count->step);
        emit_uint(out, "compared", count->compared);
        emit_uint(out, "different", count->different);
        emit_object_end(out);
    }
    emit_array_end(out);
    emit_edited(out, "removed", result, 0);
    emit_edited(out, "added", result, 1);
    emit_unmatched(out, "only_in_a", result, 0);
    emit_unmatched(out, "only_in_b", result, 1);
    emit_object_end(out);
}

static struct session *read_diff_query(struct request *req, struct tolerance *tolerance)
{
    *tolerance = (struct tolerance){ parameter_number(req, "rtol"), parameter_number(req, "atol") };
    struct session *partner =
        debugger_find(((const struct app *)req->context)->debugger, parameter_int(req, "other"));
    if (!partner)
        error_set(&req->error, &NO_SUCH_SESSION, "there is no session '%s'",
                  parameter_text(req, "other").ptr);
    else if (!(tolerance->rtol >= 0 && tolerance->atol >= 0 && isfinite(tolerance->rtol + tolerance->atol)))
        error_set(&req->error, &BAD_VALUE, "'rtol' and 'atol' must be finite, and 0 or more");
    return req->error.kind ? NULL : partner;
}

static bool is_diff_of(const struct kept_diff *kept, const struct session *partner,
                       struct tolerance tolerance)
{
    const struct tolerance *its = kept->diff ? &diff_result(kept->diff)->tolerance : NULL;
    return its && kept->partner == partner->job_serial && its->rtol == tolerance.rtol &&
           its->atol == tolerance.atol;
}

/* Several are kept, or two clients that ask for different ones would undo each other's work for ever. */
static struct diff *diff_for(struct session *session, const struct session *partner,
                             struct tolerance tolerance)
{
    struct kept_diff *kept = player_analyses(session)->diffs;
    size_t at = 0;
    while (at + 1 < PLAYER_KEPT_DIFFS && !is_diff_of(&kept[at], partner, tolerance))
        at++;
    struct kept_diff wanted = kept[at];
    if (!is_diff_of(&wanted, partner, tolerance)) {
        diff_free(wanted.diff);
        wanted = (struct kept_diff){ diff_new(player_dump(session), player_dump(partner), tolerance),
                                     partner->job_serial };
    }
    memmove(kept + 1, kept, at * sizeof *kept);
    kept[0] = wanted;
    return wanted.diff;
}

static enum outcome diff(struct request *req)
{
    struct session *session = session_of(req), *partner;
    struct tolerance tolerance;
    if (!(partner = read_diff_query(req, &tolerance)) ||
        (!req->state && !(is_still_there(req, session) && is_still_there(req, partner))))
        return FAILED;
    read_deadline(req);
    if (!player_dump(session) || !player_dump(partner))
        return await_dump(req, player_dump(session) ? partner : session);
    player_note_use(partner);
    struct diff *work = diff_for(session, partner, tolerance);
    const struct diff_result *result = diff_result(work);
    if (diff_step(work) == AGAIN)
        return time_left(req) > 0 ? AGAIN : reply_progress(req, &result->progress);
    emit_diff(reply_json(req), result, session);
    return DONE;
}

static enum outcome list_steps(struct request *req)
{
    const struct dump *dump = player_dump(session_of(req));
    const struct rank *rank = lookup_asked_rank(req);
    if (!rank)
        return FAILED;
    const struct dump_rank *dumped = dump ? dump_find_rank(dump, rank->id) : NULL;
    struct buffer *out = reply_json(req);
    int64_t *step = req->state; /* the last one written, which is also the next iteration to look at */
    if (!step) {
        req->state = step = ARENA_NEW(&req->arena, int64_t);
        long_reply_begin(req, "steps");
    }
    for (int written = 0; dumped && (*step = dump_next_iteration(dumped, *step) + 1) != NO_ITERATION + 1;) {
        emit_int(out, NULL, *step);
        if (++written == STEPS_PER_TURN)
            return AGAIN;
    }
    return long_reply_end(req);
}

#define PROGRESS_MEMBERS "done progress tensors bytes unreadable missing faults"
/* clang-format off */
#define WAIT_ROW { "wait", TAKES_NUMBER, "25", "Seconds to work before replying, at most 25. Ask until `done`." }

static const struct route routes[] = {
    { HTTP_GET, "/steps", list_steps, "Lists the steps that a dump has data for.", "steps",
      PARAMETERS(RANK_ROW) },
    { HTTP_GET, "/check", check, "Does the work of `stepscope check`.", PROGRESS_MEMBERS, PARAMETERS(WAIT_ROW) },
    { HTTP_GET, "/diff", diff, "Does the work of `stepscope diff`.", PROGRESS_MEMBERS,
      PARAMETERS({ "other", TAKES_INTEGER, REQUIRED, "The id of the other dump's session." },
                 { "rtol", TAKES_NUMBER, "1e-5", "The relative tolerance." },
                 { "atol", TAKES_NUMBER, "1e-8", "The absolute tolerance." }, WAIT_ROW) },
};
/* clang-format on */

const struct route_table ANALYSIS_ROUTES = { SESSION_PREFIX, ROUTES(routes), "Dumps",
                                             .prepare = lookup_session };
