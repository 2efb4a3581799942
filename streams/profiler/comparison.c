#include "streams/profiler/comparison.h"

#include "streams/profiler/figures.h"

static bool add_side(struct turn *turn, struct sheet *changes, size_t name_column,
                     struct comparison_side side, size_t into)
{
    TURN_FOR (turn, i, parsed_file_height(side.file), return false) {
        const struct cell *from = parsed_file_row(side.file, i);
        struct cell *row = sheet_row(changes, cell_span(from[name_column]));
        row[into] = cell_of_real(cell_number(row[into]) + cell_number(from[side.column]));
        double difference = figure_round(cell_number(row[CHANGE_VALUE]) - cell_number(row[CHANGE_BASE]), 6);
        row[CHANGE_DIFFERENCE] = cell_of_real(difference);
        if (cell_number(row[into]))
            row[CHANGE_SIZE] = cell_of_real(0);
        if (row[CHANGE_SIZE].type != CELL_NULL)
            row[CHANGE_SIZE].real = fabs(difference);
    }
    return true;
}

const struct table_selection *comparison_make(struct turn *turn, const struct operator_table *table,
                                              struct comparison_side base, struct comparison_side other,
                                              size_t limit)
{
    static struct cell zero = { CELL_INT };
    static struct table_test has_figure = { CHANGE_SIZE, TABLE_AT_LEAST, &zero, 1 };
    struct sheet *changes = sheet_for_turn(turn, CHANGE_WIDTH);
    if (!add_side(turn, changes, table->name_column, base, CHANGE_BASE) ||
        !add_side(turn, changes, table->name_column, other, CHANGE_VALUE))
        return NULL;
    return sheet_select(
        turn, changes, (struct table_query){ &has_figure, 1, TABLE_DESCENDING, CHANGE_SIZE, .limit = limit });
}
