/* A profile as a whole: its recordings, its ranks, their steps, and what to try. */

#include <inttypes.h>
#include <stdio.h>

#include "handlers/api/profile/view.h"
#include "streams/profiler/advice.h"

static void emit_ms(struct buffer *out, const char *name, double ms)
{
    char key[32];
    snprintf(key, sizeof key, "%s_ms", name);
    cell_emit_figure(out, key, figure_round(ms, 4));
}

void view_emit_times(struct buffer *out, const struct step *step)
{
    emit_ms(out, "total", step->total);
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        emit_ms(out, PHASE_NAMES[phase], step->in[phase]);
}

/* Which of MindInsight's routes have something to say of the device. */
static void emit_extras(struct profile_request *self, struct span device)
{
    static const struct {
        const char *name;
        const struct file_kind *file, *or_else;
    } extras[] = {
        { "queues", &HOST_QUEUE_FILE, &HOST_ITERATOR_FILE },
        { "pipeline", &PIPELINE_FILE },
        { "cpu", &CPU_USE_FILE },
        { "flops", &FLOPS_SUMMARY_FILE, &FLOPS_SCOPE_FILE },
        { "shapes", &DYNAMIC_SHAPE_FILE },
        { "links", &HCCL_FILE },
        { "marey", &ASCEND_TIMELINE_FILE },
        { "strategy", &STRATEGY_FILE },
    };
    emit_array(self->out, "has");
    for (size_t i = 0; !self->profile.traces && i < COUNT_OF(extras); i++)
        if (profile_has(&self->profile, extras[i].file, device) ||
            (extras[i].or_else && profile_has(&self->profile, extras[i].or_else, device)))
            emit_string(self->out, NULL, extras[i].name);
    emit_array_end(self->out);
}

static void emit_views(struct profile_request *self, struct span device)
{
    emit_array(self->out, "views");
    for (const struct operator_table *table = OPERATOR_TABLES; table->name; table++)
        if (device_table(&self->profile, device, span_of(table->name)))
            emit_string(self->out, NULL, table->name);
    emit_array_end(self->out);
}

static bool emit_recordings(struct turn *turn, const struct recordings *found)
{
    struct buffer *out = turn->out;
    cell_emit(out, "recording", found->chosen ? found->chosen[RECORDING_ID] : (struct cell){ 0 });
    emit_format(out, "revision", "%" PRIx64, found->revision);
    emit_array(out, "recordings");
    TURN_FOR (turn, i, sheet_height(found->list), return false) {
        const struct cell *row = sheet_at(found->list, i);
        if (!recordings_is_readable(row))
            continue;
        emit_object(out, NULL);
        cell_emit(out, "id", row[RECORDING_ID]);
        cell_emit(out, "modified", row[RECORDING_MODIFIED]);
        cell_emit(out, "traces", row[RECORDING_TRACES]);
        emit_bool(out, "empty", row[RECORDING_IS_STUB].integer);
        emit_object_end(out);
    }
    emit_array_end(out);
    emit_array(out, "unread");
    TURN_FOR (turn, i, sheet_height(found->unread), return false) {
        emit_object(out, NULL);
        cell_emit(out, "file", sheet_at(found->unread, i)[UNREAD_FILE]);
        cell_emit(out, "reason", sheet_at(found->unread, i)[UNREAD_REASON]);
        emit_object_end(out);
    }
    emit_array_end(out);
    return true;
}

bool view_overview(struct profile_request *self)
{
    struct buffer *out = self->out;
    const struct ranks *ranks = device_compare(&self->profile);
    if (!ranks)
        return false;
    emit_string(out, "kind", self->profile.traces ? "torch" : "mindspore");
    emit_span(out, "folder", self->profile.folder_name);
    emit_string(out, "slowest", ranks->slowest ? ranks->slowest->id.ptr : NULL);
    if (!emit_recordings(self->turn, self->recordings))
        return false;
    emit_array(out, "devices");
    TURN_FOR (self->turn, i, ranks->count, return false) {
        const struct device *device = ranks->devices[i];
        emit_object(out, NULL);
        emit_span(out, "id", device->id);
        emit_uint(out, "steps", device->step_count);
        view_emit_times(out, &device->mean);
        emit_ms(out, "communication", device->communication_ms);
        cell_emit_figure(out, "peak_bytes", device->peak_bytes);
        cell_emit_figure(out, "capacity_bytes", device->capacity_bytes);
        emit_views(self, device->id);
        emit_extras(self, device->id);
        emit_object_end(out);
    }
    emit_array_end(out);
    return true;
}

bool view_steps(struct profile_request *self)
{
    const struct device *device = device_load(&self->profile, self->device);
    if (!device)
        return false;
    emit_array(self->out, "steps");
    TURN_FOR (self->turn, i, device->step_count, return false) {
        emit_object(self->out, NULL);
        emit_int(self->out, "step", device->steps[i].number);
        cell_emit_figure(self->out, "start_us", device->steps[i].start_us);
        view_emit_times(self->out, &device->steps[i]);
        emit_object_end(self->out);
    }
    emit_array_end(self->out);
    return true;
}

bool view_advice(struct profile_request *self)
{
    static const char *const keys[] = { [ADVICE_KIND] = "kind",
                                        [ADVICE_FIGURE] = "figure",
                                        [ADVICE_UNIT] = "unit",
                                        [ADVICE_FINDING] = "finding",
                                        [ADVICE_REMEDY] = "remedy" };
    const struct table_selection *pieces = advice_for(&self->profile, self->device);
    if (!pieces)
        return false;
    emit_array(self->out, "advice");
    for (size_t i = 0; i < pieces->count; i++) {
        emit_object(self->out, NULL);
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            cell_emit(self->out, keys[k], sheet_selected_row(pieces, i)[k]);
        emit_object_end(self->out);
    }
    emit_array_end(self->out);
    return true;
}
