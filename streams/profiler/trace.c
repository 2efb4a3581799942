#include "streams/profiler/trace.h"

#include <inttypes.h>

static const struct trace_event *event_at(const struct trace_track *track, const struct trace_lane *lane,
                                          size_t i)
{
    return &track->events.list.items[lane->events.items[i]];
}

/* The first event from `low` on that starts at or after `time`. It is usually near, so the search gallops. */
static size_t find_start(const struct trace_track *track, const struct trace_lane *lane, size_t low,
                         int64_t time)
{
    size_t high = low;
    for (size_t stride = 1; high < lane->events.count && event_at(track, lane, high)->start < time;
         stride *= 2) {
        low = high + 1;
        high = MIN(high + stride, lane->events.count);
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (event_at(track, lane, middle)->start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t end_of(const struct trace_event *event)
{
    return event->start + event->length;
}

bool trace_next_bar(const struct trace *trace, const struct trace_track *track, const struct trace_lane *lane,
                    struct trace_window window, size_t *next, struct trace_bar *bar)
{
    size_t from = *next;
    if (!from) {
        from = find_start(track, lane, 0, window.start);
        from -= from && end_of(event_at(track, lane, from - 1)) > window.start;
    }
    if (from == lane->events.count || event_at(track, lane, from)->start > window.end)
        return false;
    const struct trace_event *first = event_at(track, lane, from);
    *next = from + 1;
    if (first->length < window.pixel) {
        *next =
            find_start(track, lane, *next, first->start + MIN(window.pixel, window.end - first->start + 1));
        *next -= event_at(track, lane, *next - 1)->length >= window.pixel; /* only the last can be wide */
    }
    *bar = (struct trace_bar){ first->start, end_of(event_at(track, lane, *next - 1)) - first->start,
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

struct span trace_pool_title(struct arena *arena, const struct trace_pool *pool)
{
    if (!pool->device_type)
        return SPAN("host");
    return arena_format(arena, "%s %" PRId64, pool->device_type == 1 ? "GPU" : "device", pool->device_id);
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
        events_free(&pool->curve);
    VECTOR_FREE(&trace->names);
    VECTOR_FREE(&trace->tracks);
    VECTOR_FREE(&trace->steps);
    VECTOR_FREE(&trace->pools);
    events_free(&trace->launched);
    events_free(&trace->kernels);
    events_free(&trace->collectives);
}
