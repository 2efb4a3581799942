/* Nests each thread's operators, and adds up their times the way torch's key_averages does. On the way it
 * tells phases.c what was going on, and gives each allocation its holder. */

#include "streams/profiler/trace.h"

/* An operator or a call into a runtime that has begun and not yet ended. */
struct frame {
    const struct trace_event *event;
    double children_time, device_time; /* the second with its children's */
    size_t children;
    const struct trace_event *last_child;
    double last_child_device_time;
    size_t owner;         /* the innermost frame that is an operator, from 1 */
    struct holder holder; /* of what is allocated in it */
    bool is_in_aten, is_in_step, is_in_input;
};

struct python_frame {
    int64_t end;
    uint32_t place; /* the innermost of the user's own */
};

struct walk {
    struct trace *trace;
    VECTOR(struct frame) frames;
    VECTOR(struct python_frame) calls;
    const struct trace_event *before_update;
    bool has_seen_update;
};

static void release_walk(void *subject)
{
    struct walk *walk = subject;
    VECTOR_FREE(&walk->frames);
    VECTOR_FREE(&walk->calls);
}

static struct trace_name *group_of(const struct trace *trace, const struct trace_event *event)
{
    return &trace->names.items[trace->names.items[event->name].group];
}

static struct frame *innermost(const struct walk *walk)
{
    return walk->frames.count ? VECTOR_LAST(&walk->frames) : NULL;
}

static struct frame *innermost_operator(const struct walk *walk)
{
    return walk->frames.count && innermost(walk)->owner ? &walk->frames.items[innermost(walk)->owner - 1]
                                                        : NULL;
}

static bool is_in_step(const struct trace *trace, int64_t time)
{
    size_t begun = events_find(&trace->marks, time + 1);
    return begun && time < events_end(&trace->marks.list.items[begun - 1]);
}

static void end_frame(struct walk *walk)
{
    struct frame frame = walk->frames.items[--walk->frames.count], *parent = innermost(walk);
    struct trace_name *group = group_of(walk->trace, frame.event);
    double length = (double)frame.event->length;
    /* A collective on the host runs beside the job, and torch gives it no self time. Nor is watching the
     * job's. */
    bool is_aside = group->is.meaning == MEANS_COMMUNICATION || group->is.meaning == MEANS_WATCHING;
    double self = is_aside ? 0 : length - frame.children_time;
    bool is_overload =
        frame.children == 1 && frame.last_child->name == frame.event->name; /* it passed it on */
    group->self += self;
    walk->trace->self_sum += self;
    group->calls += !is_overload;
    group->total += length - (is_overload ? (double)frame.last_child->length : 0);
    group->total_device += frame.device_time - (is_overload ? frame.last_child_device_time : 0);
    if (frame.is_in_step) {
        group->in_steps.calls += !is_overload;
        group->in_steps.host += self;
    }
    if (frame.is_in_step && !frame.is_in_input && group->is.role == ROLE_OPERATOR && !group->is.range) {
        walk->trace->in_steps.calls += !is_overload;
        walk->trace->in_steps.self += self;
    }
    if (parent) {
        parent->children++;
        parent->children_time += length;
        parent->device_time += frame.device_time;
        parent->last_child = frame.event;
        parent->last_child_device_time = frame.device_time;
    }
}

static void end_frames_before(struct walk *walk, int64_t time)
{
    while (walk->frames.count && events_end(innermost(walk)->event) < time)
        end_frame(walk);
}

static bool is_step(const struct trace *trace, const struct trace_event *event)
{
    return trace->names.items[event->name].is.meaning == MEANS_STEP;
}

/* Steps may be marked from inside a range, such as Optimizer.step, which then reaches from one into the next.
 * The new step goes beneath it, and counts only the part of it that is left. */
