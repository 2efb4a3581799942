/* MindInsight's routes that open, list and close sessions. */
#include "base/emit.h"
#include "handlers/debugger/jobs.h"
#include "handlers/debugger/lookup.h"
#include "handlers/debugger/routes.h"

static enum outcome create_session(struct request *req)
{
    const struct app *app = req->context;
    if (!body_object(req, &BAD_VALUE))
        return FAILED;
    if (!span_is(span_of_json(json_object_get(req->parsed_body, "session_type")), "ONLINE"))
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "'session_type' must be ONLINE");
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
