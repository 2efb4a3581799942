/* list_source and print_source. The text comes from the graph: the job may be on another machine. */
#include "clients/terminal/debug/commands.h"
#include "clients/terminal/debug/describe.h"
#include "clients/terminal/findings.h"

struct files_flags {
    const char *path_regex, *name_regex;
};

/* clang-format off */
static const struct option_row files_rows[] = {
    { "--path_filter", "-p", OPTION_TEXT, offsetof(struct files_flags, path_regex), "REGEX", NULL,
      "only these files" },
    { "--node_name_filter", "-n", OPTION_TEXT, offsetof(struct files_flags, name_regex), "REGEX", NULL,
      "count only these nodes" },
};
/* clang-format on */

static bool list_source(struct call *call)
{
    const struct files_flags *flags = call->flags;
    json_t *reply =
        call_get(call, "sources", "&path_regex=%s&name_regex=%s", flags->path_regex, flags->name_regex);
    if (reply && !json_array_size(json_object_get(reply, "files")))
        text_add(&call->out, "No source files.\n");
    MEMBER_FOREACH (file, reply, "files") {
        if (!file_at)
            text_styled(&call->out, STYLE_FAINT, "%7s %7s %7s  File\n", "Lines", "Nodes", "Tensors");
        text_add(&call->out, "%7lld %7lld %7lld  ", member_int(file, "lines"), member_int(file, "nodes"),
                 member_int(file, "tensors"));
        finding_describe_source(&call->out, member_text(file, "file"), 0);
        text_add(&call->out, "%s\n", member_is_true(file, "library") ? " (library)" : "");
    }
    return call_answer(call, reply);
}

const struct command LIST_SOURCE = {
    "list_source",
    "ls",
    "",
    "list the source files that made nodes",
    list_source,
    NEEDS_SESSION,
    .flags = FLAG_TABLE(files_rows, struct files_flags),
};

struct lines_flags {
    bool tensors;
    int64_t from, most;
};

/* clang-format off */
static const struct option_row lines_rows[] = {
    { "--tensors", "-t", OPTION_FLAG, offsetof(struct lines_flags, tensors), NULL, NULL,
      "show tensors, not operators" },
    { "--line_begin", "-b", OPTION_INT, offsetof(struct lines_flags, from), "N", "1",
      "start at this line", 1, INT32_MAX },
    { "--max_elements_per_line", "-m", OPTION_INT, offsetof(struct lines_flags, most), "N", "10",
      "show this many nodes under a line", 0, ALL_ROWS },
};
/* clang-format on */

enum { NODE_INDENT = 8 };

static void describe_tensors(struct buffer *out, const json_t *node)
{
    MEMBER_FOREACH (slot, node, "slots") {
        text_add(out, "%*s", NODE_INDENT, "");
        text_styled(out, STYLE_NAME, "%s:%zu", member_text(node, "name"), slot_at);
        text_add(out, "  ");
        describe_type(out, slot);
        text_add(out, "\n");
    }
}

static void describe_line(struct buffer *out, const json_t *line, bool as_tensors)
{
    text_styled(out, STYLE_GOOD, "L%-4lld", member_int(line, "line"));
    text_add(out, " %s\n", member_text(line, "code"));
    MEMBER_FOREACH (node, line, "nodes") {
        if (as_tensors) {
            describe_tensors(out, node);
            continue;
        }
        text_add(out, "%*s", NODE_INDENT, "");
        describe_node(out, node, true);
        text_add(out, "\n");
    }
    long long more = member_int(line, "total") - (long long)json_array_size(json_object_get(line, "nodes"));
    if (more)
        text_styled(out, STYLE_FAINT, "%*s... %lld more node%s\n", NODE_INDENT, "", more, text_plural(more));
}

static bool print_source(struct call *call)
{
    const struct lines_flags *flags = call->flags;
    json_t *reply = call_get(call, "source", "&file=%s&from=%lld&limit=%lld", call_operand(call, 0),
                             (long long)flags->from, (long long)flags->most);
    if (!reply)
        return false;
    finding_describe_source(&call->out, member_text(reply, "file"), 0);
    text_add(&call->out, "\n");
    MEMBER_FOREACH (line, reply, "lines")
        describe_line(&call->out, line, flags->tensors);
    return call_answer(call, reply);
}

const struct command PRINT_SOURCE = {
    "print_source",
    "ps",
    "FILE",
    "show the lines of a file that made nodes, and the nodes of each",
    print_source,
    NEEDS_SESSION,
    OPERAND_SOURCE,
    1,
    1,
    FLAG_TABLE(lines_rows, struct lines_flags),
};
