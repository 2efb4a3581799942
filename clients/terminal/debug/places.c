/* Where the prompt is: its session, rank and graph. */
#include "clients/terminal/debug/commands.h"
#include "clients/terminal/debug/describe.h"
#include "clients/terminal/debug/status.h"
#include "clients/terminal/stacks.h"

enum { RANGES_SHOWN = 12 };

static void describe_session(struct call *call, const json_t *session)
{
    struct buffer *out = &call->out;
    const char *name = call->console->dump_folder ? call->console->dump_folder : member_text(session, "name");
    text_add(out, "%s ", status_is_dump(session) ? "The dump" : "The job");
    text_styled(out, STYLE_NAME, "%s%s", name, *name ? " " : "");
    status_describe_state(out, session);
    if (*member_text(session, "node_name"))
        text_add(out, ", after %s", member_text(session, "node_name"));
    text_add(out, ".\n");
}

/* As "1-3 7": a dump need not have every step. */
static bool describe_saved_steps(struct call *call)
{
    json_t *reply = call_get(call, "steps", "%s", ""), *steps = json_object_get(reply, "steps");
    text_add(&call->out, "  Steps:   ");
    size_t ranges = 0;
    for (size_t first = 0, last; first < json_array_size(steps) && ranges < RANGES_SHOWN;
         first = last + 1, ranges++) {
        long long start = member_as_int(json_array_get(steps, first));
        for (last = first;
             member_as_int(json_array_get(steps, last + 1)) == start + (long long)(last + 1 - first);)
            last++;
        text_add(&call->out, " %lld", start);
        if (last > first)
            text_add(&call->out, "-%lld", member_as_int(json_array_get(steps, last)));
        if (ranges + 1 == RANGES_SHOWN && last + 1 < json_array_size(steps))
            text_add(&call->out, " ...");
    }
    text_add(&call->out, "%s\n", ranges ? "" : " none on this rank");
    return reply != NULL;
}

static bool run_info(struct call *call)
{
    const json_t *session = call->remote->session;
    const struct endpoint *endpoint = &call->remote->api->endpoint;
    struct buffer *out = &call->out;
    describe_session(call, session);
    if (status_knows_backend(session))
        text_add(out, "  Backend:  %s\n", member_text(session, "backend"));
    if (remote_rank_count(call->remote) > 1)
        text_add(out, "  Rank:     %lld, of %zu\n", call->console->rank, remote_rank_count(call->remote));
    if (status_is_dump(session) && remote_is(call->remote, "waiting") && !describe_saved_steps(call))
        return false;
    text_add(out, "  Graphs:  ");
    MEMBER_FOREACH (name, console_rank(call->console), "graph_names")
        text_add(out, " %s%s", member_as_text(name),
                 span_is(span_of(call->graph), member_as_text(name)) ? " (chosen)" : "");
    text_add(out, "\n");
    long long hits = member_int(session, "hit_count"), findings = member_int(session, "finding_count");
    text_add(out, "  Found:    %lld hit%s, %lld finding%s\n", hits, text_plural(hits), findings,
             text_plural(findings));
    text_add(out, "  Page:     http://%s%s/#/debug/%s\n", endpoint->authority, endpoint->prefix,
             remote_id(call->remote));
    MEMBER_FOREACH (watchpoint, session, "watchpoints")
        describe_watchpoint(out, watchpoint);
    return call_answer(call, call->remote->session);
}

const struct command RUN_INFO = {
    "run_info", "ri", "", "show the job's state, step, graphs and watchpoints", run_info, NEEDS_SESSION,
};

static bool choose_rank(struct call *call)
{
    struct console *console = call->console;
    long long before = console->rank;
    if (call->operands.count && !call_operand_int(call, 0, "a rank", &console->rank))
        return false;
    if (!console_turn_to_rank(console, console->rank)) {
        console_turn_to_rank(console, before);
        return error_set(&call->err, &BAD_VALUE, "there is no such rank; `rank` lists them");
    }
    MEMBER_FOREACH (rank, call->remote->session, "ranks") {
        bool is_chosen = member_int(rank, "rank") == console->rank;
        if (is_chosen || !call->operands.count)
            text_add(&call->out, "%c Rank %lld: step %lld, %lld hit%s\n", is_chosen ? '*' : ' ',
                     member_int(rank, "rank"), member_int(rank, "step"), member_int(rank, "hit_count"),
                     text_plural(member_int(rank, "hit_count")));
    }
    size_t unlisted =
        remote_rank_count(call->remote) - json_array_size(json_object_get(call->remote->session, "ranks"));
    if (unlisted && !call->operands.count)
        text_add(&call->out, "  and %zu more; `stacks` groups them all\n", unlisted);
    call->result = json_pack("{sI,sO}", "rank", (json_int_t)console->rank, "ranks",
                             json_object_get(call->remote->session, "ranks"));
    return true;
}

