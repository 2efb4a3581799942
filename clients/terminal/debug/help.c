/* The commands that are about the prompt itself. */
#include "base/pattern.h"
#include "clients/terminal/debug/commands.h"
#include "clients/terminal/debug/filter.h"

static void describe_flag(struct buffer *out, const struct option_row *row)
{
    text_add(out, "  ");
    text_styled(out, STYLE_NAME, "%s%s%s", row->alias ? row->alias : "", row->alias ? ", " : "", row->name);
    text_add(out, "%s%s\n", row->placeholder ? " " : "", row->placeholder ? row->placeholder : "");
    text_add(out, "      %s", row->help);
    if (row->fallback)
        text_add(out, " (default: %s)", row->fallback);
    text_add(out, "\n");
}

static void describe_filters(struct buffer *out)
{
    text_add(out, "A FILTER passes a tensor that...\n");
    for (const struct filter_alias *alias = FILTER_ALIASES; alias->name; alias++) {
        text_styled(out, STYLE_NAME, "  %-38s", alias->example);
        text_add(out, " %s\n", alias->help);
    }
    text_add(out, "Any of the page's conditions is one too, such as gradient_vanishing=1e-9 or\n");
    text_add(out, "weight_too_large:abs_mean_gt=10. Tab lists them.\n");
}

static void describe_command(struct buffer *out, const struct command *command)
{
    text_styled(out, STYLE_STRONG, "%s%s %s", command->name, command->flags.count ? " [FLAG...]" : "",
                command->operands);
    if (command->alias)
        text_add(out, "  (or %s)", command->alias);
    text_add(out, "\n");
    text_add(out, "  %s\n", command->summary);
    for (size_t i = 0; i < command->flags.count; i++)
        describe_flag(out, &command->flags.rows[i]);
    text_add_lines(out, 0, command->details);
    if (command->completes == OPERAND_FILTER)
        describe_filters(out);
}

static bool help(struct call *call)
{
    const struct command *one = NULL;
    if (call->operands.count && !(one = command_find(span_of(call_operand(call, 0)), &call->err)))
        return false;
    if (one)
        describe_command(&call->out, one);
    for (const struct command *const *command = COMMANDS; !one && *command; command++) {
        text_styled(&call->out, STYLE_NAME, "%-13s %-4s", (*command)->name,
                    (*command)->alias ? (*command)->alias : "");
        text_add(&call->out, " %s\n", (*command)->summary);
    }
    if (!one)
        text_add(
            &call->out,
            "`help COMMAND` says more. Tab completes, `;` separates commands, and `> FILE` saves output.\n");
    struct buffer plain = { 0 };
    text_strip(&plain, buffer_span(&call->out));
    call->result = json_string(buffer_string(&plain));
    buffer_free(&plain);
    return true;
}

const struct command HELP = { "help", "h",           "[COMMAND]",     "list the commands, or explain one",
                              help,   NEEDS_NOTHING, OPERAND_COMMAND, 0,
                              1 };

#define FIELD(name) offsetof(struct config, name)

/* clang-format off */
static const struct option_row setting_rows[] = {
    { "graph_recursion_depth", NULL, OPTION_INT, FIELD(graph_recursion_depth), NULL, "20",
      "where li -r and lo -r cut their tree", 1, INT32_MAX },
    { "max_rows", NULL, OPTION_INT, FIELD(max_rows), NULL, "500", "rows of a list on the screen, without -a", 1, ALL_ROWS },
    { "precision", NULL, OPTION_INT, FIELD(precision), NULL, "4", "digits after the point in a tensor", 0, 17 },
    { "retry_seconds", NULL, OPTION_INT, FIELD(retry_seconds), NULL, "5", "how long a command waits for a lost server", 0, 86400 },
    { "pager", NULL, OPTION_FLAG, FIELD(pager), NULL, "true", "stop after each screenful" },
};
/* clang-format on */

const struct option_table SETTINGS = { .rows = setting_rows, .count = COUNT_OF(setting_rows) };

void help_reset_config(struct config *config)
{
    struct error never;
    options_parse(&SETTINGS, 0, NULL, config, NULL, &never);
}

