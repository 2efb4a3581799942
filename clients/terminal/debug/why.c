#include "clients/terminal/debug/why.h"

#include "clients/terminal/debug/commands.h"
#include "clients/terminal/debug/describe.h"
#include "clients/terminal/debug/filter.h"
#include "clients/terminal/debug/status.h"
#include "clients/terminal/dumps/analysis.h"
#include "clients/terminal/findings.h"

enum { WAY_ENDS_SHOWN = 4, INPUTS_SHOWN = 12 };

enum way_shown { WAY_HIDDEN, WAY_ENDS, WAY_WHOLE };

static long long count_in(const json_t *node, const char *key)
{
    long long count = 0;
    MEMBER_FOREACH (slot, node, "slots")
        count += member_int(json_object_get(slot, "statistics"), key);
    return count;
}

static bool is_all_zero(const json_t *node)
{
    return count_in(node, "count") && count_in(node, "zero") == count_in(node, "count");
}

static bool has_statistics(const json_t *node)
{
    return member_exists(json_array_get(json_object_get(node, "slots"), 0), "statistics");
}

static void describe_way(struct buffer *out, const json_t *path, enum way_shown shown)
{
    size_t length = json_array_size(path);
    if (shown == WAY_HIDDEN || length < 2)
        return;
    ITEMS_FOREACH (node, path) {
        bool is_in_middle = shown == WAY_ENDS && length > 2 * WAY_ENDS_SHOWN + 1 &&
                            node_at >= WAY_ENDS_SHOWN && node_at < length - WAY_ENDS_SHOWN;
        if (is_in_middle && node_at == WAY_ENDS_SHOWN)
            text_styled(out, STYLE_FAINT, "     ... %zu more; -a shows all\n", length - 2 * WAY_ENDS_SHOWN);
        if (is_in_middle)
            continue;
        text_add(out, "%s", node_at ? "from " : "     ");
        describe_node_slots(out, 0, node);
    }
}

static void describe_with_inputs(struct buffer *out, const json_t *node, bool with_source)
{
    if (with_source)
        describe_frame(out, 2, json_object_get(node, "source"));
    text_add(out, "  Output:\n");
    describe_node_slots(out, 4, node);
    size_t count = 0;
    MEMBER_FOREACH (input, node, "inputs") {
        if (member_is_true(input, "control") || !json_array_size(json_object_get(input, "slots")))
            continue;
        if (!count)
            text_add(out, "  Inputs:\n");
        if (count++ < INPUTS_SHOWN)
            describe_node_slots(out, 4, input);
    }
    if (count > INPUTS_SHOWN)
        text_styled(out, STYLE_FAINT, "    ... and more; `ni -d` lists them\n");
}

static void describe_verdict(struct call *call, const char *end, const json_t *node)
{
    static const struct {
        const char *end, *words;
    } verdicts[] = {
        { "origin", "first appears in" },
        { "parameter", "was already in the parameter" },
        { "constant", "comes from the constant" },
        { "unknown", "can be followed, for want of values, only as far as" },
        { "limit", "comes from even further back than" },
        { "zero", "begins in" },
    };
    const char *what = strcmp(end, "zero") == 0 ? "The run of zeros" : count_in(node, "nan") ? "NaN" : "Inf";
    for (size_t i = 0; i < COUNT_OF(verdicts); i++)
        if (strcmp(end, verdicts[i].end) == 0)
            text_styled(&call->out, STYLE_BAD, "%s %s %s", what, verdicts[i].words,
                        member_text(node, "name"));
    text_add(&call->out, ", at step %lld", member_int(call->remote->session, "step"));
    if (remote_rank_count(call->remote) > 1)
        text_add(&call->out, " on rank %lld", call->console->rank);
    text_add(&call->out, ".\n");
}

static json_t *fetch_node(struct call *call, const char *name)
{
    return call_get(call, "node", "&node=%s&statistics=true", name);
}

/* The trace, which lasts as long as the call. */
static json_t *explain_node(struct call *call, const char *name, enum way_shown shown)
{
    json_t *trace = call_get(call, "trace", "&node=%s&zeros=true", name),
           *path = json_object_get(trace, "path");
    if (!trace)
        return NULL;
    call->graph = arena_copy(&call->arena, span_of(member_text(json_array_get(path, 0), "graph_name"))).ptr;
    const json_t *last = json_array_get(path, json_array_size(path) - 1);
    describe_way(&call->out, path, shown);
    if (!has_statistics(last)) {
        text_styled(&call->out, STYLE_STRONG, "%s has no value at this step.\n", member_text(last, "name"));
    } else if (member_is(trace, "end", "finite")) {
        text_styled(&call->out, STYLE_STRONG, "%s%s holds no NaN or Inf.\n", member_text(last, "name"),
                    member_int(last, "hits") ? " was hit, and" : "");
    } else {
        describe_verdict(call, member_text(trace, "end"), last);
        console_note_status(call->console, EXIT_FOUND);
    }
    describe_with_inputs(&call->out, last, true);
    json_object_set_new(trace, "rank", json_integer(call->console->rank));
    return trace;
}

