#include "streams/jobs/hangs.h"

#include "test/unit/unit.h"

enum { WORLD = 1, LEFT, RIGHT, BARRIER = 7, ALL_REDUCE };

/* Its latest in the three groups are `begun`, and it waits in that of `group`. */
static void wait_in(struct world *world, size_t id, int64_t group, int64_t signature, const int64_t begun[3],
                    double seconds)
{
    struct collective all[] = { { WORLD, begun[0] }, { LEFT, begun[1] }, { RIGHT, begun[2] } }, own[3];
    struct progress_report report = { ACTIVITY_WAITING, seconds, seconds, .begun = own };
    struct error err;
    report.waits_in = (struct collective){ group, group ? begun[group - 1] : 0, signature };
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i].number >= 0)
            own[report.begun_count++] = all[i];
    assert_true(world_take_report(world, id, &report, &err));
}

static void be(struct world *world, size_t id, enum activity activity, double seconds, bool is_in_loop)
{
    struct error err;
    assert_true(world_take_report(
        world, id, &(struct progress_report){ activity, seconds, seconds, 0.1, is_in_loop }, &err));
}

/* `culprits` has a bit for each rank. */
static void expect(struct world *world, enum hang_cause cause, unsigned culprits)
{
    unsigned found = 0;
    hangs_judge(world);
    for (size_t id = 0; id < world->ranks.count; id++)
        found |= (unsigned)world->ranks.items[id].is_culprit << id;
    assert_int_equal(world->hang.cause, cause);
    assert_int_equal(cause ? found : 0, culprits);
}

#define BEGUN(...) ((const int64_t[]){ __VA_ARGS__ })

TEST(a_cycle_is_a_deadlock_while_other_ranks_train_on)
{
    struct world world = { 0 };
    world_begin(&world, 4);
    wait_in(&world, 0, LEFT, BARRIER, BEGUN(5, 3, -1), 10);
    wait_in(&world, 1, WORLD, ALL_REDUCE, BEGUN(6, 2, -1), 2);
    be(&world, 2, ACTIVITY_BUSY, 10, true);
    be(&world, 3, ACTIVITY_MOVING, 0, true);
    expect(&world, HANG_NONE, 0);
    wait_in(&world, 1, WORLD, ALL_REDUCE, BEGUN(6, 2, -1), 10);
    expect(&world, HANG_DEADLOCK, 0x3);
    world_clear(&world);
}

TEST(a_rank_in_the_same_call_is_in_the_deadlock_though_its_report_is_late)
{
    struct world world = { 0 };
    world_begin(&world, 4);
    wait_in(&world, 0, LEFT, BARRIER, BEGUN(5, 3, -1), 10);
    for (size_t id = 1; id < 3; id++)
        wait_in(&world, id, WORLD, ALL_REDUCE, BEGUN(6, 2, -1), 10);
    wait_in(&world, 3, RIGHT, ALL_REDUCE, BEGUN(5, -1, 6), 10);
    world.ranks.items[2].heard_at -= 2;
    expect(&world, HANG_DEADLOCK, 0x7);
    world_clear(&world);
}

TEST(a_chain_that_ends_at_a_busy_rank_is_no_hang_however_long)
{
    struct world world = { 0 };
    world_begin(&world, 3);
    wait_in(&world, 0, LEFT, BARRIER, BEGUN(5, 3, -1), 1e5);
    wait_in(&world, 1, RIGHT, ALL_REDUCE, BEGUN(5, 2, 9), 1e5);
    for (enum activity activity = ACTIVITY_MOVING; activity <= ACTIVITY_PAUSED; activity++) {
        be(&world, 2, activity, 1e5, true);
        expect(&world, HANG_NONE, 0);
    }
    be(&world, 2, ACTIVITY_IDLE, 29, false);
    expect(&world, HANG_NONE, 0);
    be(&world, 2, ACTIVITY_IDLE, 31, false);
    expect(&world, HANG_IDLE, 0x4);
    world_clear(&world);
}

TEST(one_collective_that_all_have_begun_is_no_deadlock_unless_the_calls_differ)
{
    struct world world = { 0 };
    world_begin(&world, 2);
    for (size_t id = 0; id < 2; id++)
        wait_in(&world, id, WORLD, ALL_REDUCE, BEGUN(5, 0, 0), 20);
    expect(&world, HANG_NONE, 0);
    for (size_t id = 0; id < 2; id++)
        wait_in(&world, id, WORLD, ALL_REDUCE, BEGUN(5, 0, 0), 40);
    expect(&world, HANG_COLLECTIVE, 0);
    wait_in(&world, 1, WORLD, BARRIER, BEGUN(5, 0, 0), 40);
    expect(&world, HANG_DEADLOCK, 0x3);
    world_clear(&world);
}

TEST(without_groups_it_takes_every_rank_to_prove_a_deadlock)
{
    struct world world = { 0 };
    world_begin(&world, 3);
    wait_in(&world, 0, 0, BARRIER, BEGUN(-1, -1, -1), 10);
    wait_in(&world, 1, 0, ALL_REDUCE, BEGUN(-1, -1, -1), 10);
    expect(&world, HANG_NONE, 0);
    wait_in(&world, 2, 0, ALL_REDUCE, BEGUN(-1, -1, -1), 10);
    expect(&world, HANG_DEADLOCK, 0x7);
    world_clear(&world);
}

TEST(a_lone_process_hangs_only_in_its_loop_or_its_loader_and_slow_steps_get_longer)
{
    struct world world = { 0 };
    world_begin(&world, 1);
    be(&world, 0, ACTIVITY_IDLE, 1e5, false);
    expect(&world, HANG_NONE, 0);
    be(&world, 0, ACTIVITY_IDLE, 31, true);
    expect(&world, HANG_IDLE, 0x1);
    be(&world, 0, ACTIVITY_LOADING, 31, false);
    expect(&world, HANG_IDLE, 0x1);
    world.ranks.items[0].usual_step_seconds = 2;
    expect(&world, HANG_NONE, 0);
    world_clear(&world);
}
