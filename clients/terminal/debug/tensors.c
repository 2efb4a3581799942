/* The commands that show values. */
#include "clients/terminal/debug/commands.h"
#include "clients/terminal/debug/describe.h"
#include "clients/terminal/debug/printing.h"

#define PRINT_FLAGS(count)                            \
    {                                                 \
        PRINT_ROWS, count, sizeof(struct print_flags) \
    }

static bool print_tensor(struct call *call)
{
    const struct print_flags *flags = call->flags;
    struct operand operand;
    if (flags->number && strcmp(flags->number, "0") != 0)
        return error_set(&call->err, &BAD_VALUE,
                         "a tensor has one value in a step, its last, so -n can only be 0");
    return printing_read_operand(call, flags->previous ? "previous" : NULL, &operand) &&
           printing_show(call, &operand, flags);
}

const struct command PRINT_TENSOR = {
    "print_tensor",
    "pt",
    "TENSOR[SLICE]",
    "print a tensor, and say where its NaN and Inf values are",
    print_tensor,
    NEEDS_SESSION,
    OPERAND_NODE,
    1,
    2,
    PRINT_FLAGS(PRINT_ROW_COUNT),
    "TENSOR is NODE or NODE:SLOT, and a unique tail of the name is enough. SLICE is NumPy's: [0, -1, 2:8, "
    "..., ::2].",
};

json_t *tensors_fetch_feeds(struct call *call)
{
    long long limit = call_row_limit(call, false);
    json_t *feeds = call_get(call, "nodes", "&type_regex=%s&limit=%lld", "^(Input|GetNext)$", limit);
    if (!feeds || member_int(feeds, "total"))
        return feeds;
    /* Without a data queue, MindSpore feeds a step through parameters. */
    return call_get(call, "nodes", "&category=parameter&distinct=true&name_regex=%s&limit=%lld",
                    "(^|/)inputs?\\d*$", limit);
}

static bool print_feed(struct call *call)
{
    if (call->operands.count)
        return print_tensor(call);
    json_t *feeds = tensors_fetch_feeds(call);
    MEMBER_FOREACH (node, feeds, "nodes")
        describe_node_slots(&call->out, 0, node);
    if (feeds && !call->out.len)
        text_add(&call->out,
                 "The graph marks nothing as an input; `lt -t Parameter` lists what it does not compute.\n");
    return call_answer(call, feeds);
}

const struct command PRINT_FEED = {
    "print_feed",
    "pf",
    "[TENSOR[SLICE]]",
    "print one of the step's inputs; alone, list them",
    print_feed,
    NEEDS_SESSION,
    OPERAND_FEED,
    0,
    2,
    PRINT_FLAGS(PRINT_ROW_COUNT),
};

static bool evaluate(struct call *call)
{
    struct print_flags flags = *(const struct print_flags *)call->flags;
    struct span text = span_of(call_operand(call, 0));
    for (size_t i = 1; i < call->operands.count; i++)
        text = arena_format(&call->arena, "%s %s", text.ptr, call_operand(call, i));
    flags.summary = true;
    return text.len ? printing_show(call, &(struct operand){ .expression = text.ptr }, &flags)
                    : error_set(&call->err, &WRONG_USAGE, "the expression is empty");
}

const struct command EVAL = {
    "eval",
    "ev",
    "EXPRESSION",
    "compute with tensors, as in NumPy",
    evaluate,
    NEEDS_SESSION,
    OPERAND_EXPRESSION,
    1,
    ANY_NUMBER,
    PRINT_FLAGS(SHARED_PRINT_ROW_COUNT),
    "Tensors go in backticks:  eval abs(`fc.weight` - prev(`fc.weight`))[:, :4].max(axis=0) > 1e-3\n"
    "Operators:  + - * / // % **  < <= > >= == !=  & | ~  x[SLICE]  x.T\n"
    "Functions:  abs isnan isinf isfinite sqrt exp log sign, with or without np.\n"
    "Reductions: min max mean std sum argmin argmax any all, as f(x, axis) or x.f(axis)",
};

