#include "streams/profiler/phases.h"

const char *const PHASE_NAMES[PHASE_COUNT] = { "input", "compute", "update", "wait", "other" };

void phases_note(struct phases *phases, enum doing activity, int64_t start, int64_t length)
{
    struct events *events = activity == DOING_UPDATE ? &phases->updates : &phases->activities[activity];
    const struct trace_event *last = events->list.count ? VECTOR_LAST(&events->list) : NULL;
    bool is_covered = last && last->start <= start && start + length <= events_end(last);
    if (length && !is_covered)
        events_add(events, (struct trace_event){ start, length });
}

void phases_note_pass(struct phases *phases, int64_t end)
{
    events_add(&phases->pass_ends, (struct trace_event){ end });
}

static void trim_update(struct phases *phases, const struct trace_event *update)
{
    size_t passes = events_find(&phases->pass_ends, events_end(update) + 1);
    int64_t start =
        passes ? MAX(update->start, phases->pass_ends.list.items[passes - 1].start) : update->start;
    events_add(&phases->activities[DOING_UPDATE], (struct trace_event){ start, events_end(update) - start });
}

struct sweep {
    struct phases *phases;
    bool has_kernels;
    int64_t time;
    size_t next[DOING_COUNT];
    int64_t until[DOING_COUNT]; /* the end of what has begun so far */
};

static enum phase phase_of(const bool is_on[static DOING_COUNT])
{
    if (is_on[DOING_INPUT])
        return PHASE_INPUT;
    if (is_on[DOING_COLLECTIVE] && !is_on[DOING_ARITHMETIC])
        return PHASE_WAIT;
    if (is_on[DOING_UPDATE])
        return PHASE_UPDATE;
    return is_on[DOING_OPERATOR] || is_on[DOING_ARITHMETIC] ? PHASE_COMPUTE : PHASE_OTHER;
}

/* Takes in one event that has begun, or else moves on to the next instant at which something changes. */
static void advance(struct sweep *sweep, struct phases_step *step, int64_t end)
{
    struct phases *phases = sweep->phases;
    bool is_on[DOING_COUNT];
    int64_t change = end;
    for (size_t i = 0; i < DOING_COUNT; i++) {
        const struct events *events = &phases->activities[i];
        const struct trace_event *next =
            sweep->next[i] < events->list.count ? &events->list.items[sweep->next[i]] : NULL;
        if (next && next->start <= sweep->time) {
            sweep->until[i] = sweep->next[i] ? MAX(sweep->until[i], events_end(next)) : events_end(next);
            sweep->next[i]++;
            return;
        }
        is_on[i] = sweep->next[i] && sweep->until[i] > sweep->time;
        if (is_on[i] || next)
            change = MIN(change, is_on[i] ? sweep->until[i] : next->start);
    }
    struct trace_event stretch = { sweep->time, change - sweep->time };
    sweep->time = change;
    if (is_on[DOING_WATCHING] && !is_on[DOING_ARITHMETIC]) {
        step->length -= stretch.length;
        return;
    }
    double length = (double)stretch.length;
    enum phase phase = phase_of(is_on);
    step->in[phase] += length;
    if (is_on[DOING_COLLECTIVE])
        phases->collective += length;
    if (!sweep->has_kernels || !(is_on[DOING_ARITHMETIC] || is_on[DOING_COLLECTIVE]))
        phases->unhidden[phase] += length;
    if (phase == PHASE_OTHER && stretch.length >= PHASES_STALL_NS) {
        step->stalled += length;
        if (stretch.length > phases->longest_stall.length)
            phases->longest_stall = stretch;
    }
}

static void free_activities(struct phases *phases)
{
    for (size_t i = 0; i < DOING_COUNT; i++)
        events_free(&phases->activities[i]);
    events_free(&phases->updates);
    events_free(&phases->pass_ends);
}

bool phases_divide(struct turn *turn, struct phases *phases, const struct events *marks, bool has_kernels)
{
    struct sweep *sweep = TURN_STATE(turn, struct sweep);
    sweep->phases = phases;
    sweep->has_kernels = has_kernels;
    if (!events_sort(turn, &phases->pass_ends))
        return false;
    TURN_FOR (turn, i, phases->updates.list.count, return false)
        trim_update(phases, &phases->updates.list.items[i]);
    TURN_FOR (turn, i, DOING_COUNT, return false)
        if (!events_sort(turn, &phases->activities[i]))
            return false;
    TURN_FOR (turn, i, marks->list.count, return false) {
        const struct trace_event *mark = &marks->list.items[i];
        if (phases->steps.count == i) { /* steps that overlap, as of two threads, share no time */
            sweep->time = i ? MAX(sweep->time, mark->start) : mark->start;
            VECTOR_PUSH(&phases->steps,
                        (struct phases_step){ sweep->time, MAX(events_end(mark) - sweep->time, 0) });
        }
        TURN_WHILE (turn, stretch, sweep->time < events_end(mark), return false)
            advance(sweep, &phases->steps.items[i], events_end(mark));
    }
    free_activities(phases);
    return true;
}

void phases_free(struct phases *phases)
{
    free_activities(phases);
    VECTOR_FREE(&phases->steps);
}