static bool change_setting(struct call *call, const char *name, const char *value)
{
    struct nearest nearest = { span_of(name) };
    struct config changed = call->console->config;
    for (const struct option_row *row = setting_rows; row < setting_rows + COUNT_OF(setting_rows); row++) {
        nearest_offer(&nearest, span_of(row->name));
        if (strcmp(name, row->name) != 0)
            continue;
        if (!options_assign(row, name, value, &changed, &call->err))
            return error_set(&call->err, &WRONG_USAGE, "%s", call->err.message);
        call->console->config = changed;
        return true;
    }
    return nearest_error(&nearest, "setting", &WRONG_USAGE, &call->err);
}

static bool configure(struct call *call)
{
    struct span verb = span_of(call_operand(call, 0));
    bool sets = span_is(verb, "set") && call->operands.count == 3;
    if (!sets && call->operands.count > span_is(verb, "show"))
        return error_set(&call->err, &WRONG_USAGE, "usage: config %s", CONFIG.operands);
    if (sets && !change_setting(call, call_operand(call, 1), call_operand(call, 2)))
        return false;
    call->result = json_object();
    for (const struct option_row *row = setting_rows; row < setting_rows + COUNT_OF(setting_rows); row++) {
        const void *field = (const char *)&call->console->config + row->offset;
        json_t *value = row->type == OPTION_FLAG ? json_boolean(*(const bool *)field)
                                                 : json_integer(*(const int64_t *)field);
        json_object_set_new(call->result, row->name, value);
        char text[24] = "";
        json_dumpb(value, text, sizeof text - 1, JSON_ENCODE_ANY);
        if (!sets || strcmp(row->name, call_operand(call, 1)) == 0)
            text_add(&call->out, "%-22s %-6s %s\n", row->name, text, row->help);
    }
    return true;
}

const struct command CONFIG = {
    "config",  "cfg",         "[show | set NAME VALUE]", "show or change the prompt's settings",
    configure, NEEDS_NOTHING, OPERAND_SETTING,           0,
    3,
};

/* False if there is no match. The line has been escaped already. */
static bool add_marked(struct buffer *out, struct pattern *pattern, struct span line)
{
    struct span match;
    size_t done = 0;
    if (pattern_find(pattern, line, 0, NULL) != PATTERN_FOUND)
        return false;
    while (pattern_find(pattern, line, done, &match) == PATTERN_FOUND && match.len) {
        size_t start = (size_t)(match.ptr - line.ptr);
        text_add(out, "%.*s", (int)(start - done), line.ptr + done);
        text_styled(out, STYLE_MARKED, "%.*s", SPAN_ARGS(match));
        done = start + match.len;
    }
    text_add(out, "%.*s\n", (int)(line.len - done), line.ptr + done);
    return true;
}

static bool search(struct call *call)
{
    struct console *console = call->console;
    if (*call_operand(call, 0)) {
        free(console->last_pattern);
        console->last_pattern = xstrdup(call_operand(call, 0));
    }
    if (!console->last_pattern)
        return error_set(&call->err, &WRONG_USAGE, "usage: /REGEX");
    struct pattern *pattern = pattern_compile(span_of(console->last_pattern), &call->err);
    if (!pattern)
        return false;
    call->result = json_array();
    for (struct span rest = buffer_span(&console->last_output); rest.len;) {
        struct span line = span_cut(&rest, '\n');
        if (add_marked(&call->out, pattern, line))
            json_array_append_new(call->result, json_stringn(line.ptr, line.len));
    }
    pattern_free(pattern);
    if (!call->out.len)
        text_add(&call->out, "No line of the last output matches %s\n", console->last_pattern);
    return true;
}

const struct command SEARCH = {
    "/",
    NULL,
    "REGEX",
    "print the lines of the last output that match; alone, use the last pattern",
    search,
    NEEDS_NOTHING,
    OPERAND_NONE,
    1,
    1,
};

static bool quit(struct call *call)
{
    call->console->leaving = true;
    return true;
}

const struct command QUIT = { "quit", "exit",       "", "leave the prompt, and the job as it is",
                              quit,   NEEDS_NOTHING };
