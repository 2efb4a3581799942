/* The commands that move the job. */
#include "clients/terminal/debug/commands.h"
#include "clients/terminal/debug/filter.h"
#include "clients/terminal/debug/status.h"
#include "clients/terminal/signals.h"

enum { ENDLESS = -1 };

struct run_flags {
    int64_t times;
    bool no_debug, profile;
    const char *filter;
    struct selection selection;
};

#define FLAG(name) offsetof(struct run_flags, name)

/* clang-format off */
static const struct option_row run_rows[] = {
    { "--times", "-t", OPTION_INT, FLAG(times), "N", NULL,
      "run N steps; with -f, give up after N", 1, INT32_MAX },
    { "--no_debug", "-n", OPTION_FLAG, FLAG(no_debug), NULL, NULL,
      "do not stop at watchpoints" },
    { "--till_filter_pass", "-f", OPTION_TEXT, FLAG(filter), "FILTER", NULL,
      "run until a tensor passes the filter; `help watch` lists the filters" },
    { "--filter_exclude_node_names", "-fenn", OPTION_TEXT, FLAG(selection.exclude_regex), "REGEX", NULL,
      "the filter ignores these nodes" },
    { "--node_name_filter", NULL, OPTION_TEXT, FLAG(selection.name_regex), "REGEX", NULL,
      "the filter sees only these nodes" },
    { "--op_type_filter", NULL, OPTION_TEXT, FLAG(selection.type_regex), "REGEX", NULL,
      "the filter sees only these types of operator" },
    { "--tensor_dtype_filter", NULL, OPTION_TEXT, FLAG(selection.dtype_regex), "REGEX", NULL,
      "the filter sees only these types of element" },
    { "--profile", "-p", OPTION_FLAG, FLAG(profile), NULL, NULL,
      "not available: use the command `profile`" },
};
/* clang-format on */

static long long session_int(const struct call *call, const char *key)
{
    return member_int(call->remote->session, key);
}

static bool check_can_move(struct call *call)
{
    return !status_is_at_last_step(call->remote->session) ||
           error_set(&call->err, &BAD_VALUE, "step %lld is the dump's last; `goto 0` goes back to the start",
                     session_int(call, "step"));
}

/* A Ctrl-C that paused the job also drops the commands that were to follow. */
static bool finish(struct call *call, const char *filter, bool paused)
{
    bool told = status_tell(call, filter);
    if (paused)
        raise(SIGINT);
    return told;
}

static bool advance(struct call *call, long long steps, bool *paused)
{
    return remote_continue(call->remote, steps, &call->err) &&
           status_await_stop(call, session_int(call, "stops"), paused);
}

/* Lifting the watchpoints would lose their ids and nodes, so the run just goes on after each hit. */
static bool advance_past_hits(struct call *call, long long steps, bool *paused)
{
    long long goal = session_int(call, "step") + steps, findings = session_int(call, "finding_count");
    do {
        if (!advance(call, goal - session_int(call, "step"), paused))
            return false;
    } while (!*paused && remote_is(call->remote, "waiting") && session_int(call, "step") < goal &&
             session_int(call, "hit_count") && session_int(call, "finding_count") == findings &&
             !status_is_at_last_step(call->remote->session));
    return true;
}

static bool run_until_filter(struct call *call, const struct run_flags *flags)
{
    bool paused = false, is_alone = !json_array_size(json_object_get(call->remote->session, "watchpoints"));
    long long id;
    if (!filter_watch(call, flags->filter, &flags->selection, &id))
        return false;
    bool told = advance(call, flags->times ? flags->times : ENDLESS, &paused) &&
                finish(call, is_alone ? flags->filter : NULL, paused);
    if (told && !member_int(call->result, "hit_count"))
        text_add(&call->out, "No tensor passed %s.\n", flags->filter);
    filter_discard(call, id);
    return told;
}

static bool run(struct call *call)
{
    const struct run_flags *flags = call->flags;
    const struct selection *selection = &flags->selection;
    if (flags->profile)
        return error_set(&call->err, &WRONG_USAGE,
                         "a run cannot be profiled with -p; for a live job, use the command `profile`");
    if (flags->filter && flags->no_debug)
        return error_set(&call->err, &WRONG_USAGE, "-f stops at a watchpoint, which -n forbids");
    if (!flags->filter && selection->exclude_regex)
        return error_set(&call->err, &WRONG_USAGE, "-fenn needs a filter, given with -f");
    if (!check_can_move(call))
        return false;
    if (flags->filter)
        return run_until_filter(call, flags);
    if (selection->name_regex || selection->type_regex || selection->dtype_regex)
        text_styled(&call->out, STYLE_FAINT,
                    "Values are fetched on demand, so without -f no node needs leaving out.\n");
    bool paused = false;
    long long steps = MAX(flags->times, 1);
    return (flags->no_debug ? advance_past_hits : advance)(call, steps, &paused) &&
           finish(call, NULL, paused);
}

const struct command RUN = {
    "run",
    "r",
    "",
    "run one step, several, or until a tensor passes a filter",
    run,
    NEEDS_STOP,
    .flags = FLAG_TABLE(run_rows, struct run_flags),
    .details = "A watchpoint hit or a finding stops it sooner. Ctrl-C pauses after the current step.",
};