static bool begin_step_inside_range(struct walk *walk, const struct trace_event *step)
{
    size_t count = walk->frames.count, depth = count;
    while (depth && count - depth < TRACE_MAX_LANES &&
           events_end(walk->frames.items[depth - 1].event) < events_end(step))
        depth--;
    if (depth == count)
        return false;
    double before = (double)(step->start - walk->frames.items[depth].event->start);
    VECTOR_ADD(&walk->frames);
    for (size_t i = count; i > depth; i--) {
        walk->frames.items[i] = walk->frames.items[i - 1];
        walk->frames.items[i].owner += walk->frames.items[i].owner > depth;
    }
    walk->frames.items[depth] = (struct frame){ step, .children_time = -before, .owner = depth + 1,
                                                .is_in_step = is_in_step(walk->trace, step->start) };
    return true;
}

/* An allocation belongs to the operator that the user called, such as aten::ones, and not to the aten::empty
 * inside that. */
static void begin_frame(struct walk *walk, const struct trace_event *event)
{
    const struct trace *trace = walk->trace;
    const struct trace_name *name = &trace->names.items[event->name];
    end_frames_before(walk, event->start + 1);
    if (is_step(trace, event) && begin_step_inside_range(walk, event))
        return;
    struct frame *step = innermost(walk);
    if (step && is_step(trace, step->event) && events_end(step->event) < events_end(event))
        step->children_time += (double)(events_end(step->event) - event->start);
    end_frames_before(walk, events_end(event));
    const struct frame *parent = innermost(walk);
    struct frame frame = { event, .is_in_step = is_in_step(trace, event->start) };
    if (parent) {
        frame.owner = parent->owner;
        frame.holder = parent->holder;
        frame.is_in_aten = parent->is_in_aten;
        frame.is_in_input = parent->is_in_input;
    }
    if (name->is.role == ROLE_OPERATOR) {
        frame.owner = walk->frames.count + 1;
        if (!frame.is_in_aten && name->is.meaning != MEANS_STEP)
            frame.holder = (struct holder){ event->name, frame.holder.operator, event->place };
        frame.is_in_aten |= name->is.aten;
        frame.is_in_input |= name->is.meaning == MEANS_INPUT;
    }
    VECTOR_PUSH(&walk->frames, frame);
}

static void credit_launch(struct walk *walk, const struct trace_event *launch)
{
    struct trace *trace = walk->trace;
    struct frame *owner = innermost_operator(walk);
    bool counts_in_steps = innermost(walk)->is_in_step;
    for (size_t i = events_find(&trace->launched, launch->correlation); i < trace->launched.list.count; i++) {
        struct trace_event *kernel = &trace->launched.list.items[i];
        if (kernel->correlation != launch->correlation)
            break;
        kernel->correlation = 0; /* a call into the driver may repeat the runtime's correlation */
        struct trace_name *name = &trace->names.items[kernel->name];
        double length = (double)kernel->length;
        name->in_steps.device += counts_in_steps ? length : 0;
        if (!owner)
            continue;
        struct trace_name *group = group_of(trace, owner->event);
        group->launches++;
        group->self_device += length;
        group->self_collective += name->is.meaning == MEANS_COMMUNICATION ? length : 0;
        group->in_steps.device += counts_in_steps ? length : 0;
        owner->device_time += length;
        trace->self_device_sum += length;
        trace->in_steps.syncs += counts_in_steps && group->is.meaning == MEANS_SYNC;
        name->owner = name->owner.ptr ? name->owner : group->text;
    }
}

/* The innermost line of the user's code, after ending the calls that ended before the time. */
static uint32_t place_at(struct walk *walk, int64_t time)
{
    while (walk->calls.count && VECTOR_LAST(&walk->calls)->end < time)
        walk->calls.count--;
    return walk->calls.count ? VECTOR_LAST(&walk->calls)->place : 0;
}

static void begin_python_call(struct walk *walk, const struct trace_event *event)
{
    uint32_t outer = place_at(walk, event->start + 1);
    VECTOR_PUSH(&walk->calls,
                (struct python_frame){ events_end(event), event->place ? event->place : outer });
}

