#include "streams/profiler/steps.h"

#include <inttypes.h>

#include "streams/profiler/figures.h"
#include "streams/profiler/files.h"

static size_t find(const struct parsed_file *file, const char *column)
{
    return parsed_file_column_loosely(file->columns, file->sheet.table.width, span_of(column));
}

bool steps_have(const struct parsed_file *file, const char *column)
{
    return find(file, column) < file->sheet.table.width;
}

const struct parsed_file *steps_load(struct profile *profile, struct span device,
                                     const struct error_kind *if_absent)
{
    const struct parsed_file *file = profile_load(profile, &STEP_TRACE_FILE, device, if_absent);
    if (!file || !parsed_file_height(file) || steps_have(file, "total"))
        return file;
    return error_null(profile->turn.err, &PROFILE_BAD_TEXT, "%s, line 1: the header lacks the column 'total'",
                      file->name);
}

const struct cell *steps_row(const struct parsed_file *file, int64_t step, struct error *err)
{
    if (parsed_file_height(file) && step >= 0 && (uint64_t)step <= steps_count(file))
        return parsed_file_row(file, step ? (size_t)step - 1 : steps_count(file));
    return error_null(err, &PROFILE_NO_STEP, "%s has %zu steps, and no step %" PRId64, file->name,
                      steps_count(file), step);
}

struct cell steps_cell(const struct parsed_file *file, const struct cell *row, const char *column)
{
    size_t index = find(file, column);
    return index < file->sheet.table.width ? row[index] : (struct cell){ 0 };
}

static double ms_of(struct cell ticks)
{
    return figure_round(cell_number(ticks) / 1e5, 4);
}

double steps_ms(const struct parsed_file *file, const struct cell *row, const char *column)
{
    return ms_of(steps_cell(file, row, column));
}

struct step steps_read(const struct parsed_file *file, size_t row)
{
    const struct cell *cells = parsed_file_row(file, row);
    double total = steps_ms(file, cells, "total"), input = steps_ms(file, cells, "iteration_interval");
    double update = steps_ms(file, cells, "tail");
    return (struct step){
        (int64_t)row + 1, NAN, total, { input, MAX(total - input - update, 0), update, NAN, NAN }
    };
}

const char *steps_pass_column(const struct parsed_file *file)
{
    return steps_have(file, "fp") && !steps_have(file, "fp_and_bp") ? "fp" : "fp_and_bp";
}

/* An operation has three columns. Each fills one cell of its row. */
static void take_column(struct sheet *operations, struct span name, struct cell ticks)
{
    static const struct {
        struct span suffix;
        size_t cell;
    } parts[] = { { { "_start_point", 12 }, COLLECTIVE_START },
                  { { "_end_point", 10 }, COLLECTIVE_END },
                  { { "", 0 }, COLLECTIVE_LENGTH } };
    if (!span_starts_with(name, SPAN("stream_")))
        return;
    size_t part = 0;
    while (!span_ends_with(name, parts[part].suffix))
        part++;
    name.len -= parts[part].suffix.len;
    sheet_row(operations, name)[parts[part].cell] = cell_of_real(ms_of(ticks));
}

const struct table_selection *steps_collectives(struct turn *turn, const struct parsed_file *file,
                                                const struct cell *row)
{
    struct sheet *operations = sheet_for_turn(turn, COLLECTIVE_WIDTH), *streams = sheet_for_turn(turn, 1);
    TURN_FOR (turn, i, file->sheet.table.width, return NULL)
        take_column(operations, span_trim(span_of(file->columns[i].name)), row[i]);
    TURN_FOR (turn, i, sheet_height(operations), return NULL) {
        struct cell *each = sheet_at(operations, i);
        struct span rest = cell_span(each[COLLECTIVE_NAME]);
        span_cut(&rest, '_');
        if (cell_number(each[COLLECTIVE_START]) && cell_number(each[COLLECTIVE_END]) &&
            cell_number(each[COLLECTIVE_LENGTH])) {
            const struct cell *stream = sheet_row(streams, span_cut(&rest, '_'));
            each[COLLECTIVE_STREAM] = cell_of_int(stream - sheet_at(streams, 0));
        }
    }
    const struct table_selection *by_end = sheet_sort(turn, operations, COLLECTIVE_END);
    if (!by_end)
        return NULL;
    struct sheet *ran = sheet_for_turn(turn, COLLECTIVE_WIDTH);
    TURN_FOR (turn, i, by_end->count, return NULL)
        if (sheet_selected_row(by_end, i)[COLLECTIVE_STREAM].type != CELL_NULL)
            memcpy(table_add_row(&ran->table), sheet_selected_row(by_end, i),
                   COLLECTIVE_WIDTH * sizeof(struct cell));
    return sheet_sort(turn, ran, COLLECTIVE_STREAM);
}
