#include "clients/terminal/debug/completion.h"

#include "clients/terminal/debug/commands.h"
#include "clients/terminal/debug/filter.h"
#include "clients/terminal/debug/line.h"
#include "clients/terminal/debug/screen.h"

enum { MOST_CHOICES = 100 };

struct completer {
    struct call call;
    const char *word; /* as far as it has been typed */
    char closer;      /* what follows a word that is complete */
    word_list choices;
    long long total;
    struct span common;
};

static void offer(struct completer *completer, struct span text)
{
    if (!text.len || !span_starts_with(text, span_of(completer->word)))
        return;
    text = arena_copy(&completer->call.arena, text);
    completer->common = completer->total++ ? span_common_start(completer->common, text) : text;
    if (completer->choices.count < MOST_CHOICES)
        VECTOR_PUSH(&completer->choices, text.ptr);
}

static void offer_each(struct completer *completer, const char *texts, char separator)
{
    for (struct span rest = span_of(texts); rest.ptr;)
        offer(completer, span_cut(&rest, separator));
}

static void offer_members(struct completer *completer, const json_t *objects, const char *key)
{
    ITEMS_FOREACH (object, objects)
        offer(completer, span_of(member_text(object, key)));
}

static void offer_commands(struct completer *completer)
{
    for (const struct command *const *command = COMMANDS; *command; command++) {
        offer(completer, span_of((*command)->name));
        if (*completer->word && !span_starts_with(span_of((*command)->name), span_of(completer->word)))
            offer_each(completer, (*command)->alias, ' ');
    }
}

static void offer_flags(struct completer *completer, const struct command *command)
{
    for (size_t i = 0; i < command->flags.count; i++) {
        offer(completer, span_of(command->flags.rows[i].name));
        offer(completer, span_of(command->flags.rows[i].alias));
    }
}

static void offer_filters(struct completer *completer)
{
    for (const struct filter_alias *alias = FILTER_ALIASES; alias->name; alias++)
        offer(completer, span_of(alias->name));
    offer_members(completer, filter_catalogue(&completer->call), "id");
    completer->closer = '\0'; /* a value may follow */
}

static void offer_nodes(struct completer *completer)
{
    json_t *reply =
        call_get(&completer->call, "completions", "&prefix=%s&limit=%d", completer->word, MOST_CHOICES);
    MEMBER_FOREACH (text, reply, "completions")
        offer(completer, span_of(member_as_text(text)));
    completer->total = member_int(reply, "total");
    completer->common = span_of(member_text(reply, "common"));
}

/* By the whole path, or by any tail of it. */
static void offer_sources(struct completer *completer)
{
    json_t *reply = call_get(&completer->call, "sources", "&name_regex=%s", "");
    MEMBER_FOREACH (file, reply, "files") {
        struct span tail = span_of(member_text(file, "file"));
        while (tail.ptr && !span_starts_with(tail, span_of(completer->word)))
            span_cut(&tail, '/');
        offer(completer, tail);
    }
}

static void offer_operand(struct completer *completer, enum operand_kind kind, size_t position)
{
    struct call *call = &completer->call;
    if (kind == OPERAND_COMMAND) {
        offer_commands(completer);
    } else if (kind == OPERAND_SETTING) {
        offer_each(completer, position ? NULL : "show set", ' ');
        for (size_t i = 0; position == 1 && i < SETTINGS.count; i++)
            offer(completer, span_of(SETTINGS.rows[i].name));
    } else if (kind == OPERAND_SESSION) {
        offer_members(completer, json_object_get(call->remote->sessions, "sessions"), "name");
    } else if (kind == OPERAND_GRAPH) {
        offer(completer, SPAN("all"));
        MEMBER_FOREACH (name, console_rank(call->console), "graph_names")
            offer(completer, span_of(member_as_text(name)));
    } else if (kind == OPERAND_SOURCE) {
        offer_sources(completer);
    } else if (kind == OPERAND_FEED) {
        offer_members(completer, json_object_get(tensors_fetch_feeds(call), "nodes"), "name");
    } else if (kind == OPERAND_FILTER && !position) {
        offer_filters(completer);
    } else if (kind == OPERAND_NODE || kind == OPERAND_FILTER) {
        offer_nodes(completer);
    }
}

