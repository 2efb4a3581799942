/* Reads a CSV or text file into a table, as its kind's columns describe. */

#include "proto/csv.h"
#include "streams/profiler/figures.h"
#include "streams/profiler/source.h"

struct reading {
    struct source *source;
    struct csv csv;
    struct tape json;
    size_t header_count;
    bool *has_words; /* for each column that is AS_FOUND */
    bool has_ended;
};

static void release_reading(void *subject)
{
    struct reading *reading = subject;
    csv_close(&reading->csv);
    tape_free(&reading->json);
}

static bool parse_number(struct span text, struct cell *cell)
{
    *cell = cell_of_int(0);
    if (span_to_int(span_trim(text), &cell->integer))
        return true;
    *cell = cell_of_real(0);
    return span_to_double(span_trim(text), &cell->real);
}

/* `text` must last as long as the source. */
static bool parse_json(struct reading *reading, struct span text, struct cell *cell)
{
    const struct tape_node *root = tape_parse_all(&reading->json, text);
    *cell = cell_from_tape(&reading->source->arena, root);
    return root != NULL;
}

static bool parse_cell(struct reading *reading, const struct column *column, struct span text,
                       struct cell *cell)
{
    struct arena *arena = &reading->source->arena;
    if (column->rule == AS_JSON)
        return parse_json(reading, arena_copy(arena, text), cell);
    if (column->rule == AS_TEXT || column->rule == AS_TYPE || column->rule == AS_FOUND) {
        *cell = cell_of_text(arena_copy(arena, column->rule == AS_TYPE ? operator_type(text) : text));
        return true;
    }
    if (!parse_number(text, cell))
        return false;
    double number = cell_number(*cell);
    if (column->rule == AS_SHORT)
        *cell = cell_of_real(figure_shorten(number * (column->scale ? column->scale : 1)));
    if (column->rule == AS_INT && cell->type == CELL_REAL && number == trunc(number) && fabs(number) < 0x1p53)
        *cell = cell_of_int((int64_t)number);
    return column->rule != AS_INT || cell->type == CELL_INT;
}

static bool fill_cell(struct reading *reading, const struct raw_row *raw, size_t index, struct cell *cell)
{
    struct source *source = reading->source;
    const struct column *column = &source->columns[index];
    struct span text = column->cell < raw->count ? raw->cells[column->cell] : (struct span){ 0 };
    struct cell unused;
    if (column->rule == AS_COMPUTED || column->rule == AS_ONE) {
        *cell = cell_of_int(column->rule == AS_ONE);
        return true;
    }
    bool is_cut = !text.ptr && column->cell < raw->header_count;
    if (column->fallback && !is_cut && !span_trim(text).len)
        return parse_json(reading, span_of(column->fallback), cell);
    if (!text.ptr)
        return error_set(&source->error, &BAD_VALUE, "%s, line %zu: the row ends before its %s", source->name,
                         reading->csv.line, column->name);
    if (column->rule == AS_FOUND && !parse_number(text, &unused))
        reading->has_words[index] = true;
    const char *wanted = column->rule == AS_JSON  ? "JSON"
                         : column->rule == AS_INT ? "an integer"
                                                  : "a number";
    return parse_cell(reading, column, text, cell) ||
           error_set(&source->error, &BAD_VALUE, "%s, line %zu: %s must be %s, not '%.*s'", source->name,
                     reading->csv.line, column->name, wanted, (int)MIN(text.len, 40), text.ptr);
}

/* Takes the last row back, into an earlier one with the same key if there is one. */
static void merge_repeat(struct source *source)
{
    struct table *table = &source->sheet.table;
    struct cell *row = table_row(table, table->height - 1), *earlier = sheet_enter_last(&source->sheet);
    if (!earlier)
        return;
    for (size_t i = 1; i < table->width; i++)
        if (source->kind->repeats == ROWS_LAST_COUNTS)
            earlier[i] = row[i];
        else if (source->columns[i].rule == AS_ONE)
            earlier[i].integer++;
        else if (cell_is_number(row[i]))
            earlier[i] = cell_of_real(cell_number(earlier[i]) + cell_number(row[i]));
    table->height--;
    table->cells.count -= table->width;
}

