/* MindInsight's routes that open, list and close sessions. */
#include "handlers/api/sessions/opening.h"
#include "handlers/mindinsight/debugger/dump_json.h"
#include "handlers/mindinsight/debugger/lookup.h"

static enum outcome open_dump(struct request *req)
{
    const json_t *given = json_object_get(req->parsed_body, "dump_dir");
    if (!json_is_string(given))
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "'dump_dir' must be a folder below the server's");
    enum outcome outcome = opening_step(req, field_span(given), false);
    if (outcome == DONE)
        session_emit_id(reply_json(req), NULL, session_of(req));
    return outcome;
}

static enum outcome close_session(struct request *req)
{
    if (!lookup_session(req) || !session_delete(req))
        return FAILED;
    emit_null(reply_json(req), NULL);
    return DONE;
}

static enum outcome ui_config(struct request *req)
{
    const struct app *app = req->context;
    emit_bool(reply_begin(req), "enable_debugger", app->grpc);
    return reply_end(req);
}

static enum outcome create_session(struct request *req)
{
    const struct app *app = req->context;
    if (!request_object(req, &BAD_VALUE))
        return FAILED;
    if (!span_is(field_span(json_object_get(req->parsed_body, "session_type")), "ONLINE"))
        return open_dump(req);
    if (!app->grpc)
        return error_set(&req->error, &DEBUGGER_OFF, "the server was started with its debugger port off");
    emit_string(reply_json(req), NULL, "0");
    return DONE;
}

static enum outcome list_sessions(struct request *req)
{
    const struct app *app = req->context;
    struct buffer *out = reply_begin(req);
    emit_object(out, "train_jobs");
    VECTOR_FOREACH (session, &app->debugger->sessions) {
        if ((*session)->traits->is_recorded) {
            emit_key(out, span_of((*session)->name));
            session_emit_id(out, NULL, *session);
        }
    }
    emit_object_end(out);
    return reply_end(req);
}

static enum outcome graph_runs(struct request *req)
{
    int64_t id;
    if (!lookup_session(req))
        return FAILED;
    if (!span_to_int(request_capture(req, "rank"), &id))
        return error_set(&req->error, &WRONG_TYPE, "a rank is an integer");
    const struct dump *dump = player_dump(session_of(req));
    if (dump)
        return lookup_rank(req, id) ? dump_json_graph_runs(req, dump_find_rank(dump, id)) : FAILED;
    enum state state = session_of(req)->state;
    if (state != STATE_PENDING && state != STATE_MISMATCH)
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "only a dump has graph runs");
    emit_raw(reply_json(req), NULL, SPAN("{}"));
    return DONE;
}

static const struct route routes[] = {
    { HTTP_GET, "/ui-config", ui_config, "Whether the debugger port is on." },
    { HTTP_POST, "/debugger/sessions", create_session, "Gives session 0, or opens a dump." },
    { HTTP_GET, "/debugger/sessions", list_sessions, "The open dumps." },
    { HTTP_POST, "/debugger/sessions/:session/delete", close_session, "Closes a dump." },
    { HTTP_GET, "/debugger/sessions/:session/ranks/:rank/graph-runs", graph_runs, "A dump's run history." },
};

const struct route_table PEER_SESSION_LIST_ROUTES = { "/v1/mindinsight", ROUTES(routes) };
