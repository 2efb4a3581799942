/* The user's variables, as a paused rank has summed them up or a dump has saved them. */
#include <inttypes.h>

#include "handlers/api/sessions/lookup.h"
#include "streams/dumps/player.h"

static bool emit_saved_frames(struct request *req, const struct dump *dump, const struct rank *rank)
{
    struct error ignored;
    const char *name = arena_format(&req->arena, "frames_%" PRId64 ".json", rank->step).ptr;
    json_t *file = dump_read_metadata(dump, dump_find_rank(dump, rank->id), name, &ignored);
    const json_t *frames = json_object_get(file, "frames");
    char *text = json_is_array(frames) ? json_dumps(frames, JSON_COMPACT) : NULL;
    json_decref(file);
    if (!text)
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "the dump has no variables of step %" PRId64,
                         rank->step);
    emit_raw(reply_begin(req), "frames", span_of(text));
    free(text);
    return true;
}

static bool emit_live_frames(struct request *req, const struct rank *rank)
{
    if (session_of(req)->state != STATE_WAITING || rank->phase != RANK_STOPPED)
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "only a rank that is paused shows its variables");
    if (!rank_has_told_stay(rank))
        return error_set(&req->error, &DEBUGGER_BAD_VALUE,
                         "only a job with stepscope's Python library shows its variables");
    if (!rank->stay.frames)
        return error_set(&req->error, &OVER_LIMIT,
                         "the variables of rank %" PRId64 " were not kept, since too many ranks are paused",
                         rank->id);
    emit_raw(reply_begin(req), "frames", blob_span(rank->stay.frames));
    return true;
}

static enum outcome show_variables(struct request *req)
{
    const struct rank *rank = lookup_asked_rank(req);
    const struct dump *dump = player_dump(session_of(req));
    if (!rank || !(dump ? emit_saved_frames(req, dump, rank) : emit_live_frames(req, rank)))
        return FAILED;
    emit_int(reply_json(req), "rank", rank->id);
    emit_int(reply_json(req), "step", rank->step);
    return reply_end(req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/variables", show_variables,
      "Gives the user's frames at a pause or a saved step, innermost first, with a summary of each variable.",
      "frames rank step", PARAMETERS(RANK_ROW) },
};
/* clang-format on */

const struct route_table VARIABLE_ROUTES = { SESSION_PREFIX, ROUTES(routes), "Sessions",
                                             .prepare = lookup_session };
