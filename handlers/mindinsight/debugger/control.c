/* control and recheck. */
#include "streams/debugger/control.h"
#include "handlers/mindinsight/debugger/lookup.h"
#include "handlers/mindinsight/debugger/metadata.h"

static bool read_target(struct request *req, struct fields body, struct run_plan *run)
{
    struct span name = SPAN(""), graph_name = SPAN("");
    if (!field_string(body, "name", &name) || !field_string(body, "graph_name", &graph_name))
        return false;
    return !name.len || lookup_run_target(req, graph_name, name, &run->target);
}

static bool read_run(struct request *req, struct run_plan *run)
{
    struct fields body = lookup_fields(req);
    struct span level = SPAN("step");
    *run = (struct run_plan){ RUN_STEP, 1 };
    if (!field_string(body, "level", &level) || !field_int(body, "steps", &run->steps))
        return false;
    if (run->steps != RUN_FOREVER && (run->steps < 1 || run->steps > INT32_MAX))
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "'steps' must be -1, or from 1 to %d", INT32_MAX);
    if (span_is(level, "step"))
        return true;
    if (span_is(level, "recheck")) {
        run->level = RUN_RECHECK;
        return true;
    }
    run->level = RUN_NODE;
    return span_is(level, "node")
               ? read_target(req, body, run)
               : error_set(&req->error, &DEBUGGER_BAD_VALUE, "'level' must be step, node or recheck");
}

static enum outcome continue_job(struct request *req)
{
    struct run_plan run;
    if (read_run(req, &run) && control_continue(session_of(req), run, &req->error))
        return metadata_reply(req, METADATA_SHORT);
    req->error.kind = &CANNOT_CONTINUE; /* whatever the reason */
    return FAILED;
}

static enum outcome pause_job(struct request *req)
{
    return control_pause(session_of(req), &req->error) ? metadata_reply(req, METADATA_SHORT) : FAILED;
}

static enum outcome terminate_job(struct request *req)
{
    control_terminate(session_of(req));
    return metadata_reply(req, METADATA_SHORT);
}

static enum outcome reset_job(struct request *req)
{
    struct session *session = session_of(req);
    int64_t step = -1;
    if (session->traits->is_recorded &&
        !(field_int(lookup_fields(req), "steps", &step) && control_jump(session, step, &req->error)))
        return FAILED;
    return metadata_reply(req, METADATA_SHORT | METADATA_STEP);
}

/* MindInsight's page has changed its buttons already, and an event puts them back. */
static enum outcome announce_refusal(struct request *req, enum outcome outcome)
{
    if (outcome == FAILED)
        session_announce(session_of(req), EVENT_METADATA, SPAN(""));
    return outcome;
}

static enum outcome control(struct request *req)
{
    static const struct {
        const char *name;
        enum outcome (*act)(struct request *);
    } modes[] = { { "continue", continue_job },
                  { "pause", pause_job },
                  { "terminate", terminate_job },
                  { "reset", reset_job } };

    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (span_is(field_span(json_object_get(req->parsed_body, "mode")), modes[i].name))
            return announce_refusal(req, modes[i].act(req));
    return announce_refusal(req, error_set(&req->error, &DEBUGGER_BAD_VALUE,
                                           "'mode' must be continue, pause, terminate or reset"));
}

static enum outcome recheck(struct request *req)
{
    return announce_refusal(
        req, control_recheck(session_of(req), &req->error) ? metadata_reply(req, METADATA_SHORT) : FAILED);
}

static const struct route routes[] = {
    { HTTP_POST, "/control", control, "`continue`, `pause`, `terminate`, or for a dump `reset`.",
      .needs = NEEDS_BODY },
    { HTTP_POST, "/recheck", recheck, "Checks the stopped step again." },
};

const struct route_table PEER_CONTROL_ROUTES = { MINDINSIGHT_SESSION, ROUTES(routes),
                                                 .prepare = lookup_peer_session };
