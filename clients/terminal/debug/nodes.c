/* node_info, list_inputs and list_outputs. */
#include "clients/terminal/debug/commands.h"
#include "clients/terminal/debug/describe.h"
#include "clients/terminal/debug/status.h"

enum { MOST_EDGES = 10000 };

struct info_flags {
    bool attributes, dumps, traceback;
};

/* clang-format off */
static const struct option_row info_rows[] = {
    { "--attributes", "-a", OPTION_FLAG, offsetof(struct info_flags, attributes), NULL, NULL,
      "add its attributes" },
    { "--dumps", "-d", OPTION_FLAG, offsetof(struct info_flags, dumps), NULL, NULL,
      "add the statistics of its outputs and inputs" },
    { "--traceback", "-t", OPTION_FLAG, offsetof(struct info_flags, traceback), NULL, NULL,
      "add the Python stack that made it" },
};
/* clang-format on */

static void describe_edges(struct call *call, const json_t *node, const char *key, const char *count_key,
                           const char *noun)
{
    const json_t *edges = json_object_get(node, key);
    long long listed = (long long)json_array_size(edges), control = 0;
    ITEMS_FOREACH (edge, edges)
        control += member_is_true(edge, "control");
    text_styled(&call->out, STYLE_STRONG, "%lld %s%s + %lld control %s%s%s\n", listed - control, noun,
                text_plural(listed - control), control, noun, text_plural(control), listed ? ":" : "");
    for (int wants_control = 0; wants_control <= 1; wants_control++) {
        ITEMS_FOREACH (edge, edges) {
            if (member_is_true(edge, "control") != wants_control)
                continue;
            text_add(&call->out, "  %s", wants_control ? "(Ctrl) " : "");
            describe_node_slots(&call->out, 0, edge);
        }
    }
    if (listed < member_int(node, count_key))
        text_styled(&call->out, STYLE_FAINT, "  ... and %lld more\n", member_int(node, count_key) - listed);
}

static void describe_attributes(struct buffer *out, json_t *attributes)
{
    const char *name;
    json_t *value;
    text_styled(out, STYLE_STRONG, "%s\n", json_object_size(attributes) ? "Attributes:" : "No attributes.");
    json_object_foreach (attributes, name, value) {
        text_add(out, "  %s:", name);
        for (struct span rest = span_of(member_as_text(value)); rest.len;) {
            struct span field = span_trim(span_cut(&rest, '\n'));
            text_add(out, " %.*s", SPAN_ARGS(field));
        }
        text_add(out, "\n");
    }
}

static void describe_stack(struct buffer *out, const json_t *stack)
{
    text_styled(out, STYLE_STRONG, "%s\n",
                json_array_size(stack) ? "Made at, innermost first:" : "The graph has no stack for it.");
    ITEMS_FOREACH (frame, stack)
        describe_frame(out, 2, frame);
}

/* The graph has a copy of a parameter in each scope that uses it. */
static bool note_other_copies(struct call *call, const json_t *node)
{
    struct span scope, key;
    if (!member_is(node, "kind", "parameter"))
        return true;
    span_split_last(span_of(member_text(node, "name")), '/', &scope, &key);
    json_t *copies = call_get(call, "nodes", "&category=parameter&brief=true&name_regex=%s",
                              arena_format(&call->arena, "(^|/)\\Q%.*s\\E$", SPAN_ARGS(key)).ptr);
    MEMBER_FOREACH (copy, copies, "nodes")
        if (!member_is(copy, "name", member_text(node, "name")))
            text_styled(&call->out, STYLE_FAINT, "It has more recipients as %s\n", member_text(copy, "name"));
    return copies != NULL;
}

static bool node_info(struct call *call)
{
    const struct info_flags *flags = call->flags;
    json_t *node = call_get(call, "node", "&node=%s&statistics=%d&limit=%lld", call_operand(call, 0),
                            flags->dumps, MIN(call_row_limit(call, false), MOST_EDGES));
    if (!node)
        return false;
    describe_node_slots(&call->out, 0, node);
    text_add(&call->out, "  In %s of rank %lld", member_text(node, "graph_name"), call->console->rank);
    if (status_knows_backend(call->remote->session))
        text_add(&call->out, ", on %s", member_text(call->remote->session, "backend"));
    text_add(&call->out, "\n");
    if (!flags->traceback)
        describe_frame(&call->out, 2, json_object_get(node, "source"));
    describe_edges(call, node, "inputs", "input_count", "input");
    describe_edges(call, node, "outputs", "output_count", "recipient");
    if (!note_other_copies(call, node))
        return false;
    if (flags->attributes)
        describe_attributes(&call->out, json_object_get(node, "attributes"));
    if (flags->traceback)
        describe_stack(&call->out, json_object_get(node, "stack"));
    return call_answer(call, node);
}