static void offer_argument(struct completer *completer, const struct command *command,
                           const word_list *before)
{
    const struct option_row *wants_value = NULL;
    size_t position = 0;
    for (size_t i = 1; i < before->count; i++) {
        const struct option_row *flag = wants_value ? NULL : command_find_flag(command, before->items[i]);
        position += !flag && !wants_value;
        wants_value = flag && flag->type != OPTION_FLAG ? flag : NULL;
    }
    if (wants_value && wants_value->type == OPTION_CHOICE)
        offer_each(completer, wants_value->placeholder, '|');
    else if (wants_value && strcmp(wants_value->placeholder, "FILTER") == 0)
        offer_filters(completer);
    else if (!wants_value && completer->word[0] == '-')
        offer_flags(completer, command);
    else if (!wants_value)
        offer_operand(completer, command->completes, position);
}

static bool is_in_backticks(struct span text)
{
    bool is_inside = false;
    for (size_t i = 0; i < text.len; i++)
        is_inside ^= text.ptr[i] == '`';
    return is_inside;
}

static void gather(struct completer *completer, struct span line)
{
    struct call *call = &completer->call;
    const char *end = line.ptr + line.len, *start = line.ptr;
    while (line.ptr) {
        start = line.ptr;
        line_next_command(&line);
    }
    struct span typed = { start, (size_t)(end - start) }, before, word;
    completer->closer = is_in_backticks(typed) ? '`' : ' ';
    span_split_last(typed, completer->closer, &before, &word);
    completer->word = arena_copy(&call->arena, word).ptr;
    if (completer->closer == '`') {
        offer_nodes(completer);
        return;
    }
    struct words words;
    if (line_split(before, true, &call->arena, &words, &call->err)) {
        const struct command *command =
            words.list.count ? command_find(span_of(words.list.items[0]), &call->err) : NULL;
        if (command)
            offer_argument(completer, command, &words.list);
        else if (!words.list.count)
            offer_commands(completer);
    }
    VECTOR_FREE(&words.list);
}

static int compare_choices(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* In columns, and without the scope that they share. */
static void list_choices(struct completer *completer, struct buffer *out)
{
    word_list *choices = &completer->choices;
    const char *slash = strrchr(completer->word, '/');
    size_t skipped = slash ? (size_t)(slash + 1 - completer->word) : 0, width = 0;
    qsort(choices->items, choices->count, sizeof *choices->items, compare_choices);
    VECTOR_FOREACH (choice, choices)
        width = MAX(width, strlen(*choice + skipped) + 2);
    size_t columns = MAX(screen_columns() / MAX(width, 1), 1),
           rows = (choices->count + columns - 1) / columns;
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = row; i < choices->count; i += rows)
            text_add(out, "%-*s", i + rows < choices->count ? (int)width : 0, choices->items[i] + skipped);
        text_add(out, "\n");
    }
    if (completer->total > (long long)choices->count)
        text_styled(out, STYLE_FAINT, "... and %lld more\n", completer->total - (long long)choices->count);
}

void completion_of_line(struct console *console, struct span line, struct buffer *insertion,
                        struct buffer *choices)
{
    struct completer completer = { call_begin(console) };
    gather(&completer, line);
    struct span rest = completer.common;
    span_take(&rest, strlen(completer.word));
    buffer_add(insertion, rest);
    if (completer.total == 1 && completer.closer && !span_ends_with(completer.common, SPAN("/")))
        buffer_add_byte(insertion, completer.closer);
    if (!insertion->len && completer.choices.count > 1)
        list_choices(&completer, choices);
    VECTOR_FREE(&completer.choices);
    call_end(&completer.call);
}
