#include "clients/terminal/debug/commands.h"

#include "clients/terminal/debug/line.h"
#include "clients/terminal/debug/screen.h"
#include "clients/terminal/signals.h"

/* clang-format off */
const struct command *const COMMANDS[] = {
    &RUN, &CONTINUE, &SKIP, &NEXT, &PAUSE, &GOTO,
    &WHY, &FINDINGS, &WATCH, &UNWATCH, &HITS, &RECHECK,
    &LIST_TENSORS, &NODE_INFO, &LIST_INPUTS, &LIST_OUTPUTS, &LIST_SOURCE, &PRINT_SOURCE,
    &PRINT_TENSOR, &PRINT_FEED, &DIFF, &EVAL, &PRINT_ELEMENT, &SEARCH,
    &VARIABLES, &PRINT_PYTHON, &PDB, &SAVE,
    &RUN_INFO, &RANK, &STACKS, &PROFILE, &GRAPH, &SESSION,
    &HELP, &CONFIG, &DETACH, &KILL, &QUIT,
    NULL,
};
/* clang-format on */

const struct command *command_find(struct span name, struct error *err)
{
    struct nearest nearest = { name };
    for (const struct command *const *command = COMMANDS; *command; command++) {
        if (span_is(name, (*command)->name))
            return *command;
        nearest_offer(&nearest, span_of((*command)->name));
        for (struct span aliases = span_of((*command)->alias); aliases.ptr;) {
            struct span alias = span_cut(&aliases, ' ');
            if (span_equal(name, alias))
                return *command;
            if (alias.len > 1)
                nearest_offer(&nearest, alias);
        }
    }
    nearest_error(&nearest, "command", &WRONG_USAGE, err);
    if (!nearest.count)
        error_describe(err, &WRONG_USAGE, "%s; `help` lists them", err->message);
    return NULL;
}

const struct option_row *command_find_flag(const struct command *command, const char *word)
{
    for (size_t i = 0; i < command->flags.count; i++) {
        const struct option_row *row = &command->flags.rows[i];
        if (strcmp(word, row->name) == 0 || (row->alias && strcmp(word, row->alias) == 0))
            return row;
    }
    return NULL;
}

/* In an expression a minus sign starts no flag, so the words that are not flags go behind "--". */
static void shield_expression(const struct command *command, word_list *words)
{
    word_list expression = { 0 };
    size_t kept = 1;
    for (size_t at = 1; at < words->count; at++) {
        const struct option_row *flag = command_find_flag(command, words->items[at]);
        if (!flag) {
            VECTOR_PUSH(&expression, words->items[at]);
            continue;
        }
        words->items[kept++] = words->items[at];
        if (flag->type != OPTION_FLAG && at + 1 == words->count)
            expression.count = 0; /* its value is missing, and "--" must not stand in for it */
        else if (flag->type != OPTION_FLAG)
            words->items[kept++] = words->items[++at];
    }
    words->count = kept;
    if (expression.count)
        VECTOR_PUSH(words, "--");
    VECTOR_FOREACH (word, &expression)
        VECTOR_PUSH(words, *word);
    VECTOR_FREE(&expression);
}

static bool parse_arguments(const struct command *command, word_list *words, struct call *call)
{
    if (command->completes == OPERAND_EXPRESSION)
        shield_expression(command, words);
    struct option_table table = { .rows = command->flags.rows, .count = command->flags.count };
    void *flags = arena_alloc(&call->arena, 1, MAX(command->flags.struct_size, 1));
    call->flags = flags;
    if (!options_parse(&table, (int)words->count, (char **)words->items, flags, &call->operands, &call->err))
        return error_set(&call->err, &WRONG_USAGE, "%s; see `help %s`", call->err.message, command->name);
    if (call->operands.count < command->least || call->operands.count > command->most)
        return error_set(&call->err, &WRONG_USAGE, "usage: %s%s%s%s", command->name,
                         command->flags.count ? " [FLAG...]" : "", *command->operands ? " " : "",
                         command->operands);
    return true;
}

static bool check_session(struct call *call)
{
    if (call->remote->session)
        return true;
    if (call->remote->identity)
        return error_set(&call->err, &NO_SUCH_PATH,
                         "the server no longer has this session; `session` lists others");
    MEMBER_FOREACH (session, call->remote->sessions, "sessions")
        if (member_exists(session, "name") || remote_is_active(session))
            return error_set(&call->err, &NO_SUCH_PATH, "choose a job first: `session` lists them");
    return error_set(&call->err, &NO_SUCH_PATH, "no job is connected to the server");
}

