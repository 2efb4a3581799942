/* Watchpoints and their hits. */
#include "clients/terminal/debug/commands.h"
#include "clients/terminal/debug/describe.h"
#include "clients/terminal/debug/filter.h"
#include "clients/terminal/debug/status.h"

/* clang-format off */
static const struct option_row watch_rows[] = {
    { "--node_name_filter", "-n", OPTION_TEXT, offsetof(struct selection, name_regex), "REGEX", NULL,
      "only these nodes" },
    { "--op_type_filter", "-t", OPTION_TEXT, offsetof(struct selection, type_regex), "REGEX", NULL,
      "only these types of operator" },
    { "--tensor_dtype_filter", NULL, OPTION_TEXT, offsetof(struct selection, dtype_regex), "REGEX", NULL,
      "only these types of element" },
    { "--filter_exclude_node_names", "-fenn", OPTION_TEXT, offsetof(struct selection, exclude_regex), "REGEX", NULL,
      "not these nodes" },
};
/* clang-format on */

static void warn_of_unmatched(struct buffer *out, const json_t *coverage)
{
    if (!member_int(coverage, "leaves"))
        text_styled(out, STYLE_NOTABLE, "    It matches no node, so it watches nothing.\n");
    MEMBER_FOREACH (node, coverage, "missing")
        text_styled(out, STYLE_NOTABLE, "    The graph has nothing that stands for %s.\n",
                    member_text(node, "name"));
}

static bool list_watchpoints(struct call *call)
{
    json_t *watchpoints = json_object_get(call->remote->session, "watchpoints");
    json_t *coverages = call_get(call, "watchpoints", "%s", "");
    if (!coverages)
        return false;
    const json_t *first_rank = json_array_get(json_object_get(call->remote->session, "ranks"), 0);
    ITEMS_FOREACH (watchpoint, watchpoints) {
        describe_watchpoint(&call->out, watchpoint);
        MEMBER_FOREACH (coverage, coverages, "watchpoints")
            if (member_int(coverage, "id") == member_int(watchpoint, "id") &&
                json_array_size(json_object_get(first_rank, "graph_names")))
                warn_of_unmatched(&call->out, coverage);
    }
    if (!json_array_size(watchpoints))
        text_add(&call->out, "No watchpoints. `help watch` lists the filters.\n");
    return call_answer(call, call_keep(call, json_pack("{sO?}", "watchpoints", watchpoints)));
}

static bool watch(struct call *call)
{
    if (!call->operands.count)
        return list_watchpoints(call);
    struct selection selection = *(const struct selection *)call->flags;
    selection.nodes = call->operands.items + 1;
    selection.node_count = call->operands.count - 1;
    long long id;
    if (!call_require_stop(call) || !filter_watch(call, call_operand(call, 0), &selection, &id) ||
        !remote_refresh(call->remote, &call->err))
        return false;
    MEMBER_FOREACH (watchpoint, call->remote->session, "watchpoints")
        if (member_int(watchpoint, "id") == id) {
            describe_watchpoint(&call->out, watchpoint);
            call_answer(call, watchpoint);
        }
    return true;
}

const struct command WATCH = {
    "watch",
    "w",
    "[FILTER [NODE...]]",
    "stop whenever a tensor passes a filter; alone, list the watchpoints",
    watch,
    NEEDS_SESSION,
    OPERAND_FILTER,
    0,
    ANY_NUMBER,
    FLAG_TABLE(watch_rows, struct selection),
    "A NODE may be a scope. `recheck` tries the watchpoints on the current step.",
};

static bool unwatch(struct call *call)
{
    if (strcmp(call_operand(call, 0), "all") == 0)
        return filter_unwatch(call->remote, 0, &call->err);
    for (size_t i = 0; i < call->operands.count; i++) {
        long long id;
        bool exists = false;
        if (!call_operand_int(call, i, "a watchpoint", &id))
            return false;
        MEMBER_FOREACH (watchpoint, call->remote->session, "watchpoints")
            exists |= member_int(watchpoint, "id") == id;
        if (!exists)
            return error_set(&call->err, &BAD_VALUE, "there is no watchpoint %lld; `watch` lists them", id);
        if (!filter_unwatch(call->remote, id, &call->err))
            return false;
    }
    return true;
}

const struct command UNWATCH = {
    "unwatch", NULL, "ID... | all", "delete watchpoints", unwatch, NEEDS_SESSION, OPERAND_NONE, 1, ANY_NUMBER,
};

struct hits_flags {
    bool all;
};

static const struct option_row hits_rows[] = {
    { "--all", "-a", OPTION_FLAG, offsetof(struct hits_flags, all), NULL, NULL, "list all, however many" },
};

static bool list_hits_of_rank(struct call *call, long long rank, long long watchpoint)
{
    const struct hits_flags *flags = call->flags;
    json_t *reply = call_get_hits(call, rank, watchpoint, call_row_limit(call, flags->all));
    long long total = member_int(reply, "total");
    if (!total)
        return reply != NULL;
    text_styled(&call->out, STYLE_STRONG, "%lld hit%s", total, text_plural(total));
    if (remote_rank_count(call->remote) > 1)
        text_add(&call->out, " on rank %lld", rank);
    text_add(&call->out, "%s:\n", member_is_true(reply, "outdated") ? ", as of the last check" : "");
    json_t *hits = json_object_get(reply, "hits");
    ITEMS_FOREACH (hit, hits)
        describe_hit(&call->out, hit, true);
    call_note_cut(call, (long long)json_array_size(hits), total);
    return json_array_extend(json_object_get(call->result, "hits"), hits) == 0;
}

static bool list_hits(struct call *call)
{
    long long watchpoint = 0;
    if (call->operands.count && !call_operand_int(call, 0, "a watchpoint", &watchpoint))
        return false;
    call->result = json_pack("{s[]}", "hits");
    MEMBER_FOREACH (rank, call->remote->session, "ranks")
        if (member_int(rank, "hit_count") && !list_hits_of_rank(call, member_int(rank, "rank"), watchpoint))
            return false;
    if (call->out.len)
        console_note_status(call->console, EXIT_FOUND);
    else
        text_add(&call->out, "No hits.\n");
    return true;
}

const struct command HITS = {
    "hits",
    NULL,
    "[ID]",
    "list the watchpoints' hits, with the value beside the threshold",
    list_hits,
    NEEDS_SESSION,
    OPERAND_NONE,
    0,
    1,
    FLAG_TABLE(hits_rows, struct hits_flags),
};

static bool recheck(struct call *call)
{
    if (!json_array_size(json_object_get(call->remote->session, "watchpoints")))
        return error_set(&call->err, &BAD_VALUE, "there are no watchpoints to check; `watch` sets one");
    /* If nothing has changed since the last check, its hits stand. */
    if ((member_is_true(call->remote->session, "enable_recheck") && !status_recheck(call)) ||
        !status_tell(call, NULL))
        return false;
    if (!member_int(call->result, "hit_count"))
        text_add(&call->out, "No hits.\n");
    return true;
}

const struct command RECHECK = { "recheck", NULL,      "", "check the watchpoints against the current step",
                                 recheck,   NEEDS_STOP };