static json_t *explain_first_hit(struct call *call, enum way_shown shown)
{
    json_t *hit = call_keep(call, remote_first_hit(call->remote, &call->err));
    if (!hit)
        return NULL;
    status_turn_to_rank(call, member_int(hit, "rank"));
    call->graph = member_text(hit, "graph_name");
    return explain_node(call, member_text(hit, "node_name"), shown);
}

bool why_summarise_hits(struct call *call)
{
    json_t *trace = explain_first_hit(call, WAY_HIDDEN), *path = json_object_get(trace, "path");
    const json_t *origin = json_array_get(path, json_array_size(path) - 1);
    if (call->is_for_screen && count_in(origin, "neg_inf") && !count_in(origin, "nan") &&
        !count_in(origin, "pos_inf"))
        text_styled(&call->out, STYLE_FAINT,
                    "If that is a mask, -fenn REGEX leaves out the nodes that it reaches.\n");
    return json_object_set(call->result, "trace", trace) == 0;
}

static unsigned shown_of_findings(const struct call *call)
{
    return FINDING_SHOW_STEP | (remote_rank_count(call->remote) > 1 ? FINDING_SHOW_RANK : 0);
}

static void suggest_going_to(struct buffer *out, const json_t *finding)
{
    text_styled(out, STYLE_FAINT, "Try `goto %lld; why`.\n", member_int(finding, "step"));
}

/* The Python client names the gradient of fc.weight fc.weight.grad. NULL if there is none. */
static json_t *fetch_gradient(struct call *call, const json_t *node)
{
    struct span scope, key;
    if (!member_is(node, "kind", "parameter"))
        return NULL;
    span_split_last(span_of(member_text(node, "name")), '/', &scope, &key);
    return fetch_node(call, arena_format(&call->arena, "%.*s.grad", SPAN_ARGS(key)).ptr);
}

/* The job has traced it already, and knows more than the graph does. */
static bool explain_finding(struct call *call, json_t *finding, enum way_shown shown)
{
    long long step = member_int(call->remote->session, "step");
    status_turn_to_rank(call, member_int(finding, "rank"));
    finding_describe(&call->out, finding, shown_of_findings(call));
    console_note_status(call->console, EXIT_FOUND);
    call->result = json_pack("{sO}", "finding", finding);
    if (status_is_dump(call->remote->session) && member_int(finding, "step") > step) {
        suggest_going_to(&call->out, finding);
        return true;
    }
    if (!member_exists(finding, "node_name") || !remote_is(call->remote, "waiting"))
        return true;
    call->graph = member_text(finding, "graph_name");
    json_t *node = fetch_node(call, member_text(finding, "node_name"));
    if (!node)
        return false;
    if (member_int(finding, "step") < step)
        text_add(&call->out, "Now, at step %lld:\n", step);
    json_object_set(call->result, "node", node);
    json_t *gradient = fetch_gradient(call, node);
    if (member_is(finding, "kind", "zero_gradient") && is_all_zero(gradient))
        return json_object_set(call->result, "trace",
                               explain_node(call, member_text(gradient, "name"), shown)) == 0;
    if (!member_is(node, "kind", "parameter"))
        describe_with_inputs(&call->out, node, false);
    else
        describe_node_slots(&call->out, 2, node);
    if (gradient)
        describe_node_slots(&call->out, 2, gradient);
    return true;
}

/* Findings come earliest cause first, so this is the cause of the latest trouble up to that step. */
static json_t *first_of_latest(const json_t *findings, long long step)
{
    json_t *chosen = NULL;
    ITEMS_FOREACH (finding, findings)
        if (member_int(finding, "step") <= step &&
            (!chosen || member_int(finding, "step") > member_int(chosen, "step")))
            chosen = finding;
    return chosen;
}

