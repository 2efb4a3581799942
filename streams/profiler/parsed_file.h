/* One of a profile's files, parsed; and the rows that say how each kind of file is read. */
#pragma once

#include <sys/queue.h>

#include "proto/json_file.h"
#include "streams/profiler/sheet.h"

struct parsed_file;
struct trace;
struct trace_figures;
struct trace_name;

typedef void trace_row(struct parsed_file *, const struct trace *, const struct trace_name *);

enum cell_rule {
    AS_COMPUTED, /* the kind's own functions fill it */
    AS_ONE,      /* 1, to count rows with */
    AS_TEXT,
    AS_TYPE, /* an operator's name, up to its first dash */
    AS_JSON,
    AS_INT,
    AS_NUMBER,
    AS_SHORT, /* a number, times `scale`, through figure_shorten */
    AS_FOUND, /* a number if the whole column holds numbers, else text */
};

struct column {
    const char *name;
    enum cell_rule rule;
    size_t cell;          /* where it is in a row of the file */
    double scale;         /* 0 for 1 */
    const char *fallback; /* JSON for a cell that is empty or absent; without one it must be there */
    const char *shown_by; /* the filter key that shows or hides it */
    bool is_hidden, is_unsortable;
};

/* The cells of a row as the file has them. */
struct raw_row {
    struct span *cells; /* with room for one more */
    size_t count;
    size_t header_count;
};

enum { PARSED_FILE_MAX_JOINS = 2 };

struct file_kind {
    const char *pattern; /* its name; a * stands for the device */
    /* Fills the file from its input, as a function of turn.h. Bad content is BAD_VALUE. */
    bool (*read)(struct parsed_file *);
    const struct error_kind *malformed; /* what callers see for that */
    /* Where a trace stands in for the file, one of these fills it from that, or writes its JSON to turn->out.
     */
    bool (*from_trace)(struct parsed_file *, const struct trace *);
    bool (*write_json)(struct turn *, const struct trace *);
    trace_row *add_name; /* these two are for trace_tables_by_name */
    bool is_of_kernels;
    bool keeps_failure; /* so that a damaged trace is not read again for each request that passes it over */
    bool is_trace;      /* it is read from the trace itself, where there is one */
    const struct file_kind *joins[PARSED_FILE_MAX_JOINS]; /* the device's other files that `read` needs */

    /* For parsed_file_read_rows: */
    const struct column *columns;
    size_t width;
    enum cell_rule by_header; /* if set, columns go by name, and the rest of the header follows this rule */
    char separator;           /* if set, there is no header */
    enum { ROWS_PLAIN, ROWS_LAST_COUNTS, ROWS_ADD_UP } repeats; /* of the text in the first column */
    bool (*arrange)(struct raw_row *);                          /* false skips the row */
    void (*refine)(struct cell *row);                           /* before the row is added to `sums` */
    void (*finish)(struct parsed_file *, struct cell *row);     /* once all rows are read */
};

#define COLUMNS(...)                                   \
    .columns = (const struct column[]){ __VA_ARGS__ }, \
    .width = sizeof((const struct column[]){ __VA_ARGS__ }) / sizeof(struct column)

static inline bool parsed_file_comes_from_trace(const struct file_kind *kind)
{
    return kind->from_trace || kind->write_json;
}

/* What tells one trace in a folder from the others. */
struct trace_heading {
    bool is_trace, has_work;
    int64_t rank;
    int64_t label; /* the traces that a watched job records for one request share it */
};

/* It does not change once it is ready. */
struct parsed_file {
    const struct file_kind *kind;
    const char *name;
    bool is_absent; /* then it has no rows, no root and no trace */

    struct sheet sheet; /* of a table */
    const struct column *columns;
    double *sums; /* of each column */

    const struct json_node *root; /* of JSON */

    struct trace *trace;
    size_t trace_bytes;
    struct trace_heading heading;
    struct trace_figures *figures;

    struct arena arena;
    struct json_file json;
    struct parsed_file
        *joined[PARSED_FILE_MAX_JOINS]; /* pinned, so cells may point into them; NULL if absent */

    /* While it is being read: */
    struct turn turn;
    struct arena scratch;
    struct input input;
    size_t next_joined; /* for sheet_find_from, in the first of `joined` */

    struct parsed_file *origin; /* the trace that it comes from */
    struct error error;
    bool is_ready;

    /* The store's: */
    struct store *store;
    struct span key;
    uint64_t stamp;
    size_t bytes;
    unsigned references;
    bool is_cached;
    TAILQ_ENTRY(parsed_file) by_age;
};

bool parsed_file_read_rows(struct parsed_file *parsed);
bool parsed_file_read_json(struct parsed_file *parsed);

/* Reads for one turn. The reason for a failure is in `error`. */
enum outcome parsed_file_step(struct parsed_file *parsed);

static inline size_t parsed_file_height(const struct parsed_file *parsed)
{
    return parsed->sheet.table.height;
}

static inline const struct cell *parsed_file_row(const struct parsed_file *parsed, size_t row)
{
    return table_row(&parsed->sheet.table, row);
}

static inline double parsed_file_sum(const struct parsed_file *parsed, size_t column)
{
    return parsed->sums ? parsed->sums[column] : 0;
}

/* The index of the column with this name, or `width` if there is none. */
size_t parsed_file_column(const struct column *columns, size_t width, struct span name);

/* The same for names that a file's header gave, which may have been retyped. */
size_t parsed_file_column_loosely(const struct column *columns, size_t width, struct span name);

/* What precedes an operator's first dash. */
static inline struct span parsed_file_operator_type(struct span name)
{
    return span_cut(&name, '-');
}
