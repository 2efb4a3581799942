/* Reads a CSV or text file into a table, as its kind's columns describe. */

#include "proto/csv.h"
#include "streams/profiler/figures.h"
#include "streams/profiler/parsed_file.h"

struct reading {
    struct parsed_file *parsed;
    struct csv csv;
    struct json_index json;
    size_t header_count;
    bool *has_words; /* for each column that is AS_FOUND */
    bool has_ended;
};

static void release_reading(void *subject)
{
    struct reading *reading = subject;
    csv_close(&reading->csv);
    json_index_free(&reading->json);
}

static bool parse_number(struct span text, struct cell *cell)
{
    text = span_trim(text);
    *cell = cell_of_int(0);
    if (span_to_int(text, &cell->integer))
        return true;
    *cell = cell_of_real(0);
    return span_to_double(text, &cell->real);
}

/* `text` must last as long as the file. */
static bool parse_json(struct reading *reading, struct span text, struct cell *cell)
{
    const struct json_node *root = json_index_parse_all(&reading->json, text);
    *cell = sheet_cell_of(&reading->parsed->arena, root);
    return root != NULL;
}

static bool parse_cell(struct reading *reading, const struct column *column, struct span text,
                       struct cell *cell)
{
    struct arena *arena = &reading->parsed->arena;
    if (column->rule == AS_JSON)
        return parse_json(reading, arena_copy(arena, text), cell);
    if (column->rule == AS_TEXT || column->rule == AS_TYPE || column->rule == AS_FOUND) {
        *cell =
            cell_of_text(arena_copy(arena, column->rule == AS_TYPE ? parsed_file_operator_type(text) : text));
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
    struct parsed_file *parsed = reading->parsed;
    const struct column *column = &parsed->columns[index];
    struct span text = column->cell < raw->count ? raw->cells[column->cell] : (struct span){ 0 };
    struct cell unused;
    bool is_cut = !text.ptr && column->cell < raw->header_count;
    if (column->fallback && !is_cut && !span_trim(text).len)
        return parse_json(reading, span_of(column->fallback), cell);
    if (!text.ptr)
        return error_set(&parsed->error, &BAD_VALUE, "%s, line %zu: the row ends before its %s", parsed->name,
                         reading->csv.line, column->name);
    if (column->rule == AS_FOUND && !parse_number(text, &unused))
        reading->has_words[index] = true;
    const char *wanted = column->rule == AS_JSON  ? "JSON"
                         : column->rule == AS_INT ? "an integer"
                                                  : "a number";
    return parse_cell(reading, column, text, cell) ||
           error_set(&parsed->error, &BAD_VALUE, "%s, line %zu: %s must be %s, not '%.*s'", parsed->name,
                     reading->csv.line, column->name, wanted, (int)MIN(text.len, 40), text.ptr);
}

/* Takes the last row back, into an earlier one with the same key if there is one. */
static void merge_repeat(struct parsed_file *parsed)
{
    struct table *table = &parsed->sheet.table;
    struct cell *row = table_row(table, table->height - 1), *earlier = sheet_enter_last(&parsed->sheet);
    if (!earlier)
        return;
    for (size_t i = 1; i < table->width; i++)
        if (parsed->kind->repeats == ROWS_LAST_COUNTS)
            earlier[i] = row[i];
        else if (parsed->columns[i].rule == AS_ONE)
            earlier[i].integer++;
        else if (cell_is_number(row[i]))
            earlier[i] = cell_of_real(cell_number(earlier[i]) + cell_number(row[i]));
    table->height--;
    table->cells.count -= table->width;
}

static bool add_row(struct reading *reading)
{
    struct parsed_file *parsed = reading->parsed;
    const struct file_kind *kind = parsed->kind;
    struct csv *csv = &reading->csv;
    VECTOR_RESERVE(&csv->cells, csv->cells.count + 1);
    struct raw_row raw = { csv->cells.items, 0, reading->header_count };
    VECTOR_FOREACH (cell, &csv->cells)
        if (cell->len || kind->separator != ' ') /* any number of spaces is one separator */
            raw.cells[raw.count++] = *cell;
    if (kind->arrange && !kind->arrange(&raw))
        return true;
    struct cell *row = table_add_row(&parsed->sheet.table);
    for (size_t i = 0; i < parsed->sheet.table.width; i++) {
        enum cell_rule rule = parsed->columns[i].rule;
        if (rule == AS_COMPUTED || rule == AS_ONE)
            row[i] = cell_of_int(rule == AS_ONE);
        else if (!fill_cell(reading, &raw, i, &row[i]))
            return false;
    }
    if (kind->refine)
        kind->refine(row);
    for (size_t i = 0; i < parsed->sheet.table.width; i++)
        if (cell_is_number(row[i]))
            parsed->sums[i] += cell_number(row[i]);
    if (kind->repeats != ROWS_PLAIN)
        merge_repeat(parsed);
    return true;
}

static struct column *columns_of_header(struct parsed_file *parsed, const struct csv *csv)
{
    const struct file_kind *kind = parsed->kind;
    struct column *columns = arena_alloc(&parsed->arena, csv->cells.count, sizeof *columns);
    for (size_t i = 0; i < csv->cells.count; i++) {
        size_t known = parsed_file_column_loosely(kind->columns, kind->width, csv->cells.items[i]);
        columns[i] =
            (struct column){ .name = arena_copy(&parsed->arena, csv->cells.items[i]).ptr,
                             .rule = known < kind->width ? kind->columns[known].rule : kind->by_header,
                             .cell = i,
                             .fallback = "null" };
    }
    return columns;
}

static bool begin(struct reading *reading, struct parsed_file *parsed)
{
    const struct file_kind *kind = parsed->kind;
    *reading = (struct reading){ parsed, { .input = parsed->input, .separator = kind->separator } };
    parsed->input = (struct input){ 0 };
    if (!kind->separator && !csv_next(&reading->csv, &parsed->error))
        return false;
    reading->header_count = reading->csv.cells.count;
    size_t width = parsed->sheet.table.width = kind->by_header ? reading->header_count : kind->width;
    parsed->columns = kind->by_header ? columns_of_header(parsed, &reading->csv) : kind->columns;
    parsed->sums = arena_alloc(&parsed->arena, width, sizeof *parsed->sums);
    reading->has_words = arena_alloc(&parsed->scratch, width, sizeof *reading->has_words);
    return true;
}

/* A spreadsheet saves an empty row as its commas. */
static bool is_empty(const struct csv *csv)
{
    return !VECTOR_ANY(cell, &csv->cells, cell->len);
}

bool parsed_file_read_rows(struct parsed_file *parsed)
{
    struct turn *turn = &parsed->turn;
    struct reading *reading = turn_resource(turn, sizeof *reading, release_reading);
    if (!reading->parsed && !begin(reading, parsed))
        return false;
    TURN_WHILE (turn, line, !reading->has_ended, return false) {
        if (!csv_next(&reading->csv, turn->err) || !(is_empty(&reading->csv) || add_row(reading)))
            return false;
        reading->has_ended = !reading->csv.cells.count;
    }
    TURN_FOR (turn, i, parsed_file_height(parsed), return false) {
        struct cell *row = table_row(&parsed->sheet.table, i);
        for (size_t k = 0; k < parsed->sheet.table.width; k++)
            if (parsed->columns[k].rule == AS_FOUND && row[k].type == CELL_TEXT && !reading->has_words[k])
                parse_number(cell_span(row[k]), &row[k]);
        if (parsed->kind->finish)
            parsed->kind->finish(parsed, row);
    }
    return true;
}
