/* Nests each thread's operators, and adds up their times the way torch's key_averages does. */

#include "streams/profiler/trace.h"

/* An operator that has begun and not yet ended. */
struct frame {
    const struct trace_event *event;
    double children_time, device_time; /* the second with its children's */
    size_t children;
    const struct trace_event *last_child;
    double last_child_device_time;
    size_t step;      /* from 1; 0 outside any */
    bool is_in_phase; /* so that an optimizer inside another counts once */
};

struct walk {
    struct trace *trace;
    VECTOR(struct frame) frames;
};

static void release_walk(void *walk)
{
    VECTOR_FREE(&((struct walk *)walk)->frames);
}

static struct trace_name *group_of(const struct trace *trace, const struct trace_event *event)
{
    return &trace->names.items[trace->names.items[event->name].group];
}

static struct frame *innermost(const struct walk *walk)
{
    return walk->frames.count ? VECTOR_LAST(&walk->frames) : NULL;
}

static void end_operator(struct walk *walk)
{
    struct frame frame = walk->frames.items[--walk->frames.count], *parent = innermost(walk);
    struct trace_name *group = group_of(walk->trace, frame.event);
    double length = (double)frame.event->length;
    /* A collective on the host runs beside the job, and torch counts none of it as its own time. */
    double self = group->meaning == MEANS_COMMUNICATION ? 0 : length - frame.children_time;
    group->self += self;
    walk->trace->self_sum += self;
    group->calls++;
    group->total += length;
    group->total_device += frame.device_time;
    if (frame.children == 1 &&
        frame.last_child->name == frame.event->name) { /* an overload that passed it on */
        group->calls--;
        group->total -= (double)frame.last_child->length;
        group->total_device -= frame.last_child_device_time;
    }
    if (parent) {
        parent->children++;
        parent->children_time += length;
        parent->device_time += frame.device_time;
        parent->last_child = frame.event;
        parent->last_child_device_time = frame.device_time;
    }
}

static void end_operators_before(struct walk *walk, int64_t time)
{
    for (const struct frame *top; (top = innermost(walk)) && top->event->start + top->event->length < time;)
        end_operator(walk);
}

static void begin_operator(struct walk *walk, const struct trace_event *event)
{
    struct trace *trace = walk->trace;
    const struct trace_name *name = &trace->names.items[event->name];
    end_operators_before(walk, event->start + MAX(event->length, 1));
    const struct frame *parent = innermost(walk);
    struct frame frame = { event, .step = parent ? parent->step : 0,
                           .is_in_phase = parent && parent->is_in_phase };
    if (name->meaning == MEANS_STEP) {
        struct trace_step step = { .start = event->start, .length = event->length };
        struct span number = name->text;
        span_cut(&number, '#');
        span_to_int(number, &step.number);
        VECTOR_PUSH(&trace->steps, step);
        frame.step = trace->steps.count;
    } else if (frame.step) {
        struct trace_step *step = &trace->steps.items[frame.step - 1];
        step->has_work = true;
        if (!frame.is_in_phase && (name->meaning == MEANS_INPUT || name->meaning == MEANS_UPDATE)) {
            *(name->meaning == MEANS_INPUT ? &step->input : &step->update) += (double)event->length;
            frame.is_in_phase = true;
        }
    }
    VECTOR_PUSH(&walk->frames, frame);
}

static void credit_launch(struct walk *walk, const struct trace_event *launch)
{
    struct trace *trace = walk->trace;
    end_operators_before(walk, launch->start + (launch->length > 0));
    struct frame *owner = innermost(walk);
    for (size_t i = events_find(&trace->launched, launch->correlation);
         owner && i < trace->launched.list.count; i++) {
        struct trace_event *kernel = &trace->launched.list.items[i];
        if (kernel->correlation != launch->correlation)
            break;
        kernel->correlation = 0; /* a call into the driver may repeat the runtime's correlation */
        struct trace_name *group = group_of(trace, owner->event), *name = &trace->names.items[kernel->name];
        group->launches++;
        group->self_device += (double)kernel->length;
        owner->device_time += (double)kernel->length;
        trace->self_device_sum += (double)kernel->length;
        name->owner = name->owner.ptr ? name->owner : group->text;
    }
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
    lane->end = event->start + event->length;
}

static void visit(struct walk *walk, struct trace_track *track, uint32_t index)
{
    const struct trace_event *event = &track->events.list.items[index];
    if (event->length < 0) {
        end_operators_before(walk, event->start);
        if (innermost(walk))
            group_of(walk->trace, innermost(walk)->event)->self_bytes[event->length == DEVICE_ALLOCATION] +=
                (double)event->bytes;
        return;
    }
    place_in_lane(track, index);
    enum trace_role role = walk->trace->names.items[event->name].role;
    if (role == ROLE_OPERATOR)
        begin_operator(walk, event);
    else if (role == ROLE_LAUNCH && event->correlation)
        credit_launch(walk, event);
}

static bool sort(struct turn *turn, struct events *events)
{
    TURN_WHILE (turn, step, events->breaks.count, return false)
        events_sort_step(events);
    return true;
}

/* Adds the time that the events cover. */
static bool cover(struct turn *turn, struct events *events, double *sum)
{
    int64_t *reached = TURN_STATE(turn, int64_t);
    if (!sort(turn, events))
        return false;
    TURN_FOR (turn, i, events->list.count, return false) {
        const struct trace_event *event = &events->list.items[i];
        int64_t from = i ? MAX(*reached, event->start) : event->start;
        *reached = MAX(from, event->start + event->length);
        *sum += (double)(*reached - from);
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
    struct walk *walk = turn_resource(turn, sizeof *walk, release_walk);
    walk->trace = trace;
    if (!sort(turn, &trace->launched) || !cover(turn, &trace->kernels, &trace->device_busy) ||
        !cover(turn, &trace->collectives, &trace->communication))
        return false;
    TURN_FOR (turn, i, trace->pools.count, return false)
        if (!sort(turn, &trace->pools.items[i].curve))
            return false;
    TURN_FOR (turn, i, trace->tracks.count, return false) {
        struct trace_track *track = trace->tracks.items[i];
        if (!sort(turn, &track->events))
            return false;
        TURN_FOR (turn, k, track->events.list.count, return false)
            visit(walk, track, (uint32_t)k);
        TURN_WHILE (turn, open, walk->frames.count, return false)
            end_operator(walk);
    }
    if (trace->tracks.count)
        qsort(trace->tracks.items, trace->tracks.count, sizeof *trace->tracks.items, compare_tracks);
    if (trace->first > trace->last)
        trace->first = trace->last = 0;
    events_free(&trace->launched);
    events_free(&trace->kernels);
    events_free(&trace->collectives);
    return true;
}
