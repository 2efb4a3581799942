/* Command lines, described by a table. Parsing, defaults, ranges and --help all come from the rows. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"
#include "base/vector.h"

enum exit_status { EXIT_FINE, EXIT_FAILED, EXIT_USAGE, EXIT_FOUND };

typedef VECTOR(const char *) word_list;

/* What a row's `offset` points at. */
enum option_type {
    OPTION_FLAG,   /* bool; with a placeholder, true, false, 1 or 0 may follow */
    OPTION_INT,    /* int64_t, from `least` to `most` */
    OPTION_NUMBER, /* double, from `least` to `most` */
    OPTION_TEXT,   /* const char * */
    OPTION_CHOICE, /* int: the index in `placeholder`, which is written "a|b|c" */
    OPTION_LIST,   /* word_list; the option may be repeated */
};

struct option_row {
    const char *name; /* with its dashes */
    const char *alias;
    enum option_type type;
    size_t offset;
    const char *placeholder;
    const char *fallback; /* the default, as it would be typed */
    const char *help;
    int64_t least, most;
};

struct option_table {
    const char *usage; /* what follows "usage: stepscope " */
    const char *about;
    const struct option_row *rows;
    size_t count;
    bool from_environment; /* --some-name may be given as STEPSCOPE_SOME_NAME */
    bool stop_at_operand;  /* the first operand begins a command line of its own */
};

/* Fills the zeroed `settings` and `operands` from argv[1..]; the text stays in argv. With NULL for
 * `operands`, none is allowed. Prints the help or a usage error and exits where the line asks for it. */
void options_parse_or_exit(const struct option_table *table, int argc, char **argv, void *settings,
                           word_list *operands);

/* The same without printing or exiting, and without --help. */
bool options_parse(const struct option_table *table, int argc, char **argv, void *settings,
                   word_list *operands, struct error *err);

/* Sets one row's field. `source` is the option or variable that the text came from, for the error. */
bool options_assign(const struct option_row *row, const char *source, const char *text, void *settings,
                    struct error *err);

/* Prints the message and how to get help. Returns EXIT_USAGE. */
PRINTF_LIKE(2, 3) int options_usage_error(const struct option_table *table, const char *format, ...);