static bool meet_need(enum need need, struct call *call)
{
    return (need < NEEDS_SERVER || console_refresh(call->console, &call->err)) &&
           (need < NEEDS_SESSION || check_session(call)) && (need < NEEDS_STOP || call_require_stop(call));
}

static bool write_redirected(struct call *call, const char *typed)
{
    const char *path = call_path(call, typed);
    struct buffer content = { 0 };
    if (call->console->json)
        text_add_json(&content, call->result ? call->result : json_null(), 2);
    else
        text_strip(&content, buffer_span(&call->out));
    FILE *file = fopen(path, "we");
    bool written = file && text_print(&content, file);
    written = file && fclose(file) == 0 && written;
    buffer_free(&content);
    return written || error_from_errno(&call->err, "write", path);
}

static bool asks_for_help(const word_list *words)
{
    return words->count == 2 &&
           (strcmp(words->items[1], "--help") == 0 || strcmp(words->items[1], "-h") == 0);
}

/* /regex, @index and the Python after `p` are one word, whatever they hold. */
static const struct command *parse_shorthand(struct span text, struct call *call)
{
    const struct command *command = span_skip(&text, SPAN("/"))    ? &SEARCH
                                    : span_skip(&text, SPAN("@"))  ? &PRINT_ELEMENT
                                    : span_skip(&text, SPAN("p ")) ? &PRINT_PYTHON
                                                                   : NULL;
    if (command)
        VECTOR_PUSH(&call->operands, arena_copy(&call->arena, text).ptr);
    return command;
}

static const struct command *parse(struct span text, struct words *words, struct call *call)
{
    const struct command *command = parse_shorthand(text, call);
    if (command)
        return command;
    command = command_find(line_first_word(text), &call->err);
    if (!command)
        return NULL;
    if (!line_split(text, command->completes == OPERAND_EXPRESSION, &call->arena, words, &call->err)) {
        call->err.kind = &WRONG_USAGE;
        return NULL;
    }
    if (!asks_for_help(&words->list))
        return parse_arguments(command, &words->list, call) ? command : NULL;
    VECTOR_PUSH(&call->operands, command->name);
    return &HELP;
}

static json_t *as_json_text(const char *text)
{
    struct buffer escaped = { 0 };
    json_t *string = json_string(text);
    if (!string) {
        text_add(&escaped, "%s", text);
        string = json_string(buffer_string(&escaped));
    }
    buffer_free(&escaped);
    return string;
}

static bool print_as_json(struct span text, struct call *call, bool succeeded)
{
    struct buffer out = { 0 };
    json_t *record = json_pack("{so}", "command", as_json_text(arena_copy(&call->arena, text).ptr));
    if (succeeded)
        json_object_set(record, "result", call->result ? call->result : json_null());
    else
        json_object_set_new(record, "error", as_json_text(call->err.message));
    text_add_json(&out, record, 0);
    json_decref(record);
    return text_print(&out, stdout);
}

static bool print_for_people(struct call *call, bool succeeded)
{
    bool pages = call->console->interactive && call->console->config.pager;
    bool printed = pages ? screen_page(&call->out) : text_print(&call->out, stdout);
    if (!succeeded) {
        text_styled(&call->out, STYLE_BAD, "ERROR: ");
        text_add(&call->out, "%s\n", call->err.message);
        text_print(&call->out, stderr);
    }
    return printed;
}

static void run_one(struct console *console, struct span text)
{
    struct call call = call_begin(console);
    struct words words = { 0 };
    const struct command *command = parse(text, &words, &call);
    call.is_for_screen = console->interactive && !console->json && !words.redirect;
    bool succeeded = command && meet_need(command->need, &call) && command->run(&call) &&
                     (!words.redirect || write_redirected(&call, words.redirect));
    if (!succeeded)
        console_note_status(console, call.err.kind == &WRONG_USAGE ? EXIT_USAGE : EXIT_FAILED);
    if (succeeded && command != &SEARCH && command != &PRINT_ELEMENT) {
        console->last_output.len = 0;
        text_strip(&console->last_output, buffer_span(&call.out));
    }
    if (!(console->json ? print_as_json(text, &call, succeeded) : print_for_people(&call, succeeded))) {
        console_note_status(console, EXIT_FAILED); /* nobody reads us any more */
        console->leaving = true;
    }
    VECTOR_FREE(&words.list);
    call_end(&call);
}

void commands_run_line(struct console *console, struct span line)
{
    while (line.ptr && !console_is_leaving(console) && !signals_pending(SIGINT)) {
        struct span command = line_next_command(&line);
        if (command.len)
            run_one(console, command);
    }
}
