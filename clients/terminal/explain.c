/* stepscope explain */
#include "base/nearest.h"
#include "base/options.h"
#include "clients/terminal/text.h"
#include "clients/terminal/tools.h"

/* A kind may have several. */
static const struct entry {
    const char *kind;
    const char *text;
} entries[] = {
#include "clients/terminal/kinds.inc"
    { "watchpoint", "A watchpoint that you set was hit.\n" },
    { "difference", "A tensor differs between the two dumps that `stepscope diff` compared.\n" },
};

static const struct option_table options = {
    "explain [KIND]",
    "Says what a kind of finding means, with an example, the fix, and how to silence it.\n"
    "With no kind, it lists them all.",
};

static bool is_first_of_its_kind(const struct entry *entry)
{
    const struct entry *first = entries;
    while (strcmp(first->kind, entry->kind) != 0)
        first++;
    return first == entry;
}

static void list(struct buffer *out)
{
    for (const struct entry *entry = entries; entry < entries + COUNT_OF(entries); entry++) {
        if (is_first_of_its_kind(entry)) {
            text_styled(out, STYLE_STRONG, "%-20s", entry->kind);
            text_add(out, "%.*s.\n", (int)strcspn(entry->text, "\n") - 1, entry->text);
        }
    }
}

static bool describe(struct buffer *out, const char *kind, struct error *err)
{
    struct nearest nearest = { span_of(kind) };
    for (const struct entry *entry = entries; entry < entries + COUNT_OF(entries); entry++) {
        if (strcmp(entry->kind, kind) == 0) {
            text_add_lines(out, 0, entry->text);
            text_add(out, "\n");
        } else if (is_first_of_its_kind(entry)) {
            nearest_offer(&nearest, span_of(entry->kind));
        }
    }
    if (!out->len)
        return nearest_error(&nearest, "kind", &BAD_VALUE, err);
    if (strcmp(kind, "watchpoint") != 0 && strcmp(kind, "difference") != 0) {
        text_add(out,
                 "To silence one such finding, end the line that it blames with: # stepscope: ignore[%s]\n",
                 kind);
        text_add(out, "To silence them all, put this in stepscope.toml: levels = { %s = \"off\" }\n", kind);
    }
    return true;
}

int explain_command(int argc, char **argv)
{
    word_list kinds = { 0 };
    struct buffer out = { 0 };
    struct error err;
    options_parse_or_exit(&options, argc, argv, NULL, &kinds);
    size_t count = kinds.count;
    const char *kind = count ? kinds.items[0] : NULL;
    VECTOR_FREE(&kinds);
    if (count > 1)
        return options_usage_error(&options, "name one kind");
    if (!kind)
        list(&out);
    else if (!describe(&out, kind, &err))
        return options_usage_error(&options, "%s", err.message);
    return text_print(&out, stdout) ? EXIT_FINE : EXIT_FAILED;
}
