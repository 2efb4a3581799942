/* The bars in a window of time, and the events that have a name. */

#include "handlers/api/profile/view.h"
#include "reactor/parameter.h"

struct cursor {
    size_t next;
    bool has_ended;
};

static bool emit_track(struct turn *turn, const struct trace *trace, const struct trace_track *track,
                       struct trace_window window, int64_t origin)
{
    struct buffer *out = turn->out;
    emit_object(out, NULL);
    emit_span(out, "process", trace_process_title(turn->arena, track));
    emit_span(out, "thread", track->name);
    emit_array(out, "lanes");
    TURN_FOR (turn, depth, track->lanes.count, return false) {
        struct cursor *cursor = TURN_STATE(turn, struct cursor);
        emit_array(out, NULL);
        TURN_WHILE (turn, i, !cursor->has_ended, return false) {
            struct trace_bar bar;
            if ((cursor->has_ended =
                     !trace_next_bar(trace, track, &track->lanes.items[depth], window, &cursor->next, &bar)))
                continue;
            emit_array(out, NULL);
            cell_emit_figure(out, NULL, view_microseconds(bar.start - origin));
            cell_emit_figure(out, NULL, view_microseconds(bar.length));
            emit_span(out, NULL, bar.name);
            emit_uint(out, NULL, bar.count);
            emit_array_end(out);
        }
        emit_array_end(out);
    }
    buffer_add(out, SPAN("]}"));
    return true;
}

bool view_timeline(struct profile_request *self)
{
    struct buffer *out = self->out;
    const struct timeline *timeline = device_timeline(&self->profile, self->device);
    if (!timeline)
        return false;
    double duration = view_microseconds(timeline->last - timeline->first),
           start = parameter_number(self->req, "start");
    double end = parameter_is_given(self->req, "end") ? parameter_number(self->req, "end") : duration;
    int64_t width = parameter_int(self->req, "width");
    if (!(start <= end && fabs(start) < 1e15 && fabs(end) < 1e15))
        return profile_request_fail(self, &BAD_VALUE,
                                    "'start' and 'end' must be times in µs, the earlier first");
    struct trace_window window = { timeline->first + llrint(start * 1e3),
                                   timeline->first + llrint(end * 1e3) };
    window.pixel = MAX((window.end - window.start + width - 1) / width, 1);
    cell_emit_figure(out, "start", start);
    cell_emit_figure(out, "end", end);
    cell_emit_figure(out, "duration", duration);
    emit_uint(out, "events", timeline->event_count);
    emit_array(out, "tracks");
    TURN_FOR (self->turn, i, timeline->count, return false) {
        const struct trace *trace = timeline->traces[i];
        TURN_FOR (self->turn, k, trace->tracks.count, return false)
            if (trace->tracks.items[k]->lanes.count &&
                !emit_track(self->turn, trace, trace->tracks.items[k], window, timeline->first))
                return false;
    }
    emit_array_end(out);
    return true;
}

/* A match, in the order of the reply's cells. */
enum { MATCH_START, MATCH_LENGTH, MATCH_NAME, MATCH_TRACK, MATCH_LANE, MATCH_WIDTH };

struct search {
    struct sheet *matches;
    int64_t origin, tracks; /* tracks are numbered as in the timeline's reply */
};

static bool search_track(struct turn *turn, struct search *search, const struct trace *trace,
                         const struct trace_track *track, const bool *is_wanted)
{
    TURN_FOR (turn, depth, track->lanes.count, return false) {
        const struct trace_lane *lane = &track->lanes.items[depth];
        TURN_FOR (turn, i, lane->events.count, return false) {
            const struct trace_event *event = trace_lane_event(track, lane, i);
            if (!is_wanted[event->name])
                continue;
            struct cell *row = table_add_row(&search->matches->table);
            row[MATCH_START] = cell_of_real(view_microseconds(event->start - search->origin));
            row[MATCH_LENGTH] = cell_of_real(view_microseconds(event->length));
            row[MATCH_NAME] = cell_of_text(trace_text(trace, event->name));
            row[MATCH_TRACK] = cell_of_int(search->tracks);
            row[MATCH_LANE] = cell_of_int((int64_t)depth);
        }
    }
    search->tracks += track->lanes.count > 0;
    return true;
}

static bool search_trace(struct turn *turn, struct search *search, const struct trace *trace,
                         struct span text)
{
    bool *is_wanted = turn_state(turn, trace->names.count, sizeof *is_wanted);
    TURN_FOR (turn, i, trace->names.count, return false)
        is_wanted[i] = span_find_nocase(trace->names.items[i].text, text) != NULL;
    TURN_FOR (turn, i, trace->tracks.count, return false)
        if (!search_track(turn, search, trace, trace->tracks.items[i], is_wanted))
            return false;
    return true;
}

bool view_events(struct profile_request *self)
{
    struct turn *turn = self->turn;
    const struct timeline *timeline = device_timeline(&self->profile, self->device);
    if (!timeline)
        return false;
    struct search *search = TURN_STATE(turn, struct search);
    search->matches = sheet_for_turn(turn, MATCH_WIDTH);
    search->origin = timeline->first;
    TURN_FOR (turn, i, timeline->count, return false)
        if (!search_trace(turn, search, timeline->traces[i], parameter_text(self->req, "search")))
            return false;
    const struct table_selection *longest =
        sheet_select(turn, search->matches,
                     (struct table_query){ .order = TABLE_DESCENDING,
                                           .sort_column = MATCH_LENGTH,
                                           .limit = (size_t)parameter_int(self->req, "limit") });
    if (!longest)
        return false;
    emit_uint(self->out, "total", longest->matches);
    emit_array(self->out, "events");
    TURN_FOR (turn, i, longest->count, return false)
        cells_emit(self->out, NULL, sheet_selected_row(longest, i), MATCH_WIDTH);
    emit_array_end(self->out);
    return true;
}
