#include "streams/profiler/marey.h"

#include <math.h>

#include "proto/chrome.h"
#include "streams/profiler/files.h"

struct window {
    double start, length;
    bool is_found;
};

struct landmarks {
    const struct json_node *events;
    struct window first_step, wanted_step;
    struct sheet *reductions; /* the earliest AllReduce of each name in the first step */
    struct span earliest;
    double shift;
    bool is_placed;
};

static bool is_operator(const struct chrome_event *event)
{
    static const char *const chores[] = { "AtomicAddrClean", "StreamSend", "StreamReceive" };
    struct span name = json_index_word(event->name);
    for (size_t i = 0; i < COUNT_OF(chores); i++)
        if (span_find(name, span_of(chores[i])))
            return false;
    return event->tid && event->ts && event->dur && span_find(name, SPAN("-op"));
}

static void note_window(struct window *window, const struct chrome_event *event, struct span step)
{
    if (!window->is_found && span_equal(json_index_word(event->name), step))
        *window = (struct window){ json_index_number(event->ts), json_index_number(event->dur), true };
}

static void set_times(struct cell *row, double start, double length)
{
    row[MAREY_START] = cell_of_real(start);
    row[MAREY_END] = cell_of_real(start + length);
    row[MAREY_LENGTH] = cell_of_real(length);
}

static void note_reduction(struct landmarks *self, struct span name, double start, double length)
{
    const struct cell *first = self->earliest.ptr ? sheet_find(self->reductions, self->earliest) : NULL;
    if (!first || start < first[MAREY_START].real)
        self->earliest = name;
    struct cell *row = sheet_row(self->reductions, name);
    if (row[MAREY_START].type == CELL_NULL || start < row[MAREY_START].real)
        set_times(row, start, length);
}

static bool find_landmarks(struct turn *turn, struct landmarks *self, const struct json_node *events,
                           struct span step)
{
    struct sheet *reductions = sheet_for_turn(turn, MAREY_WIDTH);
    if (!self->reductions)
        *self = (struct landmarks){ events, { 0, INFINITY }, { 0, INFINITY }, reductions };
    TURN_EACH (turn, node, events, return false) {
        struct chrome_event event = chrome_event_of(node);
        note_window(&self->first_step, &event, SPAN("1"));
        note_window(&self->wanted_step, &event, step);
    }
    TURN_EACH (turn, node, events, return false) {
        struct chrome_event event = chrome_event_of(node);
        if (!span_find(json_index_word(event.name), SPAN("AllReduce")) || !is_operator(&event))
            continue;
        double start = json_index_number(event.ts);
        if (start > self->first_step.start && start < self->first_step.start + self->first_step.length)
            note_reduction(self, json_index_word(event.name), start, json_index_number(event.dur));
    }
    return true;
}

static bool form_groups(struct turn *turn, struct marey *marey, struct landmarks *marks)
{
    struct marey_device **open_tail = TURN_STATE(turn, struct marey_device *);
    TURN_FOR (turn, i, marey->count, return false) {
        struct landmarks *leader = &marks[i];
        const struct cell *mark =
            leader->earliest.ptr ? sheet_find(leader->reductions, leader->earliest) : NULL;
        if (leader->is_placed)
            continue;
        for (size_t k = i; k < (mark ? marey->count : i + 1); k++) {
            const struct cell *same = mark ? sheet_find(marks[k].reductions, leader->earliest) : NULL;
            if (marks[k].is_placed || (k > i && !same))
                continue;
            marks[k].is_placed = true;
            marks[k].shift = same ? mark[MAREY_END].real - same[MAREY_END].real : 0;
            if (*open_tail)
                (*open_tail)->next_in_group = k;
            marey->devices[k].leads_group = !*open_tail;
            *open_tail = &marey->devices[k];
        }
        if (mark)
            *open_tail = NULL;
    }
    return true;
}

static bool collect_step(struct turn *turn, const struct landmarks *self, struct marey *marey, size_t index)
{
    double from = self->wanted_step.is_found ? self->wanted_step.start + self->shift : 0;
    double to = from + self->wanted_step.length;
    struct sheet *operators = marey->devices[index].operators = sheet_for_turn(turn, MAREY_WIDTH);
    TURN_EACH (turn, node, self->events, return false) {
        struct chrome_event event = chrome_event_of(node);
        double start = json_index_number(event.ts) + self->shift, length = json_index_number(event.dur);
        if (!(start >= from ? start < to : start + length > from) || !is_operator(&event))
            continue;
        set_times(sheet_row(operators, json_index_text(event.name, turn->arena)), start, length);
        marey->first = marey->has_operators ? fmin(marey->first, start) : start;
        marey->last = marey->has_operators ? fmax(marey->last, start + length) : start + length;
        marey->has_operators = true;
    }
    return true;
}

const struct marey *marey_align(struct profile *profile, const struct names *devices, struct span step)
{
    struct turn *turn = &profile->turn;
    struct marey *marey = TURN_STATE(turn, struct marey);
    struct landmarks *marks = turn_state(turn, devices->list.count, sizeof *marks);
    marey->devices = turn_state(turn, devices->list.count, sizeof *marey->devices);
    TURN_FOR (turn, i, devices->list.count, return NULL) {
        const struct parsed_file *file =
            profile_load(profile, &ASCEND_TIMELINE_FILE, devices->list.items[i], NULL);
        if (!file || (file->root && !find_landmarks(turn, &marks[marey->count], file->root, step)))
            return NULL;
        if (file->root)
            marey->devices[marey->count++].id = devices->list.items[i];
    }
    if (!form_groups(turn, marey, marks))
        return NULL;
    TURN_FOR (turn, i, marey->count, return NULL)
        if (!collect_step(turn, &marks[i], marey, i))
            return NULL;
    return marey;
}
