#include "handlers/api/sessions/opening.h"

#include "streams/debugger/watchlist.h"
#include "streams/dumps/player.h"
#include "streams/jobs/mirror.h"
#include "streams/runs/runs.h"

/* What is known of a dump that has changed is void, so it gets another id. Only the watchpoints go along. */
static struct session *renew(struct debugger *debugger, struct session *old, struct span folder,
                             struct error *err)
{
    if (old && !old->player)
        return old;
    struct session *session = debugger_add(debugger, &SESSION_DUMP, folder, err);
    if (old) {
        watchlist_hand_over(old, session);
        debugger_remove(debugger, old);
    }
    return session;
}

static void free_dump(void *dump)
{
    dump_free(*(struct dump **)dump);
}

static struct dump *begin_dump(struct request *req, struct span folder)
{
    const struct app *app = req->context;
    struct span id = folder;
    if (!span_skip(&id, SPAN(JOB_PREFIX)) || !history_is_id(id)) {
        const char *base = roots_locate(&app->runs->roots, &req->arena, &folder)->path;
        return dump_new((struct dump_fence){ base, app->follow_links }, folder, &req->error);
    }
    /* The history is its owner's alone, and may itself be reached through a link. */
    struct dump *dump =
        dump_new((struct dump_fence){ app->mirror->history.folder, true },
                 arena_format(&req->arena, "%.*s/" JOB_STEP_FOLDER, SPAN_ARGS(id)), &req->error);
    if (!dump)
        error_set(&req->error, req->error.kind, "the job %.*s has no saved step here", SPAN_ARGS(id));
    return dump;
}

static void close_least_recently_used(struct debugger *debugger)
{
    struct session *oldest = NULL;
    VECTOR_FOREACH (each, &debugger->sessions)
        if ((*each)->traits == &SESSION_DUMP && (!oldest || player_last_use(*each) < player_last_use(oldest)))
            oldest = *each;
    debugger_remove(debugger, oldest);
}

enum outcome opening_step(struct request *req, struct span folder, bool makes_room)
{
    const struct app *app = req->context;
    struct session *session = debugger_find_named(app->debugger, &SESSION_DUMP, folder);
    bool is_full = !session && debugger_count(app->debugger, &SESSION_DUMP) >= app->max_dumps;
    if (is_full && !(makes_room && app->max_dumps))
        return error_set(&req->error, &TOO_MANY_SESSIONS,
                         "%zu dumps are open already; see --max-offline-debugger-session-num",
                         app->max_dumps);
    struct dump **dump = req->state;
    if (!dump) {
        dump = req->state = ARENA_NEW(&req->arena, struct dump *);
        arena_defer(&req->arena, free_dump, dump);
        if (!(*dump = begin_dump(req, folder)))
            return FAILED;
    }
    enum outcome outcome = dump_open_step(*dump, &req->error);
    if (outcome == DONE && is_full) /* only now, so that a folder which is no dump closes none */
        close_least_recently_used(app->debugger);
    if (outcome == DONE && !(session && player_is_of(session, *dump))) {
        session = renew(app->debugger, session, folder, &req->error);
        player_start(session, *dump, app->max_graph_nodes, loop_scheduler(app->loop));
        *dump = NULL;
    }
    if (outcome == DONE)
        player_note_use(session);
    req->subject = session;
    return outcome;
}

static enum outcome open_dump(struct request *req)
{
    enum outcome outcome = opening_step(req, parameter_text(req, "dump"), true);
    if (outcome == DONE)
        session_emit(reply_json(req), session_of(req));
    return outcome;
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_POST, "/api/v1/sessions", open_dump, "Opens a dump, and describes its session.", "id state",
      PARAMETERS({ "dump", TAKES_TEXT, REQUIRED, "Its folder, below the server's log folder; or `job:ID` for a job's saved step." }) },
};
/* clang-format on */

const struct route_table DUMP_OPENING_ROUTES = { "", ROUTES(routes), "Dumps" };
