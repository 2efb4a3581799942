#include "handlers/mindinsight/dashboard/thinning.h"

#include "test/unit/unit.h"

TEST(a_thinned_list_is_full_in_order_and_keeps_both_extremes)
{
    static const int64_t lengths[] = { 1, 2, 999, 1000, 1001, 1002, 1333, 2000, 70001 };
    struct thinning *thinning = xmalloc(sizeof *thinning);
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        int64_t length = lengths[i], high = (int64_t)(unit_random(&seed) % (uint64_t)length),
                low = length - 1 - high;
        struct series series = { 0 };
        for (int64_t step = 0; step < length; step++)
            series_put(&series, (struct sample){ step, 0, { step == high ? 9 : step == low ? -9 : 0 } });
        for (thinning_begin(thinning, &series); thinning_step(thinning, &series) == AGAIN;)
            continue;
        assert_int_equal(thinning->count, MIN(length, THINNING_LIMIT));
        assert_int_equal(thinning->chosen[thinning->count - 1].step, length - 1);
        int found = 0;
        for (size_t k = 0; k < thinning->count; k++) {
            assert_true(!k || thinning->chosen[k - 1].step < thinning->chosen[k].step);
            found += (thinning->chosen[k].step == high) + (thinning->chosen[k].step == low);
        }
        assert_int_equal(found, 2);
        series_free(&series);
    }
    free(thinning);
}
