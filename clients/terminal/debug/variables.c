/* `variables`: the user's frames at the stop. */
#include "clients/terminal/debug/commands.h"
#include "clients/terminal/findings.h"

enum { WIDEST_NAME = 24 };

static bool is_wanted(const struct call *call, const json_t *variable)
{
    VECTOR_FOREACH (part, &call->operands)
        if (strstr(member_text(variable, "name"), *part))
            return true;
    return !call->operands.count;
}

static void describe_frame(struct call *call, const json_t *frame)
{
    struct buffer *out = &call->out;
    size_t width = 0;
    MEMBER_FOREACH (variable, frame, "variables")
        if (is_wanted(call, variable))
            width = MAX(width, MIN(strlen(member_text(variable, "name")), WIDEST_NAME));
    if (!width && call->operands.count)
        return;
    finding_describe_source(out, member_text(frame, "file"), member_int(frame, "line"));
    text_styled(out, STYLE_FAINT, " in %s%s", member_text(frame, "function"),
                member_is_true(frame, "replayed") ? ", replayed" : "");
    text_add(out, "%s%s\n", *member_text(frame, "code") ? ": " : "", member_text(frame, "code"));
    if (member_int(frame, "left_out"))
        text_styled(out, STYLE_FAINT, "  ... %lld earlier ones are left out\n",
                    member_int(frame, "left_out"));
    MEMBER_FOREACH (variable, frame, "variables") {
        if (!is_wanted(call, variable))
            continue;
        text_styled(out, STYLE_NAME, "  %-*s", (int)width, member_text(variable, "name"));
        text_add(out, "  %s\n", member_text(variable, "value"));
    }
}

static bool show_variables(struct call *call)
{
    json_t *reply = call_get(call, "variables", "%s", ""), *frames = json_object_get(reply, "frames");
    for (size_t at = json_array_size(frames); at-- > 0;)
        describe_frame(call, json_array_get(frames, at));
    if (reply && !call->out.len)
        text_add(&call->out, "%s\n",
                 call->operands.count ? "No variable has such a name."
                                      : "None of your own code is running here.");
    return call_answer(call, reply);
}

const struct command VARIABLES = {
    "variables",
    "v",
    "[PART_OF_NAME...]",
    "show your own Python frames, with a summary of each variable",
    show_variables,
    NEEDS_STOP,
    OPERAND_NONE,
    0,
    ANY_NUMBER,
    .details =
        "The innermost frame comes last. Those of the forward pass are from a replay, at the operator at "
        "fault.\nSecrets are masked.",
};
