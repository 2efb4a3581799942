#include "streams/tensor/check.h"
#include "streams/tensor/distance.h"
#include "test/unit/elements.h"
#include "test/unit/unit.h"

enum { COUNT = 10 }; /* a vector and a tail */

static const long double RAMP[COUNT] = { -4, -3, -2, -1, 0, 0, 1, 2, 3, 14 };
static const long double DOUBLED[COUNT] = { -8, -6, -4, -2, 0, 0, 2, 4, 6, 28 };
static const long double SPOILT[COUNT] = { 1, NAN, [9] = -INFINITY };

static const struct vector {
    enum condition_kind kind;
    const char *name;
    double value;
    const long double *x, *previous;
    bool hit;
    unsigned error_code;
    double actual;
} VECTORS[] = {
    { CONDITION_OVERFLOW, NULL, 0, RAMP, NULL, false, 0, NAN },
    { CONDITION_OVERFLOW, NULL, 0, SPOILT, NULL, true, 0, NAN },
    { CONDITION_OPERATOR_OVERFLOW, NULL, 0, SPOILT, NULL, false, 0, NAN },
    { CONDITION_TOO_LARGE, "max_gt", 14, RAMP, NULL, false, 0, 14 },
    { CONDITION_TOO_LARGE, "min_gt", -5, RAMP, NULL, true, 0, -4 },
    { CONDITION_TOO_LARGE, "abs_mean_gt", 2.9, RAMP, NULL, true, 0, 3 },
    { CONDITION_TOO_LARGE, "max_gt", 0, SPOILT, NULL, false, 3, NAN },
    { CONDITION_TOO_SMALL, "mean_lt", 1, RAMP, NULL, false, 0, 1 },
    { CONDITION_ALL_ZERO, "zero_percentage_ge", 20, RAMP, NULL, true, 0, 20 },
    { CONDITION_RANGE, "max_min_gt", 17, RAMP, NULL, true, 0, 18 },
    { CONDITION_RANGE, "range_percentage_lt", 100, RAMP, NULL, false, 0, 100 },
    { CONDITION_CHANGE_TOO_LARGE, "abs_mean_update_ratio_gt", 0.9, DOUBLED, RAMP, true, 0, 3 / (3 + 1e-9) },
    { CONDITION_CHANGE_TOO_LARGE, "abs_mean_update_ratio_gt", 0, RAMP, SPOILT, false, 0, NAN },
    { CONDITION_CHANGE_TOO_SMALL, "abs_mean_update_ratio_lt", 1, SPOILT, NULL, false, 7, NAN },
    { CONDITION_NOT_CHANGED, "rtol", 1e-5, RAMP, RAMP, true, 0, NAN },
    { CONDITION_NOT_CHANGED, "rtol", 0.5, RAMP, DOUBLED, true, 0, NAN },
    { CONDITION_NOT_CHANGED, "rtol", 0.5, DOUBLED, RAMP, false, 0, NAN },
};

TEST(check_gives_each_vector_its_verdict)
{
    struct arena arena = { 0 };
    struct shape shape = { 1, { COUNT } };
    for (const struct vector *want = VECTORS; want < VECTORS + COUNT_OF(VECTORS); want++) {
        struct condition condition = { .kind = want->kind };
        assert_true(!want->name || condition_add(&condition, span_of(want->name), want->value));
        struct check *check = check_new(DT_FLOAT32, want->previous ? PAST_PRESENT : PAST_MISSING, DT_FLOAT16);
        size_t number = check_add_condition(check, &condition);
        check_feed(check, tensor_address(tensor_of(&arena, DT_FLOAT32, shape, want->x), 0),
                   tensor_address(tensor_of(&arena, DT_FLOAT16, shape, want->previous), 0), COUNT);
        struct verdict got = check_verdict(check, number);
        double actual = got.parameters[0].actual_value;
        assert_int_equal(got.hit, want->hit);
        assert_int_equal(got.error_code, want->error_code);
        assert_true(isnan(want->actual) ? isnan(actual) : fabs(actual - want->actual) < 1e-12);
        check_free(check);
    }
    arena_release(&arena);
}

TEST(check_keeps_conditions_apart_across_pieces)
{
    struct arena arena = { 0 };
    struct tensor *ramp = tensor_of(&arena, DT_INT32, (struct shape){ 1, { 5000 } }, NULL);
    struct check *check = check_new(DT_INT32, PAST_NO_HISTORY, DT_UNDEFINED);
    for (int i = 1; i <= 2; i++) {
        struct condition range = { .kind = CONDITION_RANGE };
        condition_add(&range, SPAN("range_percentage_gt"), 30);
        condition_add(&range, SPAN("range_end_inclusive"), 1000 * i - 1);
        check_add_condition(check, &range);
    }
    check_add_condition(check, &(struct condition){ .kind = CONDITION_NOT_CHANGED });
    assert_int_equal(check_verdict(check, 2).error_code, 0);
    check_feed(check, tensor_address(ramp, 0), NULL, 1501);
    check_feed(check, tensor_address(ramp, 1501), NULL, 3499);
    assert_true(!check_verdict(check, 0).hit && check_verdict(check, 0).parameters[0].actual_value == 20);
    assert_true(check_verdict(check, 1).hit && check_verdict(check, 1).parameters[0].actual_value == 40);
    assert_int_equal(check_verdict(check, 2).error_code, CONDITION_ERROR_NO_HISTORY);
    check_free(check);
    arena_release(&arena);
}

static struct distance distance_between(const struct tensor *a, const struct tensor *b, double atol)
{
    struct distance distance = { a->type, b->type, .atol = atol };
    distance_add(&distance, tensor_address(a, 0), tensor_address(b, 0), a->stats.count);
    return distance;
}

TEST(distance_finds_the_first_of_the_largest_errors)
{
    struct arena arena = { 0 };
    struct shape shape = { 1, { 5000 } };
    struct tensor *a = tensor_of(&arena, DT_FLOAT32, shape, NULL),
                  *b = tensor_of(&arena, DT_INT16, shape, NULL);
    float *values = (void *)a->data->data;
    values[7] += 0.25F;
    values[1500] -= 3;
    values[4000] += 3;
    struct distance got = distance_between(a, b, 0.25);
    assert_true(got.beyond == 2 && got.largest_error == 3 && got.largest_at == 1500);
    assert_true(got.largest_a == 1497 && got.largest_b == 1500);
    arena_release(&arena);
}

TEST(distance_handles_nonfinite_and_huge_elements)
{
    struct arena arena = { 0 };
    struct distance got =
        distance_between(ROW_OF(&arena, DT_FLOAT32, NAN, INFINITY, 1, NAN, 3, 4, 0, 0),
                         ROW_OF(&arena, DT_FLOAT32, NAN, INFINITY, INFINITY, 0, 4, 3, 0, 0), 1);
    assert_true(got.beyond == 2 && isinf(got.largest_error) && got.largest_at == 2);
    assert_true(fabs(distance_cosine(&got) - 24.0 / 25) < 1e-15);
    got = distance_between(ROW_OF(&arena, DT_INT64, INT64_MAX), ROW_OF(&arena, DT_INT64, INT64_MAX - 1), 0);
    assert_true(got.beyond == 1 && got.largest_error == 1);
    arena_release(&arena);
}
