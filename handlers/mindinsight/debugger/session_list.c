/* MindInsight's routes that open, list and close sessions. */
#include "base/emit.h"
#include "handlers/api/sessions/lookup.h"
#include "handlers/api/sessions/sessions.h"
#include "handlers/mindinsight/debugger/dump_json.h"
#include "handlers/mindinsight/debugger/routes.h"
#include "streams/debugger/watchlist.h"

/* What is known of a dump that has changed is void, so it gets another id. Only the watchpoints go along. */
static struct session *renew(struct debugger *debugger, struct session *old, struct span folder,
                             struct error *err)
{
    if (old && !old->player)
        return old;
    struct session *session = debugger_add(debugger, SESSION_DUMP, folder, err);
    if (old) {
        watchlist_hand_over(old, session);
        debugger_remove(debugger, old);
    }
    return session;
}

static enum outcome open_dump(struct request *req)
{
    const struct app *app = req->context;
    const struct settings *settings = app->settings;
    const json_t *given = json_object_get(req->parsed_body, "dump_dir");
    struct span folder = span_of_json(given);
    if (!json_is_string(given))
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "'dump_dir' must be a folder below the server's");
    struct session *session = debugger_find_named(app->debugger, SESSION_DUMP, folder);
    if (!session && debugger_count(app->debugger, SESSION_DUMP) >= (size_t)settings->max_offline_sessions)
        return error_set(&req->error, &TOO_MANY_SESSIONS,
                         "%d dumps are open already; see --max-offline-debugger-session-num",
                         (int)settings->max_offline_sessions);
    struct dump *dump =
        dump_open((struct dump_fence){ settings->logdir, settings->follow_links }, folder, &req->error);
    if (!dump)
        return FAILED;
    if (session && player_is_of(session, dump)) {
        dump_free(dump);
    } else {
        session = renew(app->debugger, session, folder, &req->error);
        player_start(session, dump, (size_t)settings->max_graph_nodes, loop_scheduler(app->loop));
    }
    emit_session_id(reply_json(req), NULL, session);
    return DONE;
}

static enum outcome create_session(struct request *req)
{
    const struct app *app = req->context;
    if (!body_object(req, &BAD_VALUE))
        return FAILED;
    if (!span_is(span_of_json(json_object_get(req->parsed_body, "session_type")), "ONLINE"))
        return open_dump(req);
    if (!app->grpc)
        return error_set(&req->error, &DEBUGGER_OFF, "the server was started with its debugger port off");
    emit_string(reply_json(req), NULL, "0");
    return DONE;
}

static enum outcome list_sessions(struct request *req)
{
    const struct app *app = req->context;
    struct buffer *out = reply_json(req);
    emit_object(out, NULL);
    emit_object(out, "train_jobs");
    VECTOR_FOREACH (session, &app->debugger->sessions) {
        if ((*session)->kind == SESSION_DUMP) {
            emit_key(out, span_of((*session)->name));
            emit_session_id(out, NULL, *session);
        }
    }
    emit_object_end(out);
    emit_object_end(out);
    return DONE;
}

static enum outcome graph_runs(struct request *req)
{
    int64_t id;
    if (!lookup_session(req))
        return FAILED;
    if (!span_to_int(request_capture(req, "rank"), &id))
        return error_set(&req->error, &WRONG_TYPE, "a rank is an integer");
    const struct dump *dump = player_dump(request_session(req));
    if (dump)
        return lookup_rank(req, id) ? reply_graph_runs(req, dump_find_rank(dump, id)) : FAILED;
    enum state state = request_session(req)->state;
    if (state != STATE_PENDING && state != STATE_MISMATCH)
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "only a dump has graph runs");
    emit_raw(reply_json(req), NULL, SPAN("{}"));
    return DONE;
}

static const struct route routes[] = {
    { HTTP_POST, "", create_session },
    { HTTP_GET, "", list_sessions },
    { HTTP_POST, "/:session/delete", delete_session },
    { HTTP_GET, "/:session/ranks/:rank/graph-runs", graph_runs },
};

const struct route_table SESSION_LIST_ROUTES = { MINDINSIGHT_SESSIONS, routes, COUNT_OF(routes) };
