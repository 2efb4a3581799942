#include "streams/jobs/hangs.h"

#include <math.h>

#include "base/clock.h"
#include "base/emit.h"
#include "streams/jobs/stacks.h"

#define DEADLOCK_SECONDS 4.0 /* for which all of its ranks have waited at once */
#define JOINING_SECONDS 2.0  /* for the other ranks to run into it, before it is told */
#define IDLE_SECONDS 30.0
#define IDLE_STEPS 20

enum { MOST_ROUNDS = 16, GROUPS_TOLD = 8 };

const char *hangs_cause_name(enum hang_cause cause)
{
    static const char *const names[] = { NULL, "deadlock", "idle", "collective" };
    return names[cause];
}

/* Reports come at different times. Only waits that span one moment can be a deadlock. */
static bool spans(const struct rank_progress *rank, double seconds, double moment)
{
    return rank->activity == ACTIVITY_WAITING && rank->heard_at >= moment &&
           rank->heard_at - seconds <= moment - DEADLOCK_SECONDS;
}

static struct span group_key(const struct collective *collective)
{
    return (struct span){ (const char *)collective, offsetof(struct collective, number) };
}

static struct span number_key(const struct collective *collective)
{
    return (struct span){ (const char *)collective, offsetof(struct collective, signature) };
}

/* Clears the suspects whose collective no other suspect holds up. Gives how many there were. */
static size_t clear_some(struct world *world)
{
    struct map least_begun = { 0 }, first_waiter = { 0 }; /* in the second, NULL is a mismatch */
    size_t cleared = 0;
    bool is_new;
    VECTOR_FOREACH (rank, &world->ranks) {
        if (!rank->is_culprit)
            continue;
        VECTOR_FOREACH (begun, &rank->begun) {
            struct map_entry *least = map_insert(&least_begun, group_key(begun), &is_new);
            if (is_new || begun->number < ((struct collective *)least->pointer)->number)
                least->pointer = begun;
        }
        struct map_entry *first = map_insert(&first_waiter, number_key(&rank->waits_in), &is_new);
        if (is_new)
            first->pointer = &rank->waits_in;
        else if (first->pointer &&
                 ((struct collective *)first->pointer)->signature != rank->waits_in.signature)
            first->pointer = NULL;
    }
    VECTOR_FOREACH (rank, &world->ranks) {
        if (!rank->is_culprit)
            continue;
        const struct collective *least = map_get(&least_begun, group_key(&rank->waits_in));
        rank->is_culprit = (least && least->number < rank->waits_in.number) ||
                           !map_get(&first_waiter, number_key(&rank->waits_in));
        cleared += !rank->is_culprit;
    }
    map_free(&least_begun);
    map_free(&first_waiter);
    return cleared;
}

static struct span call_key(const struct collective *collective)
{
    return (struct span){ (const char *)collective, sizeof *collective };
}

/* A rank in the same call as a culprit cannot have left it, however old its report. Gives the new count. */
static size_t add_companions(struct world *world)
{
    struct map calls = { 0 };
    size_t culprits = 0;
    VECTOR_FOREACH (rank, &world->ranks)
        if (rank->is_culprit)
            map_insert(&calls, call_key(&rank->waits_in), NULL)->pointer = rank;
    VECTOR_FOREACH (rank, &world->ranks) {
        rank->is_culprit = rank->activity == ACTIVITY_WAITING && map_get(&calls, call_key(&rank->waits_in));
        culprits += rank->is_culprit;
    }
    map_free(&calls);
    return culprits;
}

/* What is left are ranks that each wait for another of them, or whose collectives do not match. */
static size_t find_cycle(struct world *world, double moment)
{
    size_t suspects = 0;
    VECTOR_FOREACH (rank, &world->ranks) {
        rank->is_culprit = rank->waits_in.group && spans(rank, rank->still_seconds, moment);
        suspects += rank->is_culprit;
    }
    for (size_t round = 0; suspects && round < MOST_ROUNDS; round++) {
        size_t cleared = clear_some(world);
        if (!cleared)
            return add_companions(world);
        suspects -= cleared;
    }
    return 0;
}

/* Where groups are not known, as for send and recv: every rank waits, nothing flows, and they disagree. */
static size_t find_standstill(struct world *world, double moment)
{
    bool has_unknown = false, do_differ = false;
    VECTOR_FOREACH (rank, &world->ranks) {
        if (!spans(rank, rank->idle_seconds, moment))
            return 0;
        has_unknown |= !rank->waits_in.group;
        do_differ |= rank->waits_in.signature != world->ranks.items->waits_in.signature;
        rank->is_culprit = true;
    }
    return has_unknown && do_differ ? world->ranks.count : 0;
}

static double seconds_without_work(const struct rank_progress *rank, double now)
{
    if (rank->activity >= ACTIVITY_SILENT)
        return now - rank->heard_at;
    return rank->activity >= ACTIVITY_IDLE ? rank->idle_seconds : 0;
}

