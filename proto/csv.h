/* Reads CSV a row at a time: RFC 4180, with any line ends. Blank lines are skipped.
 *
 *     struct csv csv = { 0 };
 *     bool ok = input_open(&csv.input, path, name, err);
 *     while (ok && (ok = csv_next(&csv, err)) && csv.cells.count)
 *         use(csv.cells.items, csv.cells.count, csv.line);
 *     csv_close(&csv);
 */
#pragma once

#include "base/vector.h"
#include "proto/input.h"

enum { CSV_MAX_COLUMNS = 65536 };

struct csv {
    struct input input;
    char separator; /* with 0 the first row decides: a comma, or else a semicolon or a tab */

    VECTOR(struct span) cells; /* of the current row; they last until the next call */
    size_t line;               /* where that row began, from 1 */

    size_t lines_read;
    struct buffer unquoted;
};

/* Reads the next row; at the end of the input it has no cells. A quote that is never closed is BAD_VALUE,
 * with the input's name and the line. */
bool csv_next(struct csv *csv, struct error *err);
void csv_close(struct csv *csv);

/* Appends a cell that a spreadsheet will take as text: quoted if need be, and after an apostrophe if it could
 * begin a formula. */
void csv_add_text(struct buffer *out, struct span text);
