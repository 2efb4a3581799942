/* Routes with a member "deviceN" for each device: the data behind the marey graph. */
#include "streams/profiler/marey.h"

#include <stdio.h>

#include "handlers/mindinsight/profiler/reply.h"
#include "streams/profiler/steps.h"

/* An object for each row, keyed by the header. */
static bool emit_records(struct turn *turn, const char *key, const struct parsed_file *file)
{
    emit_array(turn->out, key);
    TURN_FOR (turn, i, parsed_file_height(file), return false) {
        emit_object(turn->out, NULL);
        for (size_t k = 0; k < file->sheet.table.width; k++) {
            emit_key(turn->out, span_of(file->columns[k].name));
            cell_emit(turn->out, NULL, parsed_file_row(file, i)[k]);
        }
        emit_object_end(turn->out);
    }
    emit_array_end(turn->out);
    return true;
}

bool reply_communication_records(struct profile_request *self)
{
    const struct parsed_file *file = profile_request_load(self, &HCCL_RECORDS_FILE, &PROFILE_NO_FILE);
    return file && emit_records(self->turn, NULL, file);
}

bool reply_marey_steps(struct profile_request *self)
{
    static const char *const keys[] = { "step_num", "start_point",        "end_point", "total", "fp_point",
                                        "bp_point", "iteration_interval", "fp_and_bp", "tail" };
    const struct parsed_file *file = profile_request_load(self, &STEP_RECORDS_FILE, &PROFILE_NO_FILE);
    if (!file)
        return false;
    emit_array(self->out, NULL);
    TURN_FOR (self->turn, i, parsed_file_height(file), return false) {
        emit_object(self->out, NULL);
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            cell_emit(self->out, keys[k], steps_cell(file, parsed_file_row(file, i), keys[k]));
        emit_object_end(self->out);
    }
    emit_array_end(self->out);
    return true;
}

bool reply_marey_flops(struct profile_request *self)
{
    const struct parsed_file *summary = profile_request_load(self, &FLOPS_SUMMARY_FILE, NULL);
    const struct parsed_file *details =
        summary ? profile_request_load(self, &FLOPS_RECORDS_FILE, NULL) : NULL;
    emit_object(self->out, NULL);
    if (!details || !(summary->is_absent || document_emit(self->turn, "summary", summary->root, "{}")) ||
        !(details->is_absent || emit_records(self->turn, "details", details)))
        return false;
    emit_object_end(self->out);
    return true;
}

static bool emit_memory(struct profile_request *self)
{
    const struct parsed_file *summary = profile_request_load(self, &MEMORY_SUMMARY_FILE, &PROFILE_NO_FILE);
    const struct parsed_file *details =
        summary ? profile_request_load(self, &MEMORY_DETAILS_FILE, &PROFILE_NO_FILE) : NULL;
    emit_object(self->out, NULL);
    if (!details || !document_emit(self->turn, "summary", summary->root, "{}") ||
        !reply_memory_graphs(self->turn, "details", details))
        return false;
    emit_object_end(self->out);
    return true;
}

static bool require_ascend(struct profile_request *self)
{
    return span_is(request_query(self->req, "device_type"), "ascend") ||
           profile_request_fail(self, &BAD_VALUE, "'device_type' must be ascend");
}

bool reply_marey_memory(struct profile_request *self)
{
    return require_ascend(self) && naming_each_device(self, emit_memory);
}

static bool emit_maps(struct turn *turn, const struct marey *marey)
{
    emit_object(turn->out, "maps");
    TURN_FOR (turn, i, marey->count, return false) {
        naming_emit_device(turn->out, marey->devices[i].id);
        emit_object(turn->out, NULL);
        TURN_FOR (turn, k, sheet_height(marey->devices[i].operators), return false) {
            const struct cell *row = sheet_at(marey->devices[i].operators, k);
            emit_key(turn->out, cell_span(row[MAREY_NAME]));
            emit_object(turn->out, NULL);
            cell_emit(turn->out, "st", row[MAREY_START]);
            cell_emit(turn->out, "ed", row[MAREY_END]);
            cell_emit(turn->out, "dur", row[MAREY_LENGTH]);
            emit_object_end(turn->out);
        }
        emit_object_end(turn->out);
    }
    emit_object_end(turn->out);
    cell_emit_figure(turn->out, "minT", marey->first);
    cell_emit_figure(turn->out, "maxT", marey->last);
    return true;
}

