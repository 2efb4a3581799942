#include "proto/csv.h"

#include "proto/bytes.h"

enum scan { WHOLE, UNFINISHED, TOO_WIDE };

/* A row being tried. Nothing is taken from the input until it turns out whole. */
struct attempt {
    const char *at, *end;
    char separator;
    size_t lines;
};

static bool ends_cell(const struct attempt *row)
{
    return row->at == row->end || *row->at == row->separator || *row->at == '\n' || *row->at == '\r';
}

static inline struct span take_plain(struct attempt *row)
{
    const char *start = row->at;
    for (; row->end - row->at >= (ptrdiff_t)sizeof(byte_lanes); row->at += sizeof(byte_lanes)) {
        byte_lanes bytes = bytes_at(row->at);
        size_t length =
            bytes_first((bytes == (signed char)row->separator) | (bytes == '\n') | (bytes == '\r'));
        if (length < sizeof bytes) {
            row->at += length;
            return (struct span){ start, (size_t)(row->at - start) };
        }
    }
    while (!ends_cell(row))
        row->at++;
    return (struct span){ start, (size_t)(row->at - start) };
}

/* `out` has room. Text after the closing quote joins the cell, as it does in Python and in spreadsheets. */
static bool take_quoted(struct attempt *row, struct buffer *out, struct span *cell)
{
    char *start = out->data + out->len, *to = start;
    for (const char *at = row->at + 1, *end = row->end; at < end; at++) {
        if (*at == '"' && (++at == end || *at != '"')) {
            row->at = at;
            struct span rest = take_plain(row);
            *cell = (struct span){ start, (size_t)((char *)mempcpy(to, rest.ptr, rest.len) - start) };
            out->len += cell->len;
            return true;
        }
        if ((*to++ = *at) == '\n')
            row->lines++;
    }
    return false;
}

static enum scan scan_row(struct csv *csv, struct attempt *row)
{
    csv->cells.count = csv->unquoted.len = 0;
    buffer_reserve(&csv->unquoted, csv->input.unread.len); /* so that it does not move under the cells */
    for (;; row->at++) {
        if (csv->cells.count == CSV_MAX_COLUMNS)
            return TOO_WIDE;
        struct span *cell = VECTOR_ADD(&csv->cells);
        if (row->at == row->end || *row->at != '"')
            *cell = take_plain(row);
        else if (!take_quoted(row, &csv->unquoted, cell))
            return UNFINISHED;
        if (row->at == row->end || *row->at != row->separator)
            break;
    }
    row->at += row->at < row->end && *row->at == '\r';
    if (row->at == row->end)
        return csv->input.ended ? WHOLE : UNFINISHED;
    row->at += *row->at == '\n';
    return WHOLE;
}

/* Of a first row that has no comma in it. */
static char other_separator(struct span row)
{
    return span_find(row, SPAN(";")) ? ';' : span_find(row, SPAN("\t")) ? '\t' : ',';
}

bool csv_next(struct csv *csv, struct error *err)
{
    struct input *input = &csv->input;
    while (input->unread.len || !input->ended) {
        struct span text = input->unread.len ? input->unread : SPAN("");
        struct attempt row = { text.ptr, text.ptr + text.len, csv->separator ? csv->separator : ',', 1 };
        enum scan scan = scan_row(csv, &row);
        csv->line = csv->lines_read + 1;
        struct span whole = { text.ptr, (size_t)(row.at - text.ptr) };
        if (scan == WHOLE && !csv->separator && span_trim(whole).len) {
            csv->separator = csv->cells.count == 1 ? other_separator(whole) : ',';
        } else if (scan == WHOLE) {
            csv->lines_read += row.lines;
            if (span_trim(span_take(&input->unread, whole.len)).len)
                return true;
        } else if (scan == TOO_WIDE) {
            return error_set(err, &OVER_LIMIT, "%s, line %zu: more than %d columns", input->name, csv->line,
                             CSV_MAX_COLUMNS);
        } else if (input->ended) {
            return error_set(err, &BAD_VALUE, "%s, line %zu: a quote is never closed", input->name,
                             csv->line);
        } else if (!input_refill(input, err)) {
            return false;
        }
    }
    csv->cells.count = 0;
    return true;
}

void csv_close(struct csv *csv)
{
    input_close(&csv->input);
    VECTOR_FREE(&csv->cells);
    buffer_free(&csv->unquoted);
    *csv = (struct csv){ 0 };
}

void csv_add_text(struct buffer *out, struct span text)
{
    bool needs_quotes = false;
    for (size_t i = 0; i < text.len; i++)
        needs_quotes |= strchr(",;\"\t\r\n", text.ptr[i]) != NULL;
    struct span word = span_trim(text);
    bool could_be_formula = word.len && (strchr("=+-@", *word.ptr) || strchr("\t\r", *text.ptr));
    buffer_add(out, needs_quotes ? SPAN("\"") : SPAN(""));
    buffer_add(out, could_be_formula ? SPAN("'") : SPAN(""));
    for (buffer_add(out, span_cut(&text, '"')); text.ptr; buffer_add(out, span_cut(&text, '"')))
        buffer_add(out, SPAN("\"\""));
    buffer_add(out, needs_quotes ? SPAN("\"") : SPAN(""));
}
