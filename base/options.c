#include "base/options.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>

#include "base/buffer.h"
#include "base/log.h"

enum { HELP_COLUMN = 30 };

bool options_assign(const struct option_row *row, const char *source, const char *text, void *settings,
                    struct error *err)
{
    void *field = (char *)settings + row->offset;
    int64_t *integer = field;
    double *number = field;
    bool in_range = false;
    switch (row->type) {
    case OPTION_FLAG:
        return span_to_bool(span_of(text), field) ||
               error_set(err, &BAD_VALUE, "%s takes true or false, not '%s'", source, text);
    case OPTION_CHOICE:
        return (*(int *)field = span_choice(span_of(text), row->placeholder)) >= 0 ||
               error_set(err, &BAD_VALUE, "%s takes %s, not '%s'", source, row->placeholder, text);
    case OPTION_TEXT:
        *(const char **)field = text;
        return true;
    case OPTION_LIST:
        VECTOR_PUSH((word_list *)field, text);
        return true;
    case OPTION_INT:
        in_range = span_to_int(span_of(text), integer) && *integer >= row->least && *integer <= row->most;
        break;
    case OPTION_NUMBER:
        in_range = span_to_double(span_of(text), number) && *number >= (double)row->least &&
                   *number <= (double)row->most;
        break;
    }
    return in_range ||
           error_set(err, &BAD_VALUE, "%s takes %s from %" PRId64 " to %" PRId64 ", not '%s'", source,
                     row->type == OPTION_INT ? "a whole number" : "a number", row->least, row->most, text);
}

static bool assign_from_environment(const struct option_row *row, const char *name, void *settings,
                                    struct error *err)
{
    if (!span_starts_with(span_of(name), SPAN("--")))
        return true;
    char variable[96];
    snprintf(variable, sizeof variable, "STEPSCOPE_%s", name + 2);
    for (char *c = variable; *c; c++)
        *c = *c == '-' ? '_' : (char)toupper((unsigned char)*c);
    const char *text = getenv(variable);
    return !text || !*text || options_assign(row, variable, text, settings, err);
}

static bool assign_defaults(const struct option_table *table, void *settings, struct error *err)
{
    for (const struct option_row *row = table->rows; row < table->rows + table->count; row++) {
        if (row->fallback && !options_assign(row, row->name, row->fallback, settings, err))
            return false;
        if (table->from_environment && !(assign_from_environment(row, row->alias, settings, err) &&
                                         assign_from_environment(row, row->name, settings, err)))
            return false;
    }
    return true;
}

static const struct option_row *find_row(const struct option_table *table, struct span name)
{
    for (const struct option_row *row = table->rows; row < table->rows + table->count; row++)
        if (span_is(name, row->name) || (row->alias && span_is(name, row->alias)))
            return row;
    return NULL;
}

/* Reads the option at argv[*at], and moves `at` to the last word that it used. */
static bool parse_option(const struct option_table *table, int argc, char **argv, int *at, void *settings,
                         struct error *err)
{
    struct span value = span_of(argv[*at]), name = span_cut(&value, '=');
    const struct option_row *row = find_row(table, name);
    if (!row)
        return error_set(err, &BAD_VALUE, "unknown option %.*s", SPAN_ARGS(name));
    if (value.ptr)
        return options_assign(row, row->name, value.ptr, settings, err);

    const char *next = *at + 1 < argc ? argv[*at + 1] : NULL;
    bool ignored;
    if (row->type == OPTION_FLAG && !(next && row->placeholder && span_to_bool(span_of(next), &ignored)))
        return options_assign(row, row->name, "true", settings, err);
    if (!next || span_starts_with(span_of(next), SPAN("--"))) /* as after an unset shell variable */
        return error_set(err, &MISSING_PARAMETER, "%s needs a value: %s", row->name, row->placeholder);
    ++*at;
    return options_assign(row, row->name, next, settings, err);
}

static bool parse(const struct option_table *table, int argc, char **argv, void *settings,
                  word_list *operands, bool *wants_help, struct error *err)
{
    if (!assign_defaults(table, settings, err))
        return false;
    bool options_ended = false;
    for (int at = 1; at < argc; at++) {
        const char *word = argv[at];
        if (options_ended || word[0] != '-' || !word[1]) {
            if (!operands)
                return error_set(err, &BAD_VALUE, "unexpected argument '%s'", word);
            VECTOR_PUSH(operands, word);
            options_ended |= table->stop_at_operand;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (wants_help && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)) {
            *wants_help = true;
            return true;
        } else if (!parse_option(table, argc, argv, &at, settings, err)) {
            return false;
        }
    }
    return true;
}

bool options_parse(const struct option_table *table, int argc, char **argv, void *settings,
                   word_list *operands, struct error *err)
{
    return parse(table, argc, argv, settings, operands, NULL, err);
}

static void print_help(const struct option_table *table)
{
    printf("usage: stepscope %s\n\n%s\n\n", table->usage, table->about);
    for (const struct option_row *row = table->rows; row < table->rows + table->count; row++) {
        int width = printf("  %s%s%s", row->name, row->alias ? ", " : "", row->alias ? row->alias : "");
        if (row->placeholder)
            width += printf(" %s", row->placeholder);
        if (width >= HELP_COLUMN - 1) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s", HELP_COLUMN - width, "", row->help);
        if (row->fallback && *row->fallback)
            printf(" (default: %s)", row->fallback);
        putchar('\n');
    }
    if (table->from_environment)
        fputs("\nEach --some-option can also be set as STEPSCOPE_SOME_OPTION in the environment.\n", stdout);
}

void options_parse_or_exit(const struct option_table *table, int argc, char **argv, void *settings,
                           word_list *operands)
{
    struct error err;
    bool wants_help = false;
    if (!parse(table, argc, argv, settings, operands, &wants_help, &err))
        exit(options_usage_error(table, "%s", err.message));
    if (wants_help) {
        print_help(table);
        exit(EXIT_FINE);
    }
}

int options_usage_error(const struct option_table *table, const char *format, ...)
{
    struct buffer message = { 0 };
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    log_error("%s", buffer_string(&message));
    buffer_free(&message);
    fprintf(stderr, "usage: stepscope %s\nSee 'stepscope %.*s --help'.\n", table->usage,
            (int)strcspn(table->usage, " "), table->usage);
    return EXIT_USAGE;
}
