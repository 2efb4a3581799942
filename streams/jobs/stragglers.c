#include "streams/jobs/stragglers.h"

#include "base/emit.h"
#include "streams/jobs/stacks.h"

#define LEAST_RATIO 1.5    /* of its work to the usual rank's */
#define LEAST_SHARE 0.2    /* of the step, that the difference is */
#define LEAST_SECONDS 0.01 /* below which the scheduler's whims decide */
#define LEAST_LOST_SECONDS 1.0

enum { SLOW_WINDOWS = 2, GOOD_WINDOWS = 10 /* after which it is told afresh */ };

struct ranked {
    double work;
    const float *phases;
};

static int compare_work(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return (a->work > b->work) - (a->work < b->work);
}

/* The phases of the rank in the middle, or of the faster of two. NULL until most ranks have had a window. */
static const float *find_usual(const struct world *world)
{
    struct ranked *all = xcalloc(world->ranks.count, sizeof *all);
    size_t count = 0;
    for (size_t id = 0; id < world->ranks.count; id++) {
        const struct timings *timings = &world->ranks.items[id].timings;
        if (timings->windows && world_is_heard(&world->ranks.items[id]))
            all[count++] = (struct ranked){ timings_own_work(timings->typical), timings->typical };
    }
    qsort(all, count, sizeof *all, compare_work);
    const float *usual = count > world->ranks.count / 2 ? all[(count - 1) / 2].phases : NULL;
    free(all);
    return usual;
}

static double waiting_of(const float *phases)
{
    return phases[TIMING_WAIT] + phases[TIMING_DEVICE];
}

/* True if the rank has just become a straggler. */
static bool judge_window(struct rank_progress *rank, const float *usual)
{
    const struct timings *timings = &rank->timings;
    double work = timings_own_work(timings->typical), excess = work - timings_own_work(usual);
    bool is_slow = work >= LEAST_RATIO * timings_own_work(usual) && excess >= LEAST_SECONDS &&
                   excess >= LEAST_SHARE * (work + waiting_of(timings->typical)) &&
                   waiting_of(usual) - waiting_of(timings->typical) >= excess / 2;
    __auto_type lag = &rank->lag;
    int64_t steps = lag->slow_windows ? timings->typical_step - lag->judged_step : WINDOW_STEPS;
    if (!lag->slow_windows)
        lag->since_step = timings->typical_step - WINDOW_STEPS + 1;
    lag->judged = timings->windows;
    lag->judged_step = timings->typical_step;
    lag->slow_windows = is_slow ? lag->slow_windows + 1 : 0;
    lag->good_windows = is_slow ? 0 : lag->good_windows + 1;
    lag->lost_seconds = is_slow ? lag->lost_seconds + excess * (double)steps : 0;
    bool is_new =
        !lag->is_told && lag->slow_windows >= SLOW_WINDOWS && lag->lost_seconds >= LEAST_LOST_SECONDS;
    lag->is_told = is_new || (lag->is_told && lag->good_windows < GOOD_WINDOWS);
    return is_new;
}

static void emit_phases(struct buffer *out, const char *key, const float *phases)
{
    emit_object(out, key);
    for (size_t i = 0; i < PHASE_COUNT; i++)
        emit_double(out, TIMING_NAMES[i], phases[i]);
    emit_object_end(out);
}

static void tell(struct rank_progress *slowest, struct rank_list *ranks, const float *usual)
{
    struct buffer json = { 0 };
    emit_object(&json, NULL);
    stacks_emit_ranks(&json, ranks);
    emit_int(&json, "since_step", slowest->lag.since_step);
    emit_int(&json, "step", slowest->lag.judged_step);
    emit_phases(&json, "own", slowest->timings.typical);
    emit_phases(&json, "usual", usual);
    emit_object_end(&json);
    struct blob *blob = blob_copy(buffer_span(&json));
    world_instruct(slowest, "straggler", blob);
    blob_release(blob);
    buffer_free(&json);
}

void stragglers_judge(struct world *world)
{
    const float *usual = world->ranks.count > 1 ? find_usual(world) : NULL;
    struct rank_progress *slowest = NULL;
    struct rank_list found = { 0 };
    for (size_t id = 0; usual && id < world->ranks.count; id++) {
        struct rank_progress *rank = &world->ranks.items[id];
        if (rank->lag.judged == rank->timings.windows || !judge_window(rank, usual))
            continue;
        stacks_list_rank(&found, id);
        if (!slowest || timings_own_work(rank->timings.typical) > timings_own_work(slowest->timings.typical))
            slowest = rank;
    }
    if (slowest)
        tell(slowest, &found, usual);
}
