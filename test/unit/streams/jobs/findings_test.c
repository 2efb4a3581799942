#include "streams/jobs/findings.h"

#include "test/unit/unit.h"

static struct finding nan_at(int64_t step, int64_t rank, enum level level)
{
    return (struct finding){ SPAN("nan"), step, rank, .level = level, .number = step };
}

TEST(ranks_that_saw_one_fault_share_a_finding_whatever_their_order)
{
    struct findings early = { 0 }, late = { 0 };
    assert_true(findings_add(&early, nan_at(3, 0, LEVEL_ERROR)));
    assert_false(findings_add(&early, nan_at(3, 5, LEVEL_ERROR)));
    findings_add(&late, nan_at(3, 5, LEVEL_ERROR));
    findings_add(&late, nan_at(3, 0, LEVEL_ERROR));
    assert_int_equal(late.list.count, 1);
    assert_int_equal(late.list.items->id, early.list.items->id);
    assert_int_equal(late.list.items->rank, 0);
    assert_int_equal(late.list.items->witnesses.count, 2);

    findings_add(&late, nan_at(3, 0, LEVEL_WARNING)); /* only one has recovered */
    assert_int_equal(late.list.items->level, LEVEL_ERROR);
    assert_int_equal(late.list.items->rank, 5);
    findings_clear(&early);
    findings_clear(&late);
}

TEST(the_origin_is_never_the_one_that_is_dropped)
{
    struct findings findings = { 0 };
    for (int64_t step = 1; step <= FINDINGS_MAX; step++) {
        struct finding lesser = nan_at(step, 1, step % 2 ? LEVEL_ERROR : LEVEL_WARNING);
        lesser.is_secondhand = step % 2;
        findings_add(&findings, lesser);
    }
    findings_add(&findings, nan_at(5000, 0, LEVEL_ERROR));
    assert_int_equal(findings.list.count, FINDINGS_MAX);
    assert_int_equal(findings.dropped, 1);
    assert_int_equal(findings.list.items[FINDINGS_MAX / 2].step, 5000);
    findings_clear(&findings);
}
