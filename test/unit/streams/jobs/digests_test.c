#include "streams/jobs/digests.h"

#include "test/unit/unit.h"

static const struct digest_comparison *add(struct digests *digests, int32_t step, int64_t rank, double value,
                                           int64_t moment)
{
    struct error err;
    assert_true(digests_add(digests, (struct rank_digest){ SPAN("w"), step, moment, rank, value }, 3, &err));
    return digests->comparisons.items;
}

TEST(a_step_is_compared_once_every_rank_has_sent_it)
{
    struct digests digests = { 0 };
    const struct digest_comparison *found = NULL;
    for (int64_t rank = 2; rank >= 0; rank--) {
        assert_true(!found || !found->streak);
        for (int32_t step = 1; step <= 5; step++)
            found = add(&digests, step, rank, step + 1e-8 * (double)rank + (rank == 1 && step > 2), step);
    }
    assert_true(!found->is_equal && found->equal_steps == 2 && found->since_step == 3);
    assert_true(found->streak == 3 && found->last_step == 5 && found->rank == 2);
    digests_clear(&digests);
}

TEST(ranks_at_different_moments_are_not_compared)
{
    struct digests digests = { 0 };
    for (int64_t rank = 0; rank < 3; rank++)
        assert_int_equal(add(&digests, 1, rank, (double)rank, rank == 1)->streak, 0);
    digests_clear(&digests);
}

TEST(too_many_names_are_refused)
{
    struct digests digests = { 0 };
    struct error err;
    for (size_t length = 1; length <= DIGESTS_MAX_NAMES + 1; length++) {
        struct rank_digest digest = { { "abcdefghijkl", length }, -5 };
        assert_int_equal(digests_add(&digests, digest, 1, &err), length <= DIGESTS_MAX_NAMES);
    }
    digests_clear(&digests);
}
