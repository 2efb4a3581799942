/* list_tensors. */
#include "clients/terminal/debug/commands.h"
#include "clients/terminal/debug/describe.h"
#include "clients/terminal/debug/filter.h"
#include "clients/terminal/debug/status.h"

enum sort_key { BY_ORDER, BY_SIZE, BY_TYPE, BY_NAME };

struct listing_flags {
    const char *filter;
    struct selection selection;
    int sort_by;
    bool reverse, all;
};

#define FLAG(name) offsetof(struct listing_flags, name)

/* clang-format off */
static const struct option_row listing_rows[] = {
    { "--tensor_filter", "-f", OPTION_TEXT, FLAG(filter), "FILTER", NULL,
      "only those that pass the filter now; `help watch` lists the filters" },
    { "--filter_exclude_node_names", "-fenn", OPTION_TEXT, FLAG(selection.exclude_regex), "REGEX", NULL,
      "not these nodes" },
    { "--node_name_filter", "-n", OPTION_TEXT, FLAG(selection.name_regex), "REGEX", NULL,
      "only these nodes" },
    { "--op_type_filter", "-t", OPTION_TEXT, FLAG(selection.type_regex), "REGEX", NULL,
      "only these types of operator" },
    { "--sort_by", "-s", OPTION_CHOICE, FLAG(sort_by), "timestamp|dump_size|op_type|tensor_name", NULL,
      "timestamp, the default, is the order of execution" },
    { "--reverse", "-r", OPTION_FLAG, FLAG(reverse), NULL, NULL, "the last first" },
    { "--all", "-a", OPTION_FLAG, FLAG(all), NULL, NULL, "list all, however many" },
};
/* clang-format on */

struct row {
    json_t *node, *slot;
    size_t slot_number, order;
    double bytes;
    struct span type; /* of the elements, and the shape */
};

typedef VECTOR(struct row) row_list;

static int compare_rows(const void *first, const void *second, void *context)
{
    const struct listing_flags *flags = context;
    const struct row *a = first, *b = second;
    const char *key = flags->sort_by == BY_TYPE ? "type" : "name";
    int order = 0;
    if (flags->sort_by == BY_SIZE)
        order = (a->bytes > b->bytes) - (a->bytes < b->bytes);
    else if (flags->sort_by != BY_ORDER)
        order = strverscmp(member_text(a->node, key), member_text(b->node, key));
    order = order ? order : (a->order > b->order) - (a->order < b->order);
    return flags->reverse ? -order : order;
}

static const char *tensor_id(struct call *call, const json_t *holder, const char *name_key, long long slot)
{
    return arena_format(&call->arena, "%s/%s:%lld", member_text(holder, "graph_name"),
                        member_text(holder, name_key), slot)
        .ptr;
}

/* With `passed`, a set of tensor_ids, only those. */
static row_list rows_of(struct call *call, const json_t *reply, const json_t *passed)
{
    row_list rows = { 0 };
    struct buffer type = { 0 };
    MEMBER_FOREACH (node, reply, "nodes") {
        MEMBER_FOREACH (slot, node, "slots") {
            if (passed && !json_object_get(passed, tensor_id(call, node, "name", (long long)slot_at)))
                continue;
            type.len = 0;
            describe_type(&type, slot);
            struct row row = { node,
                               slot,
                               slot_at,
                               rows.count,
                               describe_slot_bytes(slot),
                               arena_copy(&call->arena, buffer_span(&type)) };
            VECTOR_PUSH(&rows, row);
        }
    }
    buffer_free(&type);
    return rows;
}

static void print_rows(struct call *call, const struct row *rows, size_t count)
{
    int op_width = (int)strlen("Op type"), type_width = (int)strlen("Type");
    for (size_t i = 0; i < count; i++) {
        op_width = MAX(op_width, (int)strlen(member_text(rows[i].node, "type")));
        type_width = MAX(type_width, (int)rows[i].type.len);
    }
    text_styled(&call->out, STYLE_FAINT, "%10s  %-*s  %-*s  Tensor\n", "Size", op_width, "Op type",
                type_width, "Type");
    for (const struct row *row = rows; row < rows + count; row++) {
        char size[16];
        text_add(&call->out, "%10s  %-*s  %-*s  ", row->bytes < 0 ? "?" : text_of_bytes(size, row->bytes),
                 op_width, member_text(row->node, "type"), type_width, row->type.ptr);
        text_styled(&call->out, STYLE_NAME, "%s:%zu\n", member_text(row->node, "name"), row->slot_number);
    }
}

