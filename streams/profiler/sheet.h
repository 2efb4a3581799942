/* A table whose rows can be found by the text in their first cell. */
#pragma once

#include "base/index.h"
#include "streams/profiler/turn.h"
#include "streams/table/table.h"

struct sheet {
    struct table table;
    struct index index; /* it is opened when the first key is entered */
};

/* An empty sheet that is the same on every run, as turn_state is. */
struct sheet *sheet_for_turn(struct turn *turn, size_t width);
void sheet_free(struct sheet *sheet);

static inline size_t sheet_height(const struct sheet *sheet)
{
    return sheet->table.height;
}

static inline struct cell *sheet_at(const struct sheet *sheet, size_t row)
{
    return table_row(&sheet->table, row);
}

struct cell *sheet_find(const struct sheet *sheet, struct span key); /* NULL if there is none */

/* The same, and quicker for keys that come in the sheet's own order. Start with `*next` at 0. */
struct cell *sheet_find_from(const struct sheet *sheet, struct span key, size_t *next);

/* For a row that was just added to the table: the earlier one with its key, or NULL, and then it can be
 * found. */
struct cell *sheet_enter_last(struct sheet *sheet);

static inline size_t sheet_memory(const struct sheet *sheet)
{
    return sheet->table.cells.count * sizeof(struct cell) + index_memory(&sheet->index);
}

/* The key's row, which is added if need be. The key must outlive the sheet. */
struct cell *sheet_row(struct sheet *sheet, struct span key);

/* Runs the query over as many turns as it takes. NULL when this one is over. */
const struct table_selection *sheet_select(struct turn *turn, const struct sheet *sheet,
                                           struct table_query query);

/* Every row, ascending by one column; ties keep their order. */
static inline const struct table_selection *sheet_sort(struct turn *turn, const struct sheet *sheet,
                                                       size_t column)
{
    return sheet_select(turn, sheet, (struct table_query){ .order = TABLE_ASCENDING, .sort_column = column });
}

static inline const struct cell *sheet_selected_row(const struct table_selection *selection, size_t index)
{
    return table_row(selection->table, selection->rows[index]);
}

/* Text stays in the index, unless it has escapes. */
struct cell sheet_cell_of(struct arena *arena, const struct json_node *node);
