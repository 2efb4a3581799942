#include "streams/table/table.h"

enum { WORK_PER_TURN = 4096 };

struct cell *table_add_row(struct table *table)
{
    table->cells.count += table->width;
    VECTOR_RESERVE(&table->cells, table->cells.count);
    return memset(table_row(table, table->height++), 0, table->width * sizeof(struct cell));
}

void table_free(struct table *table)
{
    VECTOR_FREE(&table->cells);
    table->height = 0;
}

static int compare_cells(const void *a, const void *b)
{
    return cell_compare(*(const struct cell *)a, *(const struct cell *)b);
}

static bool contains_any(struct cell cell, const struct table_test *test)
{
    for (size_t i = 0; cell.type == CELL_TEXT && i < test->count; i++)
        if (span_find_nocase(cell_span(cell), cell_span(test->operands[i])))
            return true;
    return false;
}

static bool passes(struct cell cell, const struct table_test *test)
{
    if (test->op == TABLE_CONTAINS)
        return contains_any(cell, test);
    if (test->op == TABLE_IN || test->op == TABLE_NOT_IN) {
        bool found = test->count && bsearch(&cell, test->operands, test->count, sizeof cell, compare_cells);
        return found == (test->op == TABLE_IN);
    }
    struct cell bound = test->operands[0];
    if (cell_is_number(cell) ? !cell_is_number(bound) : cell.type != CELL_TEXT || bound.type != CELL_TEXT)
        return false;
    int order = cell_compare(cell, bound);
    if (order == 0)
        return test->op == TABLE_AT_MOST || test->op == TABLE_AT_LEAST;
    return (order < 0) == (test->op == TABLE_LESS || test->op == TABLE_AT_MOST);
}

static bool comes_after(const struct table_selection *self, uint32_t a, uint32_t b)
{
    size_t column = self->query.sort_column;
    int order = cell_compare(table_row(self->table, a)[column], table_row(self->table, b)[column]);
    return order ? (order > 0) == (self->query.order == TABLE_ASCENDING) : a > b;
}

static void heap_push(struct table_selection *self, uint32_t row)
{
    size_t at = self->heap_len++;
    for (; at && comes_after(self, row, self->kept[(at - 1) / 2]); at = (at - 1) / 2)
        self->kept[at] = self->kept[(at - 1) / 2];
    self->kept[at] = row;
}

static void heap_replace_top(struct table_selection *self, uint32_t row)
{
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < self->heap_len; at = child) {
        child += child + 1 < self->heap_len && comes_after(self, self->kept[child + 1], self->kept[child]);
        if (!comes_after(self, self->kept[child], row))
            break;
        self->kept[at] = self->kept[child];
    }
    self->kept[at] = row;
}

/* Returns a measure of the work that it took. */
static size_t consider(struct table_selection *self, uint32_t row)
{
    size_t work = 1;
    for (size_t i = 0; i < self->query.test_count; i++) {
        const struct table_test *test = &self->query.tests[i];
        work += test->op == TABLE_CONTAINS ? test->count : 1;
        if (!passes(table_row(self->table, row)[test->column], test))
            return work;
    }
    bool has_room = self->matches < self->room;
    if (self->query.order == TABLE_UNSORTED) {
        if (has_room)
            self->kept[self->matches] = row;
    } else if (has_room) {
        heap_push(self, row);
    } else if (comes_after(self, self->kept[0], row)) {
        heap_replace_top(self, row);
    }
    self->matches++;
    return work;
}

struct table_selection *table_select(struct arena *arena, const struct table *table, struct table_query query)
{
    for (size_t i = 0; i < query.test_count; i++)
        if (query.tests[i].count > 1)
            qsort(query.tests[i].operands, query.tests[i].count, sizeof(struct cell), compare_cells);
    query.skip = MIN(query.skip, table->height);
    size_t rest = table->height - query.skip;
    size_t room = query.skip + (query.limit ? MIN(query.limit, rest) : rest);
    struct table_selection *self = ARENA_NEW(arena, struct table_selection);
    *self = (struct table_selection){
        .table = table, .query = query, .room = room, .kept = arena_alloc(arena, room + 1, sizeof(uint32_t))
    };
    return self;
}

enum outcome table_select_step(struct table_selection *self)
{
    size_t work = 0;
    while (work < WORK_PER_TURN && self->next_row < self->table->height)
        work += consider(self, (uint32_t)self->next_row++);
    for (; work < WORK_PER_TURN && self->heap_len > self->query.skip; work += 8) {
        uint32_t last = self->kept[0];
        heap_replace_top(self, self->kept[--self->heap_len]);
        self->kept[self->heap_len] = last;
    }
    size_t kept = MIN(self->matches, self->room), skip = MIN(self->query.skip, kept);
    self->rows = self->kept + skip;
    self->count = kept - skip;
    return work < WORK_PER_TURN ? DONE : AGAIN;
}