static bool keep_running(struct call *call)
{
    bool paused = false;
    if (!remote_is_active(call->remote->session))
        return error_set(&call->err, &BAD_VALUE, "the job has ended");
    bool stopped = remote_is(call->remote, "waiting")
                       ? check_can_move(call) && advance(call, ENDLESS, &paused)
                       : status_await_stop(call, -1, &paused);
    return stopped && finish(call, NULL, paused);
}

const struct command CONTINUE = {
    "continue",
    "c",
    "",
    "run until a hit, a finding, the end or Ctrl-C",
    keep_running,
    NEEDS_SESSION,
    .details = "If the job is running already, this waits for it to stop.",
};

static bool skip(struct call *call)
{
    bool paused = false;
    long long step = session_int(call, "step"), stops = session_int(call, "stops");
    if (!remote_post(call->remote, "run", json_pack("{sb}", "skip", true), NULL, &call->err))
        return false;
    text_add(&call->out, "Skipped the update of step %lld.\n", step);
    if (call->is_for_screen) /* the job may now run for days */
        text_print(&call->out, stdout);
    return status_await_stop(call, stops, &paused) && finish(call, NULL, paused);
}

const struct command SKIP = {
    "skip",
    NULL,
    "",
    "drop this step's update on every rank, and then continue",
    skip,
    NEEDS_STOP,
    .details = "The weights and the optimizer's state stay as they are, and buffers that the step has "
               "spoiled are put "
               "back.",
};

static bool next(struct call *call)
{
    if (status_is_dump(call->remote->session))
        return error_set(&call->err, &BAD_VALUE,
                         "a dump holds whole steps, so every node of this one has run; use `run`");
    json_t *node =
        call->operands.count ? call_get(call, "node", "&node=%s&limit=1", call_operand(call, 0)) : NULL;
    if (call->operands.count && !node)
        return false;
    if (node && !member_is(node, "kind", "operator"))
        return error_set(&call->err, &BAD_VALUE, "%s is a %s; only an operator runs",
                         member_text(node, "name"), member_text(node, "kind"));
    json_t *body = json_pack("{sO*,sO*}", "node", json_object_get(node, "name"), "graph",
                             json_object_get(node, "graph_name"));
    bool paused = false;
    return remote_post(call->remote, "next", body, NULL, &call->err) &&
           status_await_stop(call, session_int(call, "stops"), &paused) && finish(call, NULL, paused);
}

const struct command NEXT = {
    "next",       "n", "[NODE]", "run the next operator, or up to the one named", next, NEEDS_STOP,
    OPERAND_NODE, 0,   1,
};

static bool pause_job(struct call *call)
{
    bool paused = true;
    return status_await_stop(call, -1, &paused) && status_tell(call, NULL);
}

const struct command PAUSE = { "pause",   NULL,         "", "stop a running job after its current step",
                               pause_job, NEEDS_SESSION };

static bool go_to(struct call *call)
{
    long long step, last = session_int(call, "total_steps");
    if (!call_operand_int(call, 0, "a step", &step))
        return false;
    if (!status_is_dump(call->remote->session))
        return error_set(&call->err, &BAD_VALUE, "a live job only goes forward; use `run -t N`");
    if (step > last)
        return error_set(&call->err, &BAD_VALUE, "the dump has steps 0 to %lld", last);
    /* The check also clears the hits of the step that is left. */
    bool needs_check = json_array_size(json_object_get(call->remote->session, "watchpoints")) ||
                       session_int(call, "hit_count");
    json_t *body = json_pack("{sI}", "step", (json_int_t)step);
    return remote_post(call->remote, "jump", body, NULL, &call->err) &&
           remote_refresh(call->remote, &call->err) && (!needs_check || status_recheck(call)) &&
           status_tell(call, NULL);
}

const struct command GOTO = {
    "goto",       "g", "STEP", "jump to a step of a dump, and check the watchpoints there", go_to, NEEDS_STOP,
    OPERAND_NONE, 1,   1,
};

static bool detach(struct call *call)
{
    bool is_held = remote_is(call->remote, "waiting") && !status_is_dump(call->remote->session);
    if (is_held && !remote_continue(call->remote, ENDLESS, &call->err))
        return false;
    call->console->leaving = true;
    return !is_held || remote_refresh(call->remote, &call->err);
}

const struct command DETACH = { "detach", NULL, "", "let the job run on, and leave", detach, NEEDS_SESSION };

static bool kill_job(struct call *call)
{
    if (status_is_dump(call->remote->session))
        return error_set(&call->err, &BAD_VALUE, "a dump has no job to end; `quit` leaves");
    if (!remote_is_active(call->remote->session))
        return error_set(&call->err, &BAD_VALUE, "the job has ended");
    bool paused = false;
    return remote_control(call->remote, "end", &call->err) &&
           status_await_stop(call, session_int(call, "stops"), &paused) && status_tell(call, NULL);
}

const struct command KILL = { "kill", NULL, "", "end the training job", kill_job, NEEDS_SESSION };
