#include "streams/table/table.h"

#include <math.h>

#include "test/unit/unit.h"

static struct table_selection *select_all(struct arena *arena, const struct table *table,
                                          struct table_query query)
{
    struct table_selection *selection = table_select(arena, table, query);
    while (table_select_step(selection) == AGAIN)
        continue;
    return selection;
}

static void check(struct table_query query, const char *expected)
{
    const struct cell cells[] = {
        cell_of_text(SPAN("MatMul")), cell_of_int(12),   { 0 }, cell_of_real(12.0), cell_of_text(SPAN("12")),
        cell_of_json(SPAN("true")),   cell_of_real(-0.5)
    };
    struct arena arena = { 0 };
    struct table table = { .width = 1 };
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        *table_add_row(&table) = cells[i];
    const struct table_selection *selection = select_all(&arena, &table, query);
    char rows[COUNT_OF(cells)];
    for (size_t i = 0; i < selection->count; i++)
        rows[i] = (char)('0' + selection->rows[i]);
    assert_span_is(((struct span){ rows, selection->count }), expected);
    table_free(&table);
    arena_release(&arena);
}

static void check_test(enum table_operator op, struct cell operand, const char *expected)
{
    check((struct table_query){ &(struct table_test){ 0, op, &operand, 1 }, 1 }, expected);
}

TEST(table_tests_compare_like_with_like)
{
    check_test(TABLE_IN, cell_of_int(12), "13");
    check_test(TABLE_IN, (struct cell){ 0 }, "2");
    check_test(TABLE_NOT_IN, cell_of_text(SPAN("12")), "012356");
    check_test(TABLE_CONTAINS, cell_of_text(SPAN("tmU")), "0");
    check_test(TABLE_LESS, cell_of_int(12), "6");
    check_test(TABLE_AT_MOST, cell_of_int(12), "136");
    check_test(TABLE_GREATER, cell_of_text(SPAN("12")), "0");
    check_test(TABLE_AT_LEAST, cell_of_real(-0.5), "136");
}

TEST(table_sorts_stably_in_both_directions)
{
    check((struct table_query){ .order = TABLE_ASCENDING }, "2613405");
    check((struct table_query){ .order = TABLE_DESCENDING }, "5041362");
    check((struct table_query){ .order = TABLE_DESCENDING, .skip = 3, .limit = 3 }, "136");
    check((struct table_query){ .skip = 6, .limit = 3 }, "6");
    check((struct table_query){ .order = TABLE_ASCENDING, .skip = SIZE_MAX, .limit = SIZE_MAX }, "");
}

TEST(cells_compare_exactly)
{
    assert_true(cell_compare(cell_of_int(INT64_MAX - 1), cell_of_int(INT64_MAX)) < 0);
    assert_true(cell_compare(cell_of_real(NAN), cell_of_real(-INFINITY)) < 0);
}

TEST(table_pages_are_slices_of_the_whole_order)
{
    uint64_t seed = 7;
    struct arena arena = { 0 };
    struct table table = { .width = 1 };
    for (int i = 0; i < 20000; i++)
        *table_add_row(&table) = cell_of_int((int64_t)(unit_random(&seed) % 500));
    struct table_query query = { .order = TABLE_ASCENDING };
    const uint32_t *all = select_all(&arena, &table, query)->rows;
    for (size_t i = 1; i < table.height; i++) {
        int order = cell_compare(*table_row(&table, all[i - 1]), *table_row(&table, all[i]));
        assert_true(order < 0 || (order == 0 && all[i - 1] < all[i]));
    }
    for (query.limit = 100; query.skip < table.height; query.skip += 4900) {
        const struct table_selection *page = select_all(&arena, &table, query);
        assert_int_equal(page->matches, table.height);
        assert_memory_equal(page->rows, all + query.skip, query.limit * sizeof *all);
    }
    table_free(&table);
    arena_release(&arena);
}
