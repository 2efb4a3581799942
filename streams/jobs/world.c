#include "streams/jobs/world.h"

#include <jansson.h>

#include "base/clock.h"

#define REPORTS_PER_SECOND 4096.0 /* of all of a job's ranks */
#define MISSED_REPORTS 4

static const char *const ACTIVITY_NAMES[] = { "absent",  "moving",  "busy",   "paused", "idle",
                                              "loading", "waiting", "silent", "lost",   "ended" };

const char *world_activity_name(enum activity activity)
{
    return ACTIVITY_NAMES[activity];
}

enum activity world_activity_named(struct span name)
{
    enum activity activity = name.len ? ACTIVITY_WAITING : ACTIVITY_MOVING;
    while (activity != ACTIVITY_MOVING && !span_is(name, ACTIVITY_NAMES[activity]))
        activity--;
    return activity;
}

double world_interval(const struct world *world)
{
    return (double)world->ranks.count / REPORTS_PER_SECOND;
}

/* A rank with nothing to tell reports once a second. */
static double longest_interval(const struct world *world)
{
    return MAX(world_interval(world), 1);
}

void world_begin(struct world *world, size_t count)
{
    assert(!world->ranks.count);
    world->ranks.items = xcalloc(count, sizeof *world->ranks.items);
    world->ranks.count = world->ranks.room = count;
}

static void drop_stack(struct world *world, struct rank_progress *rank)
{
    struct stack *stack = rank->stack;
    rank->stack = NULL;
    if (stack && !--stack->users) {
        map_remove(&world->stacks, (struct span){ stack->json, stack->len });
        free(stack);
    }
}

void world_clear(struct world *world)
{
    VECTOR_FOREACH (rank, &world->ranks) {
        drop_stack(world, rank);
        world_drop_instructions(rank);
        timings_clear(&rank->timings);
        VECTOR_FREE(&rank->begun);
        free(rank->host);
    }
    VECTOR_FREE(&world->ranks);
    map_free(&world->stacks);
    task_wake_all(&world->stack_waiters);
    *world = (struct world){ 0 };
}

static bool is_object(struct span text)
{
    json_t *json = json_loadb(text.ptr, text.len, 0, NULL);
    bool is = json_is_object(json);
    json_decref(json);
    return is;
}

/* Past MAX_DISTINCT_STACKS, a rank at yet another place is shown with none. */
static bool take_stack(struct world *world, struct rank_progress *rank, struct span json, struct error *err)
{
    struct stack *stack = map_get(&world->stacks, json);
    if (!stack && (json.len > STACK_MAX_BYTES || !is_object(json)))
        return error_set(err, &BAD_VALUE, "a stack is a JSON object of at most %d bytes", STACK_MAX_BYTES);
    if (!stack && world->stacks.count < MAX_DISTINCT_STACKS) {
        stack = xmalloc(sizeof *stack + json.len);
        *stack = (struct stack){ 0, json.len };
        json.ptr = memcpy(stack->json, json.ptr, json.len);
        map_insert(&world->stacks, json, NULL)->pointer = stack;
    }
    if (stack)
        stack->users++;
    drop_stack(world, rank);
    rank->stack = stack;
    return true;
}

static void note_stack(struct world *world, struct rank_progress *rank, double now)
{
    bool was_owed = world->stacks_owed && rank->stack_at < world->stacks_asked_at;
    rank->stack_at = now;
    if (was_owed && !--world->stacks_owed)
        task_wake_all(&world->stack_waiters);
}

void world_note_arrival(struct world *world, size_t id)
{
    struct rank_progress *rank = &world->ranks.items[id];
    world->greeted += rank->activity == ACTIVITY_ABSENT;
    rank->activity = ACTIVITY_MOVING;
    world->first_gone = world->first_gone == rank ? NULL : world->first_gone;
    rank->heard_at = clock_steady();
}

void world_note_departure(struct world *world, size_t id, bool is_lost)
{
    struct rank_progress *rank = &world->ranks.items[id];
    if (world_is_heard(rank))
        note_stack(world, rank, clock_steady());
    drop_stack(world, rank);
    rank->activity = is_lost ? ACTIVITY_LOST : ACTIVITY_ENDED;
    world->first_gone = world->first_gone ? world->first_gone : rank;
}

bool world_take_report(struct world *world, size_t id, const struct progress_report *report,
                       struct error *err)
{
    struct rank_progress *rank = &world->ranks.items[id];
    if (report->begun_count > MAX_PROCESS_GROUPS)
        return error_set(err, &OVER_LIMIT, "a rank tells of at most %d process groups", MAX_PROCESS_GROUPS);
    if (report->stack.len && !take_stack(world, rank, report->stack, err))
        return false;
    rank->heard_at = clock_steady();
    if (report->stack.len)
        note_stack(world, rank, rank->heard_at);
    rank->activity = report->activity;
    rank->still_seconds = report->still_seconds > 0 ? report->still_seconds : 0; /* and so never NaN */
    rank->idle_seconds = report->idle_seconds;
    rank->usual_step_seconds = report->usual_step_seconds;
    rank->is_in_loop = report->is_in_loop;
    rank->waits_in = report->waits_in;
    rank->begun.count = 0;
    for (size_t i = 0; i < report->begun_count; i++)
        VECTOR_PUSH(&rank->begun, report->begun[i]);
    if (report->host.len && !rank->host) {
        rank->host = xformat("%.*s", (int)MIN(report->host.len, 255), report->host.ptr);
        rank->pid = report->pid;
    }
    if (rank->activity >= ACTIVITY_IDLE || world->hang.told)
        world_judge_soon(world);
    return true;
}

void world_note_silence(struct world *world)
{
    double due = clock_steady() - MISSED_REPORTS * longest_interval(world);
    for (size_t id = 0; id < world->ranks.count; id++)
        if (world_is_heard(&world->ranks.items[id]) && world->ranks.items[id].heard_at < due)
            world->ranks.items[id].activity = ACTIVITY_SILENT;
}

void world_judge_soon(struct world *world)
{
    if (!(world->judge_at > 0))
        world->judge_at = clock_steady() + longest_interval(world) / 8;
}

void world_instruct(struct rank_progress *rank, const char *name, struct blob *json)
{
    struct instruction *place = VECTOR_FIND(each, &rank->instructions, strcmp(each->name, name) == 0);
    place = place ? place : VECTOR_ADD(&rank->instructions);
    blob_release(place->json);
    *place = (struct instruction){ name, blob_pin(json) };
}

void world_instruct_all(struct world *world, const char *name, struct span json)
{
    struct blob *shared = blob_copy(json);
    for (size_t id = 0; id < world->ranks.count; id++)
        if (world_is_heard(&world->ranks.items[id]))
            world_instruct(&world->ranks.items[id], name, shared);
    blob_release(shared);
}

void world_drop_instructions(struct rank_progress *rank)
{
    VECTOR_FOREACH (each, &rank->instructions)
        blob_release(each->json);
    VECTOR_FREE(&rank->instructions);
}

void world_ask_for_stacks(struct world *world)
{
    world_note_silence(world);
    world_instruct_all(world, "stack", SPAN("{}"));
    world->stacks_asked_at = clock_steady();
    world->stacks_owed = 0;
    for (size_t id = 0; id < world->ranks.count; id++)
        world->stacks_owed += world_is_heard(&world->ranks.items[id]);
}