static void credit_memory(struct walk *walk, const struct trace_event *event)
{
    struct pool *pool = &walk->trace->pools.items[event->pool];
    struct memory_change *change = &pool->changes.items[event->change];
    end_frames_before(walk, event->start);
    const struct frame *owner = innermost_operator(walk);
    if (owner) {
        group_of(walk->trace, owner->event)->self_bytes[pool->device_type != 0] += (double)change->bytes;
        change->holder = owner->holder;
    }
    if (!change->holder.place)
        change->holder.place = place_at(walk, event->start);
}

/* Lightning's profiler starts to record in the middle of Optimizer.step, so its first update has no range.
 * The hooks on either side of it have. */
static void note_unmarked_update(struct walk *walk, const struct trace_event *event,
                                 enum trace_meaning meaning)
{
    walk->has_seen_update |= meaning == MEANS_UPDATE;
    if (meaning == MEANS_BEFORE_UPDATE)
        walk->before_update = event;
    if (meaning == MEANS_AFTER_UPDATE && walk->before_update && !walk->has_seen_update) {
        int64_t start = MIN(events_end(walk->before_update), event->start);
        phases_note(&walk->trace->phases, DOING_UPDATE, start, event->start - start);
        walk->before_update = NULL;
    }
}

static void note_activity(struct walk *walk, const struct trace_event *event, struct vocabulary_entry is)
{
    static const struct {
        enum trace_meaning meaning;
        enum doing doing;
    } activities[] = { { MEANS_INPUT, DOING_INPUT },
                       { MEANS_UPDATE, DOING_UPDATE },
                       { MEANS_COMMUNICATION, DOING_COLLECTIVE },
                       { MEANS_WATCHING, DOING_WATCHING } };
    struct phases *phases = &walk->trace->phases;
    note_unmarked_update(walk, event, is.meaning);
    if (is.meaning == MEANS_FORWARD || is.meaning == MEANS_BACKWARD)
        phases_note_pass(phases, events_end(event));
    size_t row = 0;
    while (row < COUNT_OF(activities) && activities[row].meaning != is.meaning)
        row++;
    if (row < COUNT_OF(activities))
        phases_note(phases, activities[row].doing, event->start, event->length);
    else if (is.role == ROLE_KERNEL || (is.aten && !walk->trace->has_kernels))
        phases_note(phases, DOING_ARITHMETIC, event->start, event->length);
    else if (!is.range)
        phases_note(phases, DOING_OPERATOR, event->start, event->length);
}

static void place_in_lane(struct trace_track *track, uint32_t index)
{
    const struct trace_event *event = &track->events.list.items[index];
    size_t depth = 0;
    while (depth < track->lanes.count && track->lanes.items[depth].end > event->start)
        depth++;
    if (depth == TRACE_MAX_LANES)
        return;
    struct trace_lane *lane =
        depth < track->lanes.count ? &track->lanes.items[depth] : VECTOR_ADD(&track->lanes);
    VECTOR_PUSH(&lane->events, index);
    lane->end = events_end(event);
}

static void visit(struct walk *walk, struct trace_track *track, uint32_t index)
{
    const struct trace_event *event = &track->events.list.items[index];
    if (event->length == TRACE_MEMORY_CHANGE) {
        credit_memory(walk, event);
        return;
    }
    place_in_lane(track, index);
    struct trace_name *name = &walk->trace->names.items[event->name];
    if (name->is.role == ROLE_PYTHON)
        begin_python_call(walk, event);
    if (name->is.role == ROLE_OTHER || name->is.role == ROLE_PYTHON)
        return;
    note_activity(walk, event, name->is);
    if (name->is.role != ROLE_KERNEL)
        begin_frame(walk, event);
    if (name->is.role == ROLE_RUNTIME && event->correlation)
        credit_launch(walk, event);
    /* A kernel belongs to the step that launched it. Only if that is unknown does its own time decide. */
    if (name->is.role == ROLE_KERNEL && !event->correlation && is_in_step(walk->trace, event->start))
        name->in_steps.device += (double)event->length;
}