const struct command RANK = {
    "rank",       NULL, "[N]", "look at another rank; alone, list them", choose_rank, NEEDS_SESSION,
    OPERAND_NONE, 0,    1,
};

struct stacks_flags {
    bool shows_all;
};

static const struct option_row stacks_rows[] = {
    { "--all", "-a", OPTION_FLAG, offsetof(struct stacks_flags, shows_all), NULL, NULL,
      "show the libraries' lines too" },
};

static bool show_stacks(struct call *call)
{
    json_t *reply = call_keep(call, stacks_fetch(call->remote, &call->err));
    stacks_describe(&call->out, reply, ((const struct stacks_flags *)call->flags)->shows_all);
    return call_answer(call, reply);
}

const struct command STACKS = {
    "stacks",
    NULL,
    "",
    "show where each rank is, while the job runs or is stuck",
    show_stacks,
    NEEDS_SESSION,
    .flags = FLAG_TABLE(stacks_rows, struct stacks_flags),
    .details = "Ranks that are at the same place are shown once. The job is not paused for it.",
};

static bool set_graph(struct call *call, const char *name, const json_t *names)
{
    struct nearest nearest = { span_of(name) };
    bool exists = false;
    ITEMS_FOREACH (known, names) {
        exists |= strcmp(name, member_as_text(known)) == 0;
        nearest_offer(&nearest, span_of(member_as_text(known)));
    }
    if (!exists && strcmp(name, "all") != 0)
        return nearest_error(&nearest, "graph", &BAD_VALUE, &call->err);
    free(call->console->graph);
    call->console->graph = exists ? xstrdup(name) : NULL;
    return true;
}

static bool choose_graph(struct call *call)
{
    json_t *names = json_object_get(console_rank(call->console), "graph_names");
    if (call->operands.count && !set_graph(call, call_operand(call, 0), names))
        return false;
    const char *chosen = call->console->graph;
    ITEMS_FOREACH (name, names)
        text_add(&call->out, "%c %s\n", !chosen || strcmp(chosen, member_as_text(name)) == 0 ? '*' : ' ',
                 member_as_text(name));
    call->result = json_pack("{ss?,sO?}", "graph", chosen, "graph_names", names);
    return true;
}

const struct command GRAPH = {
    "graph",
    NULL,
    "[NAME | all]",
    "look for names in one graph alone, or in all; alone, list them",
    choose_graph,
    NEEDS_SESSION,
    OPERAND_GRAPH,
    0,
    1,
};

static bool choose_session(struct call *call)
{
    if (call->operands.count && call->console->ends_with_job)
        return error_set(&call->err, &BAD_VALUE,
                         "this prompt belongs to its job; `stepscope debug` reaches others");
    if (call->operands.count)
        return console_choose_named(call->console, call_operand(call, 0), &call->err) &&
               status_tell(call, NULL);
    MEMBER_FOREACH (session, call->remote->sessions, "sessions") {
        if (!member_exists(session, "name") && !remote_is_active(session))
            continue;
        text_add(&call->out, "%c %3s  ", session == call->remote->session ? '*' : ' ',
                 member_text(session, "id"));
        describe_session(call, session);
    }
    if (!call->out.len)
        text_add(&call->out, "No job is connected to the server yet.\n");
    return call_answer(call, call->remote->sessions);
}

const struct command SESSION = {
    "session",
    NULL,
    "[NAME | ID]",
    "turn to another of the server's jobs or dumps; alone, list them",
    choose_session,
    NEEDS_SERVER,
    OPERAND_SESSION,
    0,
    1,
};