/* A spread has three cells: the least, the greatest and the sum. */
enum { SPREAD_OF_STARTS = 1, SPREAD_OF_ENDS = 4, SPREAD_COUNT = 7, SPREAD_WIDTH };

static void widen(struct cell *spread, double time)
{
    bool is_new = spread[0].type == CELL_NULL;
    spread[0] = cell_of_real(is_new ? time : fmin(spread[0].real, time));
    spread[1] = cell_of_real(is_new ? time : fmax(spread[1].real, time));
    spread[2] = cell_of_real(cell_number(spread[2]) + time);
}

static void emit_spread(struct buffer *out, const char *const keys[3], const struct cell *spread,
                        int64_t count)
{
    for (size_t i = 0; i < 3; i++)
        cell_emit_figure(out, keys[i], spread[i].real / (double)(i == 2 ? count : 1));
}

static bool emit_group(struct turn *turn, const struct marey *marey, size_t leader)
{
    struct sheet *spreads = sheet_for_turn(turn, SPREAD_WIDTH);
    size_t *next = TURN_STATE(turn, size_t);
    emit_array(turn->out, "devices");
    TURN_WHILE (turn, i, !i || *next, return false) {
        const struct marey_device *device = &marey->devices[i ? *next : leader];
        emit_format(turn->out, NULL, "device%.*s", SPAN_ARGS(device->id));
        TURN_FOR (turn, k, sheet_height(device->operators), return false) {
            const struct cell *times = sheet_at(device->operators, k);
            struct cell *row = sheet_row(spreads, cell_span(times[MAREY_NAME]));
            widen(row + SPREAD_OF_STARTS, times[MAREY_START].real);
            widen(row + SPREAD_OF_ENDS, times[MAREY_END].real);
            row[SPREAD_COUNT].integer++;
        }
        *next = device->next_in_group;
    }
    emit_array_end(turn->out);
    emit_object(turn->out, "data");
    TURN_FOR (turn, i, sheet_height(spreads), return false) {
        const struct cell *row = sheet_at(spreads, i);
        int64_t count = row[SPREAD_COUNT].integer;
        emit_key(turn->out, cell_span(row[0]));
        emit_object(turn->out, NULL);
        emit_spread(turn->out, (const char *[]){ "st_min", "st_max", "st_avg" }, row + SPREAD_OF_STARTS,
                    count);
        emit_spread(turn->out, (const char *[]){ "ed_min", "ed_max", "ed_avg" }, row + SPREAD_OF_ENDS, count);
        emit_int(turn->out, "n", count);
        emit_object_end(turn->out);
    }
    emit_object_end(turn->out);
    return true;
}

static bool emit_groups(struct turn *turn, const struct marey *marey)
{
    struct sheet *leaders = sheet_for_turn(turn, 2);
    TURN_FOR (turn, i, marey->count, return false)
        if (marey->devices[i].leads_group) {
            struct cell *row = table_add_row(&leaders->table);
            row[0] = cell_of_int(profile_device_number(marey->devices[i].id));
            row[1] = cell_of_int((int64_t)i);
        }
    const struct table_selection *sorted = sheet_sort(turn, leaders, 0);
    if (!sorted)
        return false;
    emit_object(turn->out, "stage_data");
    TURN_FOR (turn, i, sorted->count, return false) {
        char key[32];
        snprintf(key, sizeof key, "stage%zu", i);
        emit_object(turn->out, key);
        if (!emit_group(turn, marey, (size_t)sheet_selected_row(sorted, i)[1].integer))
            return false;
        emit_object_end(turn->out);
    }
    emit_object_end(turn->out);
    return true;
}

bool reply_marey_timeline(struct profile_request *self)
{
    enum { DEVICES_BY_DEFAULT = 8 };
    const struct names *asked, *all;
    if (!require_ascend(self) || !(asked = naming_ids(self, "device_list")) ||
        !(all = PROFILE_DEVICES(&self->profile, &INFO_FILE)))
        return false;
    struct names lowest = *all;
    lowest.list.count = MIN(lowest.list.count, DEVICES_BY_DEFAULT);
    struct span step = request_query(self->req, "step");
    const struct marey *marey =
        marey_align(&self->profile, asked->list.count ? asked : &lowest, step.len ? step : SPAN("1"));
    return marey && emit_maps(self->turn, marey) && emit_groups(self->turn, marey);
}