/* Adds what the step has outside its input: any work, an operator, a backward pass. */
static bool survey_step(struct turn *turn, const struct trace *trace, const struct trace_event *step,
                        unsigned *has)
{
    TURN_FOR (turn, i, trace->tracks.count, return false) {
        const struct events *events = &trace->tracks.items[i]->events;
        const struct trace_event **input = TURN_STATE(turn, const struct trace_event *);
        size_t from = events_find(events, step->start), to = events_find(events, events_end(step));
        TURN_FOR (turn, k, to - from, return false) {
            const struct trace_event *event = &events->list.items[from + k];
            if (event->length == TRACE_MEMORY_CHANGE || (*input && event->start < events_end(*input)))
                continue;
            struct vocabulary_entry is = trace->names.items[event->name].is;
            if (is.meaning == MEANS_INPUT)
                *input = event;
            if (is.role == ROLE_OPERATOR && vocabulary_is_work(is))
                *has |= 1U | !is.range << 1 | (is.meaning == MEANS_BACKWARD) << 2;
        }
    }
    return true;
}

/* The profiler marks one more step after the last call of step(). In it the loader says that it has run out,
 * and the job does whatever follows its loop. It is known by lacking something that the one before it has. */
static bool drop_empty_step(struct turn *turn, struct trace *trace)
{
    struct survey {
        size_t count;
        unsigned has[2];
    } *survey = TURN_STATE(turn, struct survey);
    survey->count = MAX(survey->count, trace->marks.list.count);
    TURN_FOR (turn, i, survey->count > 1 ? 2U : 0U, return false)
        if (!survey_step(turn, trace, &trace->marks.list.items[survey->count - 2 + i], &survey->has[i]))
            return false;
    trace->marks.list.count = survey->count - ((survey->has[0] & ~survey->has[1]) != 0);
    return true;
}

static bool walk_tracks(struct turn *turn, struct trace *trace)
{
    struct walk *walk = turn_resource(turn, sizeof *walk, release_walk);
    walk->trace = trace;
    TURN_FOR (turn, i, trace->tracks.count, return false) {
        struct trace_track *track = trace->tracks.items[i];
        TURN_FOR (turn, k, track->events.list.count, return false)
            visit(walk, track, (uint32_t)k);
        TURN_WHILE (turn, open, walk->frames.count, return false)
            end_frame(walk);
        walk->calls.count = 0;
    }
    return true;
}

static int compare_tracks(const void *a, const void *b)
{
    const struct trace_track *first = *(struct trace_track *const *)a,
                             *second = *(struct trace_track *const *)b;
    if (first->process != second->process)
        return first->process->number < second->process->number ? -1 : 1;
    return (first->number > second->number) - (first->number < second->number);
}

bool trace_analyse(struct turn *turn, struct trace *trace)
{
    if (trace->first > trace->last)
        trace->first = trace->last = 0;
    TURN_FOR (turn, i, trace->tracks.count, return false)
        if (!events_sort(turn, &trace->tracks.items[i]->events))
            return false;
    if (!events_sort(turn, &trace->launched) || !events_sort(turn, &trace->marks) ||
        !drop_empty_step(turn, trace) || !walk_tracks(turn, trace))
        return false;
    TURN_FOR (turn, i, trace->pools.count, return false)
        if (!allocations_replay(turn, &trace->pools.items[i]))
            return false;
    struct events whole = { { &(struct trace_event){ trace->first, trace->last - trace->first }, 1 } };
    if (!phases_divide(turn, &trace->phases, trace->marks.list.count ? &trace->marks : &whole,
                       trace->has_kernels))
        return false;
    VECTOR_SORT(&trace->tracks, compare_tracks);
    events_free(&trace->launched);
    return true;
}