static void answer_with_rows(struct call *call, const row_list *rows)
{
    json_t *tensors = json_array();
    VECTOR_FOREACH (row, rows) {
        json_t *tensor =
            json_pack("{so,sO,sO}", "name",
                      json_sprintf("%s:%zu", member_text(row->node, "name"), row->slot_number), "graph_name",
                      json_object_get(row->node, "graph_name"), "type", json_object_get(row->node, "type"));
        json_object_update(tensor, row->slot);
        json_array_append_new(tensors, tensor);
    }
    call->result = json_pack("{so}", "tensors", tensors);
}

/* The tensors that hit a watchpoint, as a set of tensor_ids. One that could not be checked has not passed. */
static json_t *fetch_passed(struct call *call, long long watchpoint)
{
    json_t *reply = call_get_hits(call, call->console->rank, watchpoint, ALL_ROWS);
    json_t *passed = reply ? call_keep(call, json_object()) : NULL;
    MEMBER_FOREACH (hit, reply, "hits")
        if (!member_int(json_object_get(hit, "watchpoint"), "error_code"))
            json_object_set_new(passed, tensor_id(call, hit, "node_name", member_int(hit, "slot")),
                                json_true());
    return passed;
}

static void print_title(struct call *call, size_t count, long long nodes_left_out)
{
    const struct listing_flags *flags = call->flags;
    text_styled(&call->out, flags->filter && count ? STYLE_BAD : STYLE_STRONG, "%s%lld tensor%s%s%s",
                nodes_left_out ? "At least " : "", (long long)count + nodes_left_out,
                text_plural((long long)count + nodes_left_out), flags->filter ? " passed " : "",
                flags->filter ? flags->filter : "");
    if (remote_rank_count(call->remote) > 1)
        text_add(&call->out, " on rank %lld", call->console->rank);
    text_add(&call->out, "%s\n", count ? ":" : ".");
}

static bool list(struct call *call, long long watchpoint)
{
    const struct listing_flags *flags = call->flags;
    const struct selection *tests = &flags->selection;
    long long room = call_row_limit(call, flags->all);
    bool needs_all = flags->sort_by != BY_ORDER || flags->reverse || watchpoint;
    struct buffer target = call_target(call, "nodes");
    endpoint_format(&target,
                    "&distinct=true&limit=%lld&scope=%s&name_regex=%s&type_regex=%s&exclude_regex=%s",
                    needs_all ? ALL_ROWS : room, call_operand(call, 0), tests->name_regex, tests->type_regex,
                    tests->exclude_regex);
    if (watchpoint)
        endpoint_format(&target, "&watchpoint=%lld", watchpoint);
    json_t *reply = call_get_target(call, &target), *passed = NULL;
    if (!reply || (watchpoint && !(passed = fetch_passed(call, watchpoint))))
        return false;

    row_list rows = rows_of(call, reply, passed);
    long long left_out =
        member_int(reply, "total") - (long long)json_array_size(json_object_get(reply, "nodes"));
    size_t shown = MIN(rows.count, (size_t)room);
    print_title(call, rows.count, left_out);
    if (rows.count) {
        qsort_r(rows.items, rows.count, sizeof *rows.items, compare_rows, (void *)flags);
        print_rows(call, rows.items, shown);
    }
    call_note_cut(call, (long long)shown, (long long)rows.count + left_out);
    if (call->console->json)
        answer_with_rows(call, &rows);
    if (watchpoint && rows.count)
        console_note_status(call->console, EXIT_FOUND);
    VECTOR_FREE(&rows);
    return true;
}

static bool note_other_ranks(struct call *call, long long watchpoint)
{
    MEMBER_FOREACH (rank, call->remote->session, "ranks") {
        long long id = member_int(rank, "rank");
        if (id == call->console->rank || !member_int(rank, "hit_count"))
            continue;
        json_t *reply = call_get_hits(call, id, watchpoint, 1);
        if (!reply)
            return false;
        if (member_int(reply, "total")) {
            text_styled(&call->out, STYLE_NOTABLE, "Some pass on rank %lld; `rank %lld` turns to it.\n", id,
                        id);
            console_note_status(call->console, EXIT_FOUND);
        }
    }
    return true;
}

static bool list_tensors(struct call *call)
{
    const struct listing_flags *flags = call->flags;
    long long id;
    if (!flags->filter)
        return list(call, 0);
    if (!call_require_stop(call) || !filter_watch(call, flags->filter, &(struct selection){ 0 }, &id))
        return false;
    bool listed = status_recheck(call) && list(call, id) && note_other_ranks(call, id);
    filter_discard(call, id);
    return listed;
}

const struct command LIST_TENSORS = {
    "list_tensors",
    "lt",
    "[SCOPE]",
    "list the tensors, in the order of execution",
    list_tensors,
    NEEDS_SESSION,
    OPERAND_NODE,
    0,
    1,
    FLAG_TABLE(listing_rows, struct listing_flags),
    "A REGEX matches anywhere in the name. With -f the job checks this step again, and does not move.",
};