/* A rank that is at work may yet release those that wait or idle. Only a loader has nobody to wait for. */
static enum hang_cause find_idlers(struct world *world, size_t *count)
{
    double now = clock_steady(), patience = IDLE_SECONDS;
    bool are_all_still = true, is_any_waiting = false;
    VECTOR_FOREACH (rank, &world->ranks)
        patience = fmax(patience, IDLE_STEPS * rank->usual_step_seconds);
    VECTOR_FOREACH (rank, &world->ranks) {
        are_all_still &= rank->activity == ACTIVITY_ENDED || seconds_without_work(rank, now) >= patience;
        is_any_waiting |= rank->activity == ACTIVITY_WAITING;
    }
    *count = 0;
    VECTOR_FOREACH (rank, &world->ranks) {
        bool is_missed = is_any_waiting || (rank->activity == ACTIVITY_IDLE && rank->is_in_loop);
        if (rank->activity == ACTIVITY_LOADING)
            rank->is_culprit = rank->idle_seconds >= patience;
        else
            rank->is_culprit = are_all_still && is_missed && rank->activity != ACTIVITY_WAITING &&
                               rank->activity != ACTIVITY_ENDED;
        *count += rank->is_culprit;
    }
    if (*count || !are_all_still || !is_any_waiting)
        return *count ? HANG_IDLE : HANG_NONE;
    VECTOR_FOREACH (rank, &world->ranks)
        *count += rank->is_culprit = rank->activity == ACTIVITY_ENDED;
    return *count ? HANG_IDLE : HANG_COLLECTIVE;
}

static enum hang_cause find_cause(struct world *world, size_t *culprits)
{
    double moment = clock_steady() - 1.5 * MAX(world_interval(world), 1);
    if ((*culprits = find_cycle(world, moment)) || (*culprits = find_standstill(world, moment)))
        return HANG_DEADLOCK;
    return find_idlers(world, culprits);
}

/* The one whose report is due first, but on a silent rank's machine if it can be, to look at its process. */
static size_t choose_reporter(const struct world *world)
{
    const struct rank_progress *chosen = NULL;
    const char *host = NULL;
    double best = INFINITY;
    VECTOR_FOREACH (rank, &world->ranks)
        if (!host && rank->is_culprit && rank->activity == ACTIVITY_SILENT)
            host = rank->host;
    VECTOR_FOREACH (rank, &world->ranks) {
        bool is_far = host && (!rank->host || strcmp(host, rank->host) != 0);
        double due = rank->heard_at + is_far * IDLE_SECONDS;
        if (world_is_heard(rank) && due < best) {
            chosen = rank;
            best = due;
        }
    }
    assert(chosen);
    return (size_t)(chosen - world->ranks.items);
}

static void tell(struct world *world)
{
    struct buffer json = { 0 };
    world->hang.told = world->hang.cause;
    world->hang.told_at = clock_steady();
    emit_object(&json, NULL);
    emit_int(&json, "number", world->hang.number);
    emit_string(&json, "cause", hangs_cause_name(world->hang.cause));
    emit_double(&json, "seconds", world->hang.told_at - world->hang.began);
    stacks_emit(&json, world, INFINITY, GROUPS_TOLD);
    emit_object_end(&json);
    struct blob *blob = blob_copy(buffer_span(&json));
    world_instruct(&world->ranks.items[world->hang.reporter], "hang", blob);
    blob_release(blob);
    buffer_free(&json);
}

void hangs_judge(struct world *world)
{
    __auto_type hang = &world->hang;
    size_t culprits;
    int64_t step = 0;
    double now = clock_steady(), longest = 0;
    bool has_unheard_culprit = false;
    if (!world->ranks.count)
        return;
    world_note_silence(world);
    hang->found_at = hang->cause ? hang->found_at : now;
    hang->cause = find_cause(world, &culprits);
    VECTOR_FOREACH (rank, &world->ranks) {
        step = MAX(step, rank->step);
        longest = fmax(longest, rank->still_seconds);
        has_unheard_culprit |= rank->is_culprit && !world_is_heard(rank);
    }
    if (!hang->cause) {
        if (hang->told && step > hang->step + 1) /* the next one may have ended in the timeout's exception */
            tell(world);
        return;
    }
    hang->step = step;
    if (hang->cause == HANG_DEADLOCK && culprits < world->ranks.count &&
        now < hang->found_at + JOINING_SECONDS)
        return;
    if (!hang->told) {
        hang->number++;
        hang->began = now - longest;
        hang->reporter = choose_reporter(world);
    }
    /* A silent rank may have been at work when its neighbour last looked. */
    bool is_due_again = has_unheard_culprit && now - hang->told_at > IDLE_SECONDS;
    bool has_grown =
        hang->cause == HANG_DEADLOCK && (hang->told != HANG_DEADLOCK || culprits > hang->culprits);
    if (!hang->told || has_grown || is_due_again) {
        hang->culprits = culprits;
        tell(world);
    }
}
