/* Rows of cells, and the one way to filter, sort and page them.
 *
 * A query gives back row numbers. So whoever keeps richer records needs only a table of the columns that
 * the query names, with the rows in the order that should break ties. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "streams/table/cell.h"

/* Set `width` and leave the rest zero. */
struct table {
    size_t width;
    size_t height;
    VECTOR(struct cell) cells;
};

/* Appends a row of nulls. Its address lasts until the next one is added. */
struct cell *table_add_row(struct table *table);
void table_free(struct table *table);

static inline struct cell *table_row(const struct table *table, size_t row)
{
    return table->cells.items + row * table->width;
}

enum table_operator {
    TABLE_IN, /* with one operand, this is equality */
    TABLE_NOT_IN,
    TABLE_CONTAINS, /* the cell is text, and one of the operands occurs in it, in any case */
    /* These take one operand. They compare numbers with numbers and text with text, and fail other pairs. */
    TABLE_LESS,
    TABLE_AT_MOST,
    TABLE_GREATER,
    TABLE_AT_LEAST,
};

struct table_test {
    size_t column;
    enum table_operator op;
    struct cell *operands; /* the query reorders them */
    size_t count;
};

/* All zeros asks for every row, in the table's order. */
struct table_query {
    struct table_test *tests; /* a row must pass them all */
    size_t test_count;
    enum { TABLE_UNSORTED, TABLE_ASCENDING, TABLE_DESCENDING } order; /* ties keep the table's order */
    size_t sort_column;
    size_t skip;
    size_t limit; /* 0 for no limit */
};

struct table_selection {
    /* Once table_select_step has returned true: */
    size_t matches; /* before paging */
    const uint32_t *rows;
    size_t count;

    const struct table *table;
    struct table_query query;
    size_t next_row;
    uint32_t *kept; /* the first `room` matches so far; while sorting, a heap with the last on top */
    size_t room;
    size_t heap_len;
};

/* The selection lives in the arena. The table and the tests must last, unchanged, until it is complete. */
struct table_selection *table_select(struct arena *arena, const struct table *table,
                                     struct table_query query);

enum outcome table_select_step(struct table_selection *self);
