#include "streams/profiler/trace.h"

/* The first event from `low` on that starts at or after `time`. It is usually near, so the search gallops. */
static size_t find_start(const struct trace_track *track, const struct trace_lane *lane, size_t low,
                         int64_t time)
{
    size_t high = low;
    for (size_t stride = 1; high < lane->events.count && trace_lane_event(track, lane, high)->start < time;
         stride *= 2) {
        low = high + 1;
        high = MIN(high + stride, lane->events.count);
    }
    return BISECT(i, low, high, trace_lane_event(track, lane, i)->start < time);
}

bool trace_next_bar(const struct trace *trace, const struct trace_track *track, const struct trace_lane *lane,
                    struct trace_window window, size_t *next, struct trace_bar *bar)
{
    size_t from = *next;
    if (!from) {
        from = find_start(track, lane, 0, window.start);
        from -= from && events_end(trace_lane_event(track, lane, from - 1)) > window.start;
    }
    if (from == lane->events.count || trace_lane_event(track, lane, from)->start > window.end)
        return false;
    const struct trace_event *first = trace_lane_event(track, lane, from);
    *next = from + 1;
    if (first->length < window.pixel) {
        *next =
            find_start(track, lane, *next, first->start + MIN(window.pixel, window.end - first->start + 1));
        *next -=
            trace_lane_event(track, lane, *next - 1)->length >= window.pixel; /* only the last can be wide */
    }
    *bar =
        (struct trace_bar){ first->start, events_end(trace_lane_event(track, lane, *next - 1)) - first->start,
                            trace->names.items[first->name].text, *next - from };
    return true;
}

struct span trace_process_title(struct arena *arena, const struct trace_track *track)
{
    const struct trace_track *process = track->process;
    if (!process->labels.len)
        return process->name;
    return arena_format(arena, "%.*s (%.*s)", SPAN_ARGS(process->name), SPAN_ARGS(process->labels));
}

uint32_t trace_name_around(const struct trace *trace, int64_t start, int64_t end)
{
    const struct trace_event *shortest = NULL;
    VECTOR_FOREACH (track, &trace->tracks) {
        for (size_t i = 0; (*track)->marks_steps && i < (*track)->lanes.count; i++) {
            const struct trace_lane *lane = &(*track)->lanes.items[i];
            size_t begun = find_start(*track, lane, 0, start + 1);
            const struct trace_event *event = begun ? trace_lane_event(*track, lane, begun - 1) : NULL;
            if (!event || events_end(event) < end || (shortest && shortest->length <= event->length))
                continue;
            const struct trace_name *name = &trace->names.items[event->name];
            if (name->is.role == ROLE_PYTHON ? vocabulary_is_users_place(name->text)
                                             : name->is.range && name->is.meaning != MEANS_STEP)
                shortest = event;
        }
    }
    return shortest ? shortest->name : 0;
}

const struct pool *trace_main_pool(const struct trace *trace)
{
    const struct pool *best = NULL;
    VECTOR_FOREACH (pool, &trace->pools)
        if (!best ||
            (!pool->device_type != !best->device_type ? pool->device_type != 0 : pool->peak > best->peak))
            best = pool;
    return best;
}

void trace_free(struct trace *trace)
{
    VECTOR_FOREACH (track, &trace->tracks) {
        events_free(&(*track)->events);
        VECTOR_FOREACH (lane, &(*track)->lanes)
            VECTOR_FREE(&lane->events);
        VECTOR_FREE(&(*track)->lanes);
    }
    VECTOR_FOREACH (pool, &trace->pools)
        allocations_free(pool);
    VECTOR_FREE(&trace->names);
    VECTOR_FREE(&trace->tracks);
    VECTOR_FREE(&trace->pools);
    events_free(&trace->launched);
    events_free(&trace->marks);
    phases_free(&trace->phases);
}
