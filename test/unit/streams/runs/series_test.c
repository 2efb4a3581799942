#include "streams/runs/series.h"

#include "test/unit/unit.h"

enum { STEPS = 1500 };

/* The same samples in a plain array, by step. */
struct model {
    bool has[STEPS];
    struct sample samples[STEPS];
};

static void check_series(const struct series *series, const struct model *model)
{
    struct series_cursor cursor = SERIES_ALL;
    struct sample block[SERIES_BLOCK], found;
    size_t seen = 0, at = 0, count = 0;
    for (size_t i = 0; i < STEPS; i++) {
        if (!model->has[i])
            continue;
        if (at == count) {
            count = series_read(series, &cursor, block);
            at = 0;
        }
        assert_true(at < count);
        assert_memory_equal(&block[at++], &model->samples[i], sizeof found);
        found = series_at(series, seen++);
        assert_memory_equal(&found, &model->samples[i], sizeof found);
    }
    assert_int_equal(at, count);
    assert_int_equal(series_read(series, &cursor, block), 0);
    assert_int_equal(series->count, seen);
}

static void exercise(uint64_t seed, int64_t first_step, int64_t stride, uint64_t value_mask)
{
    struct model *model = xcalloc(1, sizeof *model);
    struct series series = { 0 };
    for (size_t round = 0, next = 0; round < 4000; round++) {
        uint64_t choice = unit_random(&seed) % 200;
        size_t at = choice < 150 ? next++ % STEPS : unit_random(&seed) % STEPS;
        int64_t step = (int64_t)((uint64_t)first_step + at * (uint64_t)stride);
        if (choice == 199) {
            size_t length = unit_random(&seed) % 400, last = MIN(at + length, STEPS - 1);
            series_erase(&series, step, (int64_t)((uint64_t)first_step + last * (uint64_t)stride));
            memset(model->has + at, 0, last - at + 1);
        } else if (choice == 198) {
            series_pack(&series);
            check_series(&series, model);
        } else {
            model->has[at] = true;
            model->samples[at] =
                (struct sample){ step, 1.7e9 + (double)round / 3, .place = unit_random(&seed) & value_mask };
            series_put(&series, model->samples[at]);
        }
    }
    check_series(&series, model);
    series_free(&series);
    free(model);
}

TEST(a_series_holds_every_bit_through_puts_and_erasures)
{
    for (uint64_t seed = 1; seed <= 3; seed++) {
        exercise(seed, 0, 1, UINT64_MAX);
        exercise(seed, -700, 10, 0xffffe0000000);
        exercise(seed, INT64_MIN, INT64_MAX / STEPS * 2, 0);
        exercise(seed, INT64_MAX - STEPS + 1, 1, 0xff);
    }
}