const struct command NODE_INFO = {
    "node_info",
    "ni",
    "NODE",
    "show a node's type, source line, inputs and recipients",
    node_info,
    NEEDS_SESSION,
    OPERAND_NODE,
    1,
    1,
    FLAG_TABLE(info_rows, struct info_flags),
};

struct tree_flags {
    bool control, recursive, op_type, all;
    int64_t depth;
};

#define FLAG(name) offsetof(struct tree_flags, name)

/* clang-format off */
static const struct option_row tree_rows[] = {
    { "--recursive", "-r", OPTION_FLAG, FLAG(recursive), NULL, NULL, "theirs too, as a tree" },
    { "--depth", "-d", OPTION_INT, FLAG(depth), "N", NULL,
      "cut the tree at this depth (default: graph_recursion_depth)", 1, INT32_MAX },
    { "--control", "-c", OPTION_FLAG, FLAG(control), NULL, NULL, "add control edges" },
    { "--op_type", "-t", OPTION_FLAG, FLAG(op_type), NULL, NULL, "add the types of operator" },
    { "--all", "-a", OPTION_FLAG, FLAG(all), NULL, NULL, "list all, however many" },
};
/* clang-format on */

static void describe_branch(struct buffer *out, const json_t *neighbour, const struct tree_flags *flags)
{
    enum { MOST_INDENTED = 40 };
    for (long long level = MIN(member_int(neighbour, "depth"), MOST_INDENTED); level > 1; level--)
        text_add(out, "|  ");
    text_add(out, "|- (%lld) %s", member_int(neighbour, "depth"),
             member_is_true(neighbour, "control") ? "(Ctrl) " : "");
    describe_node(out, neighbour, flags->op_type);
    if (member_is_true(neighbour, "repeated"))
        text_styled(out, STYLE_FAINT, " (above)");
    text_add(out, "%s\n", flags->recursive && member_is_true(neighbour, "cut") ? " ..." : "");
}

static bool list_side(struct call *call, const char *side, const char *title)
{
    const struct tree_flags *flags = call->flags;
    long long depth = flags->depth ? flags->depth : call->console->config.graph_recursion_depth;
    json_t *tree = call_get(call, "neighbours", "&node=%s&side=%s&depth=%lld&control=%d&limit=%lld",
                            call_operand(call, 0), side, flags->recursive ? depth : 1, flags->control,
                            call_row_limit(call, flags->all));
    if (!tree)
        return false;
    text_styled(&call->out, STYLE_STRONG, "%s ", title);
    describe_node(&call->out, json_object_get(tree, "node"), flags->op_type);
    text_add(&call->out, ":\n");
    MEMBER_FOREACH (neighbour, tree, "neighbours")
        describe_branch(&call->out, neighbour, flags);
    if (!json_array_size(json_object_get(tree, "neighbours")))
        text_add(&call->out, "[None]\n");
    else if (member_is_true(tree, "truncated"))
        text_styled(&call->out, STYLE_FAINT, "... and more; -a lists all\n");
    else if (flags->recursive)
        text_styled(&call->out, STYLE_FAINT,
                    "(N) is the depth, (above) a node met before, and ... the cut at depth %lld.\n", depth);
    return call_answer(call, tree);
}

static bool list_inputs(struct call *call)
{
    return list_side(call, "inputs", "Inputs of");
}

static bool list_outputs(struct call *call)
{
    return list_side(call, "outputs", "Recipients of") &&
           note_other_copies(call, json_object_get(call->result, "node"));
}

const struct command LIST_INPUTS = {
    "list_inputs", "li", "NODE", "list what a node is computed from",      list_inputs, NEEDS_SESSION,
    OPERAND_NODE,  1,    1,      FLAG_TABLE(tree_rows, struct tree_flags),
};

const struct command LIST_OUTPUTS = {
    "list_outputs", "lo", "NODE", "list what is computed from a node",      list_outputs, NEEDS_SESSION,
    OPERAND_NODE,   1,    1,      FLAG_TABLE(tree_rows, struct tree_flags),
};