static bool search_this_step(struct call *call, enum way_shown shown)
{
    long long id;
    if (!call_require_stop(call))
        return false;
    if (!member_int(call->remote->session, "step"))
        return error_set(&call->err, &BAD_VALUE, "no step has run yet; try `run -f has_inf_or_nan`");
    if (!filter_watch(call, "has_inf_or_nan", &(struct selection){ 0 }, &id))
        return false;
    bool succeeded = status_recheck(call);
    if (succeeded && status_has_current_hits(call))
        succeeded = call_answer(call, explain_first_hit(call, shown));
    else if (succeeded)
        text_add(&call->out, "Nothing was found, and no tensor holds a NaN or an Inf at this step.\n");
    filter_discard(call, id);
    return succeeded;
}

struct why_flags {
    bool all;
};

static const struct option_row why_rows[] = {
    { "--all", "-a", OPTION_FLAG, offsetof(struct why_flags, all), NULL, NULL, "show every node on the way" },
};

static bool why(struct call *call)
{
    const json_t *session = call->remote->session;
    enum way_shown shown = ((const struct why_flags *)call->flags)->all ? WAY_WHOLE : WAY_ENDS;
    if (call->operands.count)
        return call_answer(call, explain_node(call, call_operand(call, 0), shown));
    json_t *findings = call_keep(call, remote_findings(call->remote, &call->err));
    if (!findings)
        return false;
    long long step = member_int(session, "step"); /* a job that raised may not have counted its last */
    json_t *finding = first_of_latest(findings, status_is_dump(session) ? step : INT64_MAX);
    if (!finding && !step)
        finding = json_array_get(findings, 0);
    bool is_of_this_step = finding && member_int(finding, "step") >= step;
    if (!is_of_this_step && status_has_current_hits(call))
        return call_answer(call, explain_first_hit(call, shown));
    return finding ? explain_finding(call, finding, shown) : search_this_step(call, shown);
}

const struct command WHY = {
    "why",
    NULL,
    "[NODE]",
    "walk from a bad tensor back to its origin, and show its source line and inputs",
    why,
    NEEDS_SESSION,
    OPERAND_NODE,
    0,
    1,
    FLAG_TABLE(why_rows, struct why_flags),
    "It follows NaN, Inf, and tensors that are all zeros. Alone, it explains the latest finding or the "
    "first\n"
    "hit, and with neither it looks through this step for NaN and Inf.",
};

void why_suggest(struct buffer *out, const json_t *finding)
{
    const char *name = member_text(finding, "node_name");
    bool is_nonfinite = member_is(finding, "kind", "nan") || member_is(finding, "kind", "inf");
    if (*name && member_is(finding, "kind", "exception"))
        text_styled(out, STYLE_FAINT,
                    "Try `why`, `ni -a -d -t %s` or `li -r %s`. `continue` lets it raise.\n", name, name);
    else if (member_is(finding, "kind", "exception"))
        text_styled(out, STYLE_FAINT,
                    "Try `lt` for the tensors so far, or `pf` for the inputs. `continue` lets it raise.\n");
    else if (*name && is_nonfinite)
        text_styled(out, STYLE_FAINT, "Try `why`, `pt %s`, `continue`, `kill` or `help`.\n", name);
    else
        text_styled(out, STYLE_FAINT, "Try %s, `continue`, `kill` or `help`.\n",
                    !finding                                         ? "`lt`, `run -f has_inf_or_nan`"
                    : member_is(finding, "kind", "unchanged_weight") ? "`diff`"
                                                                     : "`why`");
}

static bool list_findings(struct call *call)
{
    bool is_dump = status_is_dump(call->remote->session);
    const char *check =
        arena_format(&call->arena, "/api/v1/sessions/%s/check?" ANALYSIS_PACE, remote_id(call->remote)).ptr;
    json_t *reply = is_dump ? call_keep(call, analysis_await(call->remote->api, check, &call->err))
                            : call_get(call, "findings", "%s", "");
    if (!call_answer(call, reply))
        return false;
    const json_t *findings = json_object_get(reply, "findings"), *first = json_array_get(findings, 0);
    findings_describe(&call->out, findings, shown_of_findings(call));
    if (first && !member_is(first, "level", "note"))
        console_note_status(call->console, EXIT_FOUND);
    if (!first)
        text_add(&call->out, "No findings.\n");
    if (is_dump)
        analysis_describe_progress(&call->out, reply, "Read");
    if (is_dump && first && call->is_for_screen)
        suggest_going_to(&call->out, first);
    return true;
}

const struct command FINDINGS = {
    "findings",
    NULL,
    "",
    "list the faults that have been found, earliest cause first",
    list_findings,
    NEEDS_SESSION,
    .details = "A dump is first read from end to end, as by `stepscope check`.",
};
