/* Random people and random ranks against a session, with what must hold after every move. */
#include "streams/debugger/control.h"
#include "streams/debugger/ending.h"
#include "streams/debugger/target.h"
#include "streams/debugger/views.h"
#include "streams/debugger/watchlist.h"
#include "test/unit/sessions.h"

enum { MOST_RANKS = 3, MOVES = 400 };

struct fake_rank {
    enum { AWAY, WORKING, ASKING } phase;
    int64_t step;
    bool is_stepping;
    uint64_t known_watchpoints; /* a bit for each id */
};

struct scene {
    uint64_t seed;
    struct session *session;
    size_t size;
    struct fake_rank ranks[MOST_RANKS];
    int64_t step_limit; /* what the last continue allows */
};

static size_t pick(struct scene *world, size_t count)
{
    return unit_random(&world->seed) % MAX(count, 1);
}

static uint64_t listed_watchpoints(const struct session *session)
{
    uint64_t bits = 0;
    VECTOR_FOREACH (watchpoint, &session->watchpoints)
        bits |= (uint64_t)1 << (*watchpoint)->spec->id;
    return bits;
}

static void join(struct scene *world, size_t id)
{
    join_session(world->session, id, world->size, false);
    world->ranks[id] = (struct fake_rank){ WORKING };
}

static void stop(struct scene *world, struct fake_rank *fake, struct rank *rank)
{
    struct error err;
    fake->step += fake->is_stepping;
    if (fake->is_stepping && world->session->watchpoints.count && !pick(world, 6)) {
        struct hits hits = { 0 };
        struct graph *graph = rank->graphs.graphs.items[0];
        hits_add(&hits, (struct hit){ { graph, graph_operators(graph).items[0] },
                                      world->session->watchpoints.items[0]->spec });
        target_add_hits(world->session, rank, &hits);
        world->step_limit = fake->step;
    }
    assert_true(target_stop(world->session, rank,
                            &(struct job_report){ .backend = SPAN("GPU"), .step = fake->step }, &err));
    fake->phase = ASKING;
    fake->is_stepping = false;
}

static void obey(struct scene *world, struct fake_rank *fake, struct command *command)
{
    fake->phase = command->kind == COMMAND_EXIT ? AWAY : WORKING;
    if (command->kind == COMMAND_SET)
        fake->known_watchpoints |= (uint64_t)1 << command->spec->id;
    if (command->kind == COMMAND_DELETE)
        fake->known_watchpoints &= ~((uint64_t)1 << command->spec->id);
    if (command->kind == COMMAND_RUN) {
        assert_int_equal(fake->known_watchpoints, listed_watchpoints(world->session));
        fake->is_stepping = command->run.level == RUN_STEP;
        assert_true(fake->step + fake->is_stepping <= world->step_limit);
    }
    command_release(command);
}

/* True if the rank had anything to do. */
static bool move_rank(struct scene *world, size_t id)
{
    struct fake_rank *fake = &world->ranks[id];
    struct rank *rank = session_find_rank(world->session, (int64_t)id);
    struct command *command = fake->phase == ASKING ? target_next_command(world->session, rank) : NULL;
    if (command)
        obey(world, fake, command);
    else if (fake->phase == WORKING)
        stop(world, fake, rank);
    else
        return false;
    return true;
}

static void change_watchpoints(struct scene *world)
{
    struct session *session = world->session;
    struct error err;
    if (session->watchpoints.count && pick(world, 2))
        watchlist_delete(session, session->watchpoints.items[pick(world, session->watchpoints.count)]);
    else if (session->last_watchpoint_id < 63)
        watchlist_note_change(
            session,
            watchlist_add(session, (struct watch_spec){ .entry = catalogue_find(SPAN("tensor_overflow")) },
                          &err));
    watchlist_enable_recheck(session);
}

static void move_person(struct scene *world)
{
    struct session *session = world->session;
    enum state before = session->state;
    struct rank *rank = session->ranks.items[pick(world, session->ranks.count)];
    struct run_plan run = { RUN_STEP, pick(world, 3) ? 1 + (int64_t)pick(world, 3) : RUN_FOREVER };
    struct error err;
    switch (pick(world, 5)) {
    case 0:
        assert_int_equal(control_continue(session, run, &err), before == STATE_WAITING);
        if (before == STATE_WAITING)
            world->step_limit = run.steps == RUN_FOREVER ? INT64_MAX : session->job.step + run.steps;
        break;
    case 1:
        assert_int_equal(control_pause(session, &err), before == STATE_RUNNING);
        if (before == STATE_RUNNING)
            world->step_limit = MIN(world->step_limit, session->job.step + 1);
        break;
    case 2:
        assert_true(!control_recheck(session, &err) || before == STATE_WAITING);
        break;
    case 3:
        if (rank->graphs.graphs.count)
            views_ask(rank, LEVEL_BASE, &(struct tensor_key){ { rank->graphs.graphs.items[0], 1 } }, 1,
                      SPAN("{}"), &err);
        break;
    default:
        if (before == STATE_WAITING)
            change_watchpoints(world);
    }
}

static void check_ranks(const struct scene *world)
{
    for (const struct fake_rank *fake = world->ranks; fake < world->ranks + world->size; fake++) {
        assert_in_range(world->session->job.step - fake->step, 0, 1);
        if (world->session->state == STATE_WAITING)
            assert_true(!fake->is_stepping && fake->step == world->session->job.step);
    }
}

static void settle(struct scene *world)
{
    for (size_t id = 0, idle = 0; idle < 2 * world->size; id = (id + 1) % world->size)
        idle = move_rank(world, id) ? 0 : idle + 1;
}

static void play(uint64_t seed, size_t size, const struct session_traits *traits)
{
    struct debugger *debugger = quiet_debugger();
    struct error err;
    struct scene world = { seed,
                           traits->outlives_job ? debugger_add(debugger, traits, SPAN("job"), &err)
                                                : debugger_find(debugger, 0),
                           size };
    for (size_t id = 0; id < size; id++)
        join(&world, id);
    for (int move = 0; move < MOVES; move++) {
        if (pick(&world, 3))
            move_rank(&world, pick(&world, size));
        else
            move_person(&world);
        check_ranks(&world);
    }
    if (seed % 2) { /* it always comes to rest */
        while (world.session->state != STATE_WAITING && !control_pause(world.session, &err))
            move_rank(&world, pick(&world, size));
        settle(&world);
        assert_int_equal(world.session->state, STATE_WAITING);
        check_ranks(&world);
    }
    control_terminate(world.session);
    settle(&world);
    assert_int_equal(world.session->state, STATE_PENDING);
    assert_int_equal(world.session->ending, ENDED_TERMINATED);
    debugger_free(debugger);
}

TEST(random_commands_keep_a_session_sound)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        play(seed, 1, &SESSION_UNNAMED);
        play(seed, 1 + seed % MOST_RANKS, &SESSION_NAMED);
    }
}
