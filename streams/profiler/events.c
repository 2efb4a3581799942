#include "streams/profiler/events.h"

enum { MOVES_PER_STEP = 2048 };

static bool precedes(const struct trace_event *a, const struct trace_event *b)
{
    return a->start != b->start ? a->start < b->start : a->length > b->length;
}

void events_add(struct events *events, struct trace_event event)
{
    if (events->list.count && precedes(&event, VECTOR_LAST(&events->list)))
        VECTOR_PUSH(&events->breaks, events->list.count);
    VECTOR_PUSH(&events->list, event);
}

static size_t end_of_run(const struct events *events, size_t run)
{
    return run < events->breaks.count ? events->breaks.items[run] : events->list.count;
}

/* Each pass merges the runs in pairs. */
enum outcome events_sort_step(struct events *events)
{
    struct events_merge *merge = &events->merge;
    for (size_t moves = 0; events->breaks.count && moves < MOVES_PER_STEP;) {
        const struct trace_event *from = events->list.items;
        size_t middle = end_of_run(events, 2 * merge->pair), end = end_of_run(events, 2 * merge->pair + 1);
        if (!merge->into)
            merge->into = xrealloc(NULL, events->list.count, sizeof *from);
        merge->right = MAX(merge->right, middle);
        for (; merge->written < end && moves < MOVES_PER_STEP; moves++) {
            bool takes_right = merge->left == middle ||
                               (merge->right < end && precedes(&from[merge->right], &from[merge->left]));
            merge->into[merge->written++] = from[takes_right ? merge->right++ : merge->left++];
        }
        if (merge->written == events->list.count) {
            struct trace_event *spare = events->list.items;
            events->list.items = merge->into;
            events->list.room = events->list.count;
            events->breaks.count = merge->pair;
            *merge = (struct events_merge){ .into = spare };
        } else if (merge->written == end) {
            events->breaks.items[merge->pair++] = merge->left = end;
        }
    }
    if (events->breaks.count)
        return AGAIN;
    free(merge->into);
    merge->into = NULL;
    VECTOR_FREE(&events->breaks);
    return DONE;
}

bool events_sort(struct turn *turn, struct events *events)
{
    TURN_WHILE (turn, step, events->breaks.count, return false)
        events_sort_step(events);
    return true;
}

size_t events_find(const struct events *events, int64_t time)
{
    return BISECT(i, 0, events->list.count, events->list.items[i].start < time);
}

size_t events_extremes(const struct events *events, size_t part, size_t parts,
                       const struct trace_event *found[2])
{
    size_t from = events->list.count * part / parts, to = events->list.count * (part + 1) / parts;
    if (from == to)
        return 0;
    const struct trace_event *lowest = &events->list.items[from], *highest = lowest;
    for (const struct trace_event *each = lowest; each < events->list.items + to; each++) {
        lowest = each->bytes < lowest->bytes ? each : lowest;
        highest = each->bytes >= highest->bytes ? each : highest;
    }
    found[0] = MIN(lowest, highest);
    found[1] = MAX(lowest, highest);
    return 1 + (lowest != highest);
}

void events_free(struct events *events)
{
    VECTOR_FREE(&events->list);
    VECTOR_FREE(&events->breaks);
    free(events->merge.into);
    *events = (struct events){ 0 };
}
