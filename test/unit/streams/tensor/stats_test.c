#include "streams/tensor/comparison.h"
#include "test/unit/elements.h"
#include "test/unit/unit.h"

TEST(stats_sort_every_float_type_into_six_classes)
{
    enum datatype types[] = { DT_FLOAT16, DT_BFLOAT16, DT_FLOAT32, DT_FLOAT64 };
    struct arena arena = { 0 };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct stats got =
            ROW_OF(&arena, types[i], 1, NAN, -0.0, -2.5, INFINITY, 0, -INFINITY, INFINITY, 9)->stats;
        assert_true(got.count == 9 && got.nan == 1 && got.pos_inf == 2 && got.neg_inf == 1);
        assert_true(got.negative == 1 && got.zero == 2 && got.positive == 2);
        assert_true(got.min == -2.5 && got.max == 9 && stats_mean(&got) == 1.5);
    }
    arena_release(&arena);
}

TEST(stats_keep_extreme_values_exact)
{
    struct arena arena = { 0 };
    struct stats got = ROW_OF(&arena, DT_INT64, INT64_MIN + 1, INT64_MAX, 1, 2, 3, 4, 5, 6)->stats;
    assert_true(got.min == INT64_MIN + 1 && got.max == INT64_MAX);
    assert_true(ROW_OF(&arena, DT_UINT64, UINT64_MAX - 1, 0, 1, 2, 3, 4, 5, 6)->stats.max == UINT64_MAX - 1);
    got = ROW_OF(&arena, DT_FLOAT64, DBL_MAX, DBL_MAX, DBL_MAX, DBL_MAX, 0, 0, 0, 0)->stats;
    assert_true(stats_mean(&got) == DBL_MAX / 2);
    arena_release(&arena);
}

TEST(stats_do_not_depend_on_where_the_data_was_cut)
{
    enum { COUNT = 10007 };
    static double values[COUNT];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT; i++)
        values[i] = (double)(int64_t)unit_random(&seed) / 3;
    struct span all = { (const char *)values, sizeof values };
    struct stats at_once = { .type = DT_FLOAT64 }, followed = at_once;
    stats_add(&at_once, values, COUNT);
    for (size_t length = 0; length < all.len; length += unit_random(&seed) % 5000)
        stats_follow(&followed, (struct span){ all.ptr, length });
    assert_in_range(followed.count, COUNT / 2, COUNT);
    struct error err;
    struct tensor *tensor =
        tensor_new(DT_FLOAT64, &(struct shape){ 1, { COUNT } }, blob_copy(all), &followed, &err);
    assert_true(tensor->stats.count == COUNT && tensor->stats.sum == at_once.sum);
    tensor_release(tensor);
}

TEST(tensor_refuses_data_that_does_not_fit_its_shape)
{
    struct shape shapes[] = { { 1, { 3 } }, { 2, { -1, -2 } }, { 3, { 1LL << 32, 1LL << 32, 2 } } };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        assert_null(tensor_new(DT_INT8, &shapes[i], blob_copy(SPAN("ab")), NULL, &err));
    assert_null(tensor_new(DT_STRING, &(struct shape){ 1, { 2 } }, blob_copy(SPAN("ab")), NULL, &err));
}

TEST(tensor_exports_bfloat16_as_float32)
{
    struct arena arena = { 0 };
    struct blob *data = NULL;
    assert_int_equal(tensor_export(ROW_OF(&arena, DT_BFLOAT16, 1.5, -INFINITY), &data), DONE);
    assert_int_equal(data->len, 8);
    assert_memory_equal(data->data, ((float[]){ 1.5F, -INFINITY }), 8);
    blob_release(data);
    arena_release(&arena);
}

static struct comparison compared(const struct tensor *current, const struct tensor *previous,
                                  double tolerance)
{
    struct comparison comparison = comparison_begin(current, previous, tolerance);
    while (comparison_step(&comparison) == AGAIN)
        continue;
    return comparison;
}

TEST(comparison_never_wraps)
{
    struct arena arena = { 0 };
    struct comparison got = compared(ROW_OF(&arena, DT_UINT64, 0, UINT64_MAX, 0, 0, 0, 0, 0, 0),
                                     ROW_OF(&arena, DT_UINT64, UINT64_MAX, 1, 0, 0, 0, 0, 0, 0), 0);
    assert_true(got.stats.min == -(long double)UINT64_MAX && got.stats.max == UINT64_MAX - 1);
    got = compared(ROW_OF(&arena, DT_BOOL, 0, 1), ROW_OF(&arena, DT_BOOL, 1, 1), 0);
    assert_true(comparison_element(&got, 0) == -1 && got.stats.zero == 1);
    arena_release(&arena);
}

TEST(comparison_zeroes_what_is_within_tolerance_of_the_largest_finite_difference)
{
    struct arena arena = { 0 };
    struct comparison got = compared(ROW_OF(&arena, DT_FLOAT32, -8, 4, 4.5, INFINITY, NAN, 1, 0, INFINITY),
                                     ROW_OF(&arena, DT_FLOAT32, 0, 0, 0, 0, 0, 0, 0, INFINITY), 0.5);
    assert_true(got.stats.zero == 3 && got.stats.positive == 1 && got.stats.negative == 1);
    assert_true(got.stats.pos_inf == 1 && got.stats.nan == 2 && got.stats.sum == -3.5);
    assert_true(comparison_element(&got, 1) == 0 && comparison_element(&got, 2) == 4.5);
    arena_release(&arena);
}
