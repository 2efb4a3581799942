/* Ranks that run freely, with a collective in each step, are paused at random moments. */
#include "streams/debugger/target.h"

#include "streams/debugger/control.h"
#include "test/unit/sessions.h"

enum { MOST_RANKS = 4, MOST_MOVES = 5000 };

struct fake_rank {
    enum { COMPUTING, CALLING, ASKING } phase;
    int64_t step;   /* that it is computing, or has stopped at */
    int64_t passed; /* with no WaitCMD */
    bool is_free, is_stop_wanted, is_ready;
};

struct scene {
    uint64_t seed;
    struct session *session;
    size_t size;
    struct fake_rank ranks[MOST_RANKS];
};

static void compute(const struct scene *world, struct fake_rank *fake)
{
    for (size_t id = 0; id < world->size; id++)
        if (world->ranks[id].step < fake->step)
            return; /* it waits in the collective */
    if (fake->is_free && !fake->is_stop_wanted)
        fake->passed = fake->step++;
    else
        *fake = (struct fake_rank){ CALLING, fake->step, fake->passed };
}

static void ask(struct scene *world, struct fake_rank *fake, struct rank *rank)
{
    struct command *command = target_next_command(world->session, rank);
    if (command) {
        assert_int_equal(command->kind, COMMAND_RUN);
        *fake = (struct fake_rank){ COMPUTING, fake->step + 1, fake->step, command->sets_free };
        command_release(command);
    } else if (target_send_back(world->session, rank)) {
        fake->phase = CALLING;
        fake->is_ready = true;
    }
}

static void move(struct scene *world)
{
    size_t id = unit_random(&world->seed) % world->size;
    struct fake_rank *fake = &world->ranks[id];
    struct rank *rank = session_find_rank(world->session, (int64_t)id);
    struct job_report report = { .backend = SPAN("GPU"), .step = fake->step, .is_draft = !fake->is_ready };
    struct error err;
    if (fake->is_free && fake->passed && unit_random(&world->seed) % 4 == 0) { /* the sender's turn */
        target_pass(world->session, rank, fake->passed);
        fake->is_stop_wanted = target_wants_stop(world->session, rank);
    } else if (fake->phase == COMPUTING) {
        compute(world, fake);
    } else if (fake->phase == CALLING) {
        assert_true(target_stop(world->session, rank, &report, &err));
        fake->phase = ASKING;
    } else {
        ask(world, fake, rank);
    }
}

static void run_then_pause(struct scene *world)
{
    struct error err;
    for (size_t moves = 500 + unit_random(&world->seed) % 50; moves; moves--)
        move(world);
    for (size_t id = 0; id < world->size; id++)
        assert_true(world->ranks[id].is_free);
    assert_true(control_pause(world->session, &err));
    for (size_t moves = 0; world->session->state != STATE_WAITING; moves++) {
        assert_true(moves < MOST_MOVES);
        move(world);
    }
    for (size_t id = 0; id < world->size; id++) {
        assert_true(world->ranks[id].phase == ASKING && world->ranks[id].is_ready);
        assert_int_equal(world->ranks[id].step, world->session->job.step);
    }
    assert_true(control_continue(world->session, (struct run_plan){ RUN_STEP, RUN_FOREVER }, &err));
}

TEST(free_ranks_fall_into_step_and_none_is_left_in_a_collective)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct debugger *debugger = quiet_debugger();
        struct error err;
        struct scene world = { seed, debugger_add(debugger, &SESSION_NAMED, SPAN("job"), &err),
                               1 + seed % MOST_RANKS };
        for (size_t id = 0; id < world.size; id++) {
            join_session(world.session, id, world.size, true);
            world.ranks[id] = (struct fake_rank){ COMPUTING, 1, .is_free = true };
        }
        for (int round = 0; round < 3; round++)
            run_then_pause(&world);
        debugger_free(debugger);
    }
}