static bool add_row(struct reading *reading)
{
    struct source *source = reading->source;
    const struct file_kind *kind = source->kind;
    struct csv *csv = &reading->csv;
    VECTOR_RESERVE(&csv->cells, csv->cells.count + 1);
    struct raw_row raw = { csv->cells.items, 0, reading->header_count };
    VECTOR_FOREACH (cell, &csv->cells)
        if (cell->len || kind->separator != ' ') /* any number of spaces is one separator */
            raw.cells[raw.count++] = *cell;
    if (kind->arrange && !kind->arrange(&raw))
        return true;
    struct cell *row = table_add_row(&source->sheet.table);
    for (size_t i = 0; i < source->sheet.table.width; i++)
        if (!fill_cell(reading, &raw, i, &row[i]))
            return false;
    if (kind->refine)
        kind->refine(row);
    for (size_t i = 0; i < source->sheet.table.width; i++)
        source->sums[i] += cell_number(row[i]);
    if (kind->repeats != ROWS_PLAIN)
        merge_repeat(source);
    return true;
}

static struct column *columns_of_header(struct source *source, const struct csv *csv)
{
    const struct file_kind *kind = source->kind;
    struct column *columns = arena_alloc(&source->arena, csv->cells.count, sizeof *columns);
    for (size_t i = 0; i < csv->cells.count; i++) {
        size_t known = columns_find_loosely(kind->columns, kind->width, csv->cells.items[i]);
        columns[i] =
            (struct column){ .name = arena_copy(&source->arena, csv->cells.items[i]).ptr,
                             .rule = known < kind->width ? kind->columns[known].rule : kind->by_header,
                             .cell = i,
                             .fallback = "null" };
    }
    return columns;
}

static bool begin(struct reading *reading, struct source *source)
{
    const struct file_kind *kind = source->kind;
    *reading = (struct reading){ source, { .input = source->input, .separator = kind->separator } };
    source->input = (struct input){ 0 };
    if (!kind->separator && !csv_next(&reading->csv, &source->error))
        return false;
    reading->header_count = reading->csv.cells.count;
    size_t width = source->sheet.table.width = kind->by_header ? reading->header_count : kind->width;
    source->columns = kind->by_header ? columns_of_header(source, &reading->csv) : kind->columns;
    source->sums = arena_alloc(&source->arena, width, sizeof *source->sums);
    reading->has_words = arena_alloc(&source->scratch, width, sizeof *reading->has_words);
    return true;
}

/* A spreadsheet saves an empty row as its commas. */
static bool is_empty(const struct csv *csv)
{
    VECTOR_FOREACH (cell, &csv->cells)
        if (cell->len)
            return false;
    return true;
}

bool source_read_rows(struct source *source)
{
    struct turn *turn = &source->turn;
    struct reading *reading = turn_resource(turn, sizeof *reading, release_reading);
    if (!reading->source && !begin(reading, source))
        return false;
    TURN_WHILE (turn, line, !reading->has_ended) {
        if (!csv_next(&reading->csv, turn->err) || !(is_empty(&reading->csv) || add_row(reading)))
            return false;
        reading->has_ended = !reading->csv.cells.count;
    }
    TURN_FOR (turn, i, source_height(source)) {
        struct cell *row = table_row(&source->sheet.table, i);
        for (size_t k = 0; k < source->sheet.table.width; k++)
            if (source->columns[k].rule == AS_FOUND && row[k].type == CELL_TEXT && !reading->has_words[k])
                parse_number(cell_span(row[k]), &row[k]);
        if (source->kind->finish)
            source->kind->finish(source, row);
    }
    return true;
}
