/* Running, pausing and ending a job. Each route replies at once; the session's state tells the rest. */
#include "streams/debugger/control.h"

#include "handlers/api/sessions/lookup.h"
#include "streams/debugger/target.h"

static enum outcome run(struct request *req)
{
    int64_t steps = parameter_is_given(req, "steps") ? parameter_int(req, "steps") : RUN_FOREVER;
    struct run_plan plan = { RUN_STEP, steps, .skips = parameter_bool(req, "skip") };
    return control_continue(session_of(req), plan, &req->error);
}

static enum outcome run_to_node(struct request *req)
{
    struct run_plan plan = { RUN_NODE, 1 };
    struct span name = parameter_text(req, "node");
    return (!name.len || lookup_run_target(req, lookup_graph_name(req), name, &plan.target)) &&
           control_continue(session_of(req), plan, &req->error);
}

static enum outcome pause_job(struct request *req)
{
    return control_pause(session_of(req), &req->error);
}

static enum outcome end_job(struct request *req)
{
    control_terminate(session_of(req));
    return DONE;
}

static enum outcome jump(struct request *req)
{
    if (!session_of(req)->traits->is_recorded)
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "only a dump can jump to a step");
    if (!control_jump(session_of(req), parameter_int(req, "step"), &req->error))
        return FAILED;
    target_drop_hits(session_of(req)); /* MindInsight's route keeps them */
    return DONE;
}

static enum outcome recheck(struct request *req)
{
    return control_recheck(session_of(req), &req->error);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_POST, "/run", run, "Lets a paused job go on.", NULL,
      PARAMETERS({ "steps", TAKES_INTEGER, NULL, "By default it runs until something stops it.", 1, INT32_MAX },
                 { "skip", TAKES_BOOL, NULL, "Every rank of a PyTorch job first drops the update that it is paused before." }) },
    { HTTP_POST, "/next", run_to_node, "Runs the next operator of a paused MindSpore job.", NULL,
      PARAMETERS({ "node", TAKES_TEXT, NULL, "The path of an operator to run up to." }, GRAPH_ROW) },
    { HTTP_POST, "/pause", pause_job, "Pauses a running job, at a step that all its ranks can reach." },
    { HTTP_POST, "/end", end_job, "Ends the job." },
    { HTTP_POST, "/jump", jump, "Takes a dump to a step.", NULL,
      PARAMETERS({ "step", TAKES_INTEGER, REQUIRED, "From 0 to its `total_steps`." }) },
    { HTTP_POST, "/recheck", recheck, "Checks the step again, after a jump or a change of watchpoints." },
};
/* clang-format on */

const struct route_table CONTROL_ROUTES = { SESSION_PREFIX, ROUTES(routes), "Running",
                                            .prepare = lookup_session };
