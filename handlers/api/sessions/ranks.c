/* The ranks of a job: a page of them, where each one is, and where their time goes. */
#include <math.h>

#include "base/clock.h"
#include "handlers/api/sessions/lookup.h"
#include "streams/jobs/hangs.h"
#include "streams/jobs/stacks.h"

#define ANSWER_SECONDS 2.0 /* for a stack, beyond the time between a rank's reports */

enum { MOST_LISTED = 4096, MOST_GROUPS = 100, MOST_ROWS = 256 };

static enum outcome list_ranks(struct request *req)
{
    const struct session *session = session_of(req);
    size_t first = MIN((uint64_t)parameter_int(req, "offset"), session->ranks.count);
    size_t end = MIN(first + (size_t)parameter_int(req, "limit"), session->ranks.count);
    struct buffer *out = reply_begin(req);
    emit_array(out, "ranks");
    for (size_t at = first; at < end; at++)
        session_emit_rank(out, session, session->ranks.items[at]);
    emit_array_end(out);
    emit_uint(out, "total", session->ranks.count);
    return reply_end(req);
}

static enum outcome show_stacks(struct request *req)
{
    struct world *world = &session_of(req)->world;
    if (!world->ranks.count)
        return error_set(&req->error, &DEBUGGER_BAD_VALUE,
                         "only a live job with stepscope's Python library has stacks");
    double *asked_at = req->state;
    if (!asked_at) {
        req->state = asked_at = ARENA_NEW(&req->arena, double);
        *asked_at = clock_steady();
        world_ask_for_stacks(world);
    }
    if (world->stacks_owed && !req->timed_out)
        return request_park(req, &world->stack_waiters, ANSWER_SECONDS + 1.5 * MAX(world_interval(world), 1));
    struct buffer *out = reply_begin(req);
    emit_string(out, "hang", hangs_cause_name(world->hang.cause));
    stacks_emit(out, world, *asked_at, (size_t)parameter_int(req, "limit"));
    return reply_end(req);
}

/* The choices of "measure" are the measures and two sums. */
enum { CHOICE_WORK, CHOICE_STEP, CHOICE_FIRST_MEASURE };

static double value_of(const struct time_bucket *bucket, int64_t choice)
{
    if (choice >= CHOICE_FIRST_MEASURE)
        return bucket->means[choice - CHOICE_FIRST_MEASURE];
    double waiting = bucket->means[TIMING_WAIT] + bucket->means[TIMING_DEVICE];
    return timings_own_work(bucket->means) + (choice == CHOICE_STEP ? waiting : 0);
}

/* The map's shape is fixed in its first turn, though steps go on coming. */
struct heat_map {
    size_t next, end, ranks_per_row, columns;
    unsigned shift;
    double sums[PHASE_COUNT], steps;
};

static void begin_map(struct request *req, struct heat_map *map, const struct session *session)
{
    const struct world *world = &session->world;
    int64_t last_step = 0;
    map->next = MIN((uint64_t)parameter_int(req, "first"), world->ranks.count);
    map->end = parameter_is_given(req, "last")
                   ? MIN((uint64_t)parameter_int(req, "last") + 1, world->ranks.count)
                   : world->ranks.count;
    map->end = MAX(map->end, map->next);
    map->ranks_per_row = MAX((map->end - map->next + (size_t)parameter_int(req, "rows") - 1) /
                                 (size_t)parameter_int(req, "rows"),
                             1);
    for (size_t id = 0; id < world->ranks.count; id++) {
        map->shift = MAX(map->shift, world->ranks.items[id].timings.shift);
        last_step = MAX(last_step, world->ranks.items[id].timings.last_step);
    }
    map->columns = last_step ? ((size_t)last_step >> map->shift) + 1 : 0;
    struct buffer *out = reply_begin(req);
    emit_int(out, "steps_per_column", (int64_t)1 << map->shift);
    emit_int(out, "last_step", last_step);
    emit_array(out, "rows");
}

/* A cell has the largest value of the row's ranks, so that one slow rank among hundreds still shows. */
static void emit_row(struct request *req, struct heat_map *map, const struct world *world)
{
    struct buffer *out = reply_json(req);
    size_t end = MIN(map->next + map->ranks_per_row, map->end),
           buckets = timings_bucket_count(world->ranks.count);
    int64_t choice = parameter_int(req, "measure");
    emit_object(out, NULL);
    emit_uint(out, "first", map->next);
    emit_uint(out, "last", end - 1);
    emit_array(out, "values");
    for (size_t column = 0; column < map->columns; column++) {
        double most = NAN;
        for (size_t id = map->next; id < end; id++) {
            const struct timings *timings = &world->ranks.items[id].timings;
            unsigned shift = MAX(map->shift, timings->shift);
            struct time_bucket bucket = timings_at(timings, buckets, shift, column >> (shift - map->shift));
            if (bucket.steps)
                most = fmax(most, value_of(&bucket, choice));
            for (size_t phase = 0; phase < PHASE_COUNT; phase++)
                map->sums[phase] += (double)bucket.means[phase] * bucket.steps;
            map->steps += bucket.steps;
        }
        emit_double_as(out, NULL, (float)most, NONFINITE_AS_NULL);
    }
    emit_array_end(out);
    emit_object_end(out);
    map->next = end;
}

static enum outcome show_timings(struct request *req)
{
    const struct session *session = session_of(req);
    if (!req->state)
        begin_map(req, req->state = ARENA_NEW(&req->arena, struct heat_map), session);
    struct heat_map *map = req->state;
    while (map->next < map->end && map->end <= session->world.ranks.count) {
        emit_row(req, map, &session->world);
        if (!task_has_time())
            return AGAIN;
    }
    struct buffer *out = reply_json(req);
    emit_array_end(out);
    emit_object(out, "phases");
    for (size_t phase = 0; phase < PHASE_COUNT; phase++)
        emit_double(out, TIMING_NAMES[phase], map->sums[phase] / fmax(map->steps, 1));
    emit_object_end(out);
    return reply_end(req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/ranks", list_ranks, "Lists the ranks, a page at a time.", "ranks total",
      PARAMETERS(OFFSET_ROW, { "limit", TAKES_INTEGER, "100", "The most ranks.", 0, MOST_LISTED }) },
    { HTTP_GET, "/stacks", show_stacks, "Asks each rank of a running or stuck job where it is, and groups those that are alike.",
      "hang groups group_count",
      PARAMETERS({ "limit", TAKES_INTEGER, "20", "The most groups.", 2, MOST_GROUPS }) },
    { HTTP_GET, "/timings", show_timings, "Gives a measure for ranks by steps, and the mean seconds of each phase.",
      "steps_per_column last_step rows phases",
      PARAMETERS({ "measure", TAKES_CHOICE, "work|step|data|forward|backward|update|other|wait|device|memory|device_memory",
                   "`work` is the step, less the waits for other ranks and for the device." },
                 { "first", TAKES_INTEGER, "0", "The first rank." },
                 { "last", TAKES_INTEGER, NULL, "The last rank." },
                 { "rows", TAKES_INTEGER, "64", "The most rows. A row of several ranks has their largest value.", 1, MOST_ROWS }) },
};
/* clang-format on */

const struct route_table RANK_ROUTES = { SESSION_PREFIX, ROUTES(routes), "Ranks", .prepare = lookup_session };
