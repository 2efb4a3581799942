/* The step trace: one step as bars, and one phase over all steps. */
#include "streams/profiler/steps.h"

#include <stdio.h>

#include "base/decimal.h"
#include "handlers/mindinsight/profiler/reply.h"

static void emit_phase(struct buffer *out, const struct parsed_file *steps, const struct cell *means,
                       const char *phase)
{
    double ms = steps_ms(steps, means, phase), total = steps_ms(steps, means, "total");
    char key[32], percent[DECIMAL_MAX_LENGTH] = "0";
    size_t length = total ? decimal_from_double(percent, figure_percent(ms / total)) : 1;
    snprintf(key, sizeof key, "%s_percent", phase);
    cell_emit_figure(out, phase, ms);
    emit_format(out, key, "%.*s%%", (int)length, percent);
}

static void emit_summary(struct buffer *out, const struct parsed_file *steps)
{
    const struct cell *means = parsed_file_row(steps, steps_count(steps));
    emit_object(out, "summary");
    emit_uint(out, "total_steps", steps_count(steps));
    cell_emit_figure(out, "total_time", steps_ms(steps, means, "total"));
    emit_phase(out, steps, means, "iteration_interval");
    emit_phase(out, steps, means, steps_pass_column(steps));
    if (steps_have(steps, "tail"))
        emit_phase(out, steps, means, "tail");
    emit_object_end(out);
}

static void emit_bar(struct buffer *out, struct span name, double start, double duration)
{
    emit_object(out, NULL);
    if (start >= 0 && duration >= 0) {
        emit_span(out, "name", name);
        cell_emit_figure(out, "start", figure_round(start, 4));
        cell_emit_figure(out, "duration", figure_round(duration, 4));
    }
    emit_object_end(out);
}

static bool emit_streams(struct turn *turn, const struct parsed_file *steps, const struct cell *row)
{
    const struct table_selection *all = steps_collectives(turn, steps, row);
    if (!all)
        return false;
    double origin = steps_ms(steps, row, "start_point");
    TURN_FOR (turn, i, all->count, return false) {
        const struct cell *each = sheet_selected_row(all, i),
                          *before = i ? sheet_selected_row(all, i - 1) : NULL;
        int64_t stream = each[COLLECTIVE_STREAM].integer;
        bool is_first = !before || before[COLLECTIVE_STREAM].integer != stream;
        double free_from = is_first ? steps_ms(steps, row, "fp_point") : before[COLLECTIVE_END].real;
        double start = each[COLLECTIVE_START].real, end = each[COLLECTIVE_END].real;
        if (is_first)
            emit_array(turn->out, NULL);
        emit_bar(turn->out, SPAN(""), free_from - origin, start - free_from);
        emit_bar(turn->out, cell_span(each[COLLECTIVE_NAME]), start - origin, each[COLLECTIVE_LENGTH].real);
        if (i + 1 == all->count || sheet_selected_row(all, i + 1)[COLLECTIVE_STREAM].integer != stream) {
            emit_bar(turn->out, SPAN(""), end - origin, steps_ms(steps, row, "end_point") - end);
            emit_array_end(turn->out);
        }
    }
    return true;
}

static bool emit_points(struct profile_request *self, int64_t step)
{
    const struct parsed_file *file =
        profile_load_either(&self->profile, &POINT_INFO_FILE, &SHARED_POINT_INFO_FILE, self->device);
    if (!file)
        return false;
    const struct json_node *points = file->root;
    if (json_index_is_array(points))
        points = json_index_at(points, (step ? (size_t)step : json_index_count(points)) - 1);
    return document_emit(self->turn, "point_info", points, "{}");
}

bool reply_step_members(struct profile_request *self, const struct parsed_file *steps, int64_t step)
{
    struct buffer *out = self->out;
    const struct cell *row = steps_row(steps, step, self->turn->err);
    if (!row)
        return false;
    const char *pass = steps_pass_column(steps);
    double origin = steps_ms(steps, row, "start_point");
    emit_uint(out, "size", steps_count(steps));
    emit_summary(out, steps);
    emit_array(out, "training_trace_graph");
    emit_array(out, NULL);
    emit_bar(out, SPAN(""), 0, steps_ms(steps, row, "total"));
    emit_array_end(out);
    emit_array(out, NULL);
    emit_bar(out, SPAN("iteration_interval"), 0, steps_ms(steps, row, "iteration_interval"));
    emit_bar(out, span_of(pass), steps_ms(steps, row, "fp_point") - origin, steps_ms(steps, row, pass));
    if (steps_have(steps, "tail"))
        emit_bar(out, SPAN("tail"), steps_ms(steps, row, "bp_point") - origin, steps_ms(steps, row, "tail"));
    emit_array_end(out);
    if (!emit_streams(self->turn, steps, row))
        return false;
    emit_array_end(out);
    return emit_points(self, step);
}

bool reply_step_graph(struct profile_request *self)
{
    int64_t step = 0;
    const struct parsed_file *info, *steps;
    if (!naming_int(self, "type", &step) || !(info = profile_request_load(self, &INFO_FILE, NULL)))
        return false;
    if (profile_has(&self->profile, &DYNAMIC_SHAPE_FILE, self->device) ||
        json_index_is(json_index_get(info->root, "context_mode"), "pynative"))
        return true;
    if (json_index_is(json_index_get(info->root, "is_heterogeneous"), "true"))
        return profile_request_reply(self, HETEROGENEOUS_MEMBER);
    return (steps = steps_load(&self->profile, self->device, NULL)) &&
           (!parsed_file_height(steps) || reply_step_members(self, steps, step));
}

bool reply_step_times(struct profile_request *self)
{
    struct span type = request_query(self->req, "type");
    const char *phase = type.ptr;
    if (span_choice(type, "iteration_interval|fp_and_bp|fp|tail") < 0)
        return profile_request_fail(self, &PROFILE_BAD_PARAMETER,
                                    "'type' must be iteration_interval, fp_and_bp, fp or tail");
    const struct parsed_file *steps = steps_load(&self->profile, self->device, &PROFILE_NO_FILE);
    if (!steps)
        return false;
    if (!steps_have(steps, phase))
        return profile_request_fail(self, &PROFILE_BAD_PARAMETER, "%s has no column '%s'", steps->name,
                                    phase);
    emit_uint(self->out, "size", steps_count(steps));
    emit_object(self->out, "info");
    emit_array(self->out, phase);
    TURN_FOR (self->turn, i, steps_count(steps), return false)
        cell_emit_figure(self->out, NULL, steps_ms(steps, parsed_file_row(steps, i), phase));
    emit_array_end(self->out);
    emit_object_end(self->out);
    if (parsed_file_height(steps))
        emit_summary(self->out, steps);
    else
        emit_raw(self->out, "summary", SPAN("{}"));
    return true;
}