static void describe_movement(struct buffer *out, const json_t *row)
{
    long long changed = member_int(row, "changed"), count = member_int(row, "count");
    if (member_exists(row, "count"))
        text_styled(out, changed ? STYLE_PLAIN : STYLE_NOTABLE, "%7.1f%% %11.4g %11.4g  ",
                    100.0 * (double)changed / (double)MAX(count, 1), member_number(row, "largest"),
                    member_number(row, "relative"));
    else
        text_styled(out, STYLE_FAINT, "%32s  ", "no two values to compare");
    text_styled(out, STYLE_NAME, "%s\n", member_text(row, "name"));
}

/* A weight that has no previous value gets a row with its name alone. */
static json_t *measure_movement(struct call *call, const char *name)
{
    struct arena *arena = &call->arena;
    const char *change = arena_format(arena, "abs(1.0 * `%s` - prev(`%s`))", name, name).ptr;
    const char *ratio = arena_format(arena, "%s.sum() / abs(1.0 * prev(`%s`)).sum()", change, name).ptr;
    json_t *summary = call_get(call, "tensor", "&expr=%s&bins=1&first=0", change);
    json_t *relative = summary ? call_get(call, "tensor/values", "&expr=%s", ratio) : NULL;
    if (!relative)
        return call->remote->api->status == 404 ? json_pack("{ss}", "name", name) : NULL;
    const json_t *statistics = json_object_get(summary, "statistics");
    return json_pack(
        "{ss,sO,sI,sO,sO}", "name", name, "count", json_object_get(statistics, "count"), "changed",
        (json_int_t)(member_int(statistics, "count") - member_int(statistics, "zero")), "largest",
        json_object_get(statistics, "max"), "relative", json_object_get(relative, "values"));
}

static bool compare_weights(struct call *call)
{
    const struct print_flags *flags = call->flags;
    json_t *reply = call_get(call, "nodes", "&category=parameter&distinct=true&brief=true&limit=%lld",
                             call_row_limit(call, flags->all));
    if (!reply)
        return false;
    call->result = json_pack("{s[]}", "parameters");
    text_styled(&call->out, STYLE_FAINT, "%8s %11s %11s  Parameter\n", "Changed", "Largest", "Relative");
    MEMBER_FOREACH (node, reply, "nodes") {
        json_t *row = measure_movement(call, member_text(node, "name"));
        if (!row)
            return false;
        describe_movement(&call->out, row);
        json_array_append_new(json_object_get(call->result, "parameters"), row);
    }
    call_note_cut(call, (long long)json_array_size(json_object_get(reply, "nodes")),
                  member_int(reply, "total"));
    return true;
}

static bool diff(struct call *call)
{
    struct print_flags flags = *(const struct print_flags *)call->flags;
    struct operand operand;
    flags.summary = true;
    if (!call->operands.count)
        return compare_weights(call);
    return printing_read_operand(call, "difference", &operand) && printing_show(call, &operand, &flags);
}

const struct command DIFF = {
    "diff",
    NULL,
    "[TENSOR[SLICE]]",
    "print a tensor less its value a step ago; alone, how each parameter moved",
    diff,
    NEEDS_SESSION,
    OPERAND_NODE,
    0,
    2,
    PRINT_FLAGS(SHARED_PRINT_ROW_COUNT),
    "A live job keeps the previous values of parameters, and of what was printed then. A dump has them all.\n"
    "Relative is the mean size of the change over the mean size of the previous values.",
};

static bool print_element(struct call *call)
{
    const char *typed = call_operand(call, 0), *printed = call->console->last_printed;
    const char *index = *typed == '[' ? typed : arena_format(&call->arena, "[%s]", typed).ptr;
    if (!printed)
        return error_set(&call->err, &BAD_VALUE,
                         "@ looks into the last tensor that was printed, and none has been");
    json_t *reply =
        call_get(call, "tensor/values", "&expr=%s&slice=%s&text=%d", printed, index, !call->console->json);
    if (!reply)
        return false;
    if (json_array_size(json_object_get(reply, "shape")))
        return error_set(&call->err, &BAD_VALUE, "%s is more than one element; give an index for each axis",
                         index);
    text_add(&call->out, "%s = ", index);
    describe_exactly(&call->out, json_object_get(reply, "values"), member_text(reply, "dtype"));
    text_add(&call->out, "\n");
    return call_answer(call, reply);
}

const struct command PRINT_ELEMENT = {
    "@",
    NULL,
    "I,J",
    "print one element of the last tensor that was printed, in full",
    print_element,
    NEEDS_SESSION,
    OPERAND_NONE,
    1,
    1,
};
