/* Tables with a row for each rank or link. The ranks are the devices that have a step trace. */
#include "streams/profiler/cluster.h"

#include <inttypes.h>

#include "handlers/mindinsight/profiler/criteria.h"
#include "handlers/mindinsight/profiler/reply.h"
#include "streams/profiler/steps.h"

struct rank_table {
    const struct criteria *criteria;
    int64_t step, stage;
    const struct names *ranks;
    struct sheet *rows; /* the columns, then the rank */
};

static bool read_number(struct profile_request *self, const json_t *filter, const char *key, int64_t *value)
{
    const json_t *member = json_object_get(filter, key);
    *value = 0;
    return !member || json_is_null(member) || naming_integer(member, value) ||
           profile_request_fail(self, &PROFILE_BAD_FILTER, "'%s' must be an integer", key);
}

static bool open_table(struct profile_request *self, const struct column *columns, size_t width,
                       struct rank_table *table)
{
    table->rows = sheet_for_turn(self->turn, width + 1);
    return (table->criteria = criteria_read(self, columns, width, OF_CLUSTER)) &&
           read_number(self, table->criteria->filter, "step_id", &table->step) &&
           read_number(self, table->criteria->filter, "stage_id", &table->stage) &&
           (table->ranks = PROFILE_DEVICES(&self->profile, &STEP_TRACE_FILE));
}

static const struct column phase_columns[] = {
    { "iteration_interval" },
    { "fp_and_bp" },
    { "tail" },
    { "total", .is_unsortable = true },
};

/* After the first, those of a CLUSTER_FILE. Model parallelism has only two of them. */
static const struct column bottleneck_columns[] = {
    { "iteration_interval" },  { "computation" },
    { "communication_alone" }, { "stage" },
    { "receive_alone" },       { "collective_communication_alone" },
};

static bool add_step_row(struct profile_request *self, const struct rank_table *table,
                         const struct cluster *cluster, struct span rank)
{
    bool is_split = cluster->mode != DATA_PARALLEL;
    if (is_split && table->stage && cluster_stage_of(cluster, profile_device_number(rank)) != table->stage)
        return true;
    const struct parsed_file *steps = steps_load(&self->profile, rank, &PROFILE_NO_FILE), *analysis;
    const struct cell *step = steps ? steps_row(steps, table->step, self->turn->err) : NULL, *split = NULL;
    if (!step ||
        (is_split && !((analysis = cluster_analysis(&self->profile, cluster, rank, &PROFILE_NO_FILE)) &&
                       (split = steps_row(analysis, table->step, self->turn->err)))))
        return false;
    struct cell *row = table_add_row(&table->rows->table);
    row[table->criteria->width] = cell_of_int(profile_device_number(rank));
    for (size_t i = 0; i < table->criteria->width; i++)
        row[i] = split && i ? split[i - 1]
                            : cell_of_real(steps_ms(
                                  steps, step, i == 1 ? steps_pass_column(steps) : phase_columns[i].name));
    return true;
}

bool reply_cluster_steps(struct profile_request *self)
{
    static const size_t widths[] = { COUNT_OF(phase_columns), 3, COUNT_OF(bottleneck_columns) };
    const struct parsed_file *info = profile_request_load(self, &INFO_FILE, NULL);
    if (info && json_index_is(json_index_get(info->root, "is_heterogeneous"), "true"))
        return profile_request_reply(self, HETEROGENEOUS_MEMBER);
    const struct cluster *cluster = info ? cluster_of(&self->profile) : NULL;
    struct rank_table table;
    if (!cluster || !open_table(self, cluster->mode == DATA_PARALLEL ? phase_columns : bottleneck_columns,
                                widths[cluster->mode], &table))
        return false;
    TURN_FOR (self->turn, i, table.ranks->list.count, return false)
        if (!add_step_row(self, &table, cluster, table.ranks->list.items[i]))
            return false;
    struct cell last_step = cell_of_int(0);
    if (table.ranks->list.count) {
        const struct parsed_file *steps = steps_load(&self->profile, table.ranks->list.items[0], NULL);
        if (!steps)
            return false;
        if (steps_count(steps))
            last_step = steps_cell(steps, parsed_file_row(steps, steps_count(steps) - 1), "step_num");
    }
    cell_emit(self->out, "total_step_num", last_step);
    emit_int(self->out, "stage_num", cluster->stages);
    emit_string(self->out, "parallel-mode", CLUSTER_MODE_NAMES[cluster->mode]);
    const struct table_selection *page = sheet_select(self->turn, table.rows, table.criteria->query);
    if (!page)
        return false;
    emit_uint(self->out, "size", page->matches);
    emit_array(self->out, "info");
    TURN_FOR (self->turn, i, page->count, return false) {
        emit_object(self->out, NULL);
        cell_emit(self->out, "rank_id", sheet_selected_row(page, i)[table.criteria->width]);
        emit_span(self->out, "profiler_dir", self->profile.folder_name);
        cells_emit(self->out, cluster->mode == DATA_PARALLEL ? "step_trace_info" : "step_bottleneck_info",
                   sheet_selected_row(page, i), table.criteria->width);
        emit_object_end(self->out);
    }
    emit_array_end(self->out);
    return true;
}

/* The step's row of each rank that has one: the columns of an HCCL_FILE, then the rank. */
static const struct sheet *collect_communication(struct profile_request *self, const struct rank_table *table,
                                                 size_t *step_count)
{
    struct sheet *found = sheet_for_turn(self->turn, HCCL_FILE.width + 1);
    size_t *steps_of_first = TURN_STATE(self->turn, size_t);
    TURN_FOR (self->turn, i, table->ranks->list.count, return NULL) {
        const struct parsed_file *hccl =
            profile_load(&self->profile, &HCCL_FILE, table->ranks->list.items[i], &PROFILE_NO_FILE);
        const struct cell *row;
        if (!hccl || !cluster_find_step(self->turn, hccl, table->step, &row))
            return NULL;
        if (!i)
            *steps_of_first = steps_count(hccl);
        if (!row)
            continue;
        struct cell *copy = memcpy(table_add_row(&found->table), row, HCCL_FILE.width * sizeof *row);
        copy[HCCL_FILE.width] = cell_of_int(profile_device_number(table->ranks->list.items[i]));
    }
    *step_count = *steps_of_first;
    if (sheet_height(found) || !table->ranks->list.count)
        return found;
    return error_null(self->turn->err, &PROFILE_NO_STEP, "no rank's hccl_raw file has step %" PRId64,
                      table->step);
}

bool reply_cluster_communication(struct profile_request *self)
{
    static const struct column columns[] = { { "step_num" }, { "communication_cost" }, { "wait_cost" } };
    struct rank_table table;
    size_t step_count;
    const struct sheet *found;
    const struct table_selection *page;
    if (!open_table(self, columns, COUNT_OF(columns), &table) ||
        !(found = collect_communication(self, &table, &step_count)) ||
        !(page = sheet_select(self->turn, found, table.criteria->query)))
        return false;
    emit_uint(self->out, "total_step_num", step_count);
    emit_uint(self->out, "size", page->matches);
    emit_array(self->out, "communication");
    TURN_FOR (self->turn, i, page->count, return false) {
        emit_object(self->out, NULL);
        cell_emit(self->out, "rank_id", sheet_selected_row(page, i)[HCCL_FILE.width]);
        cells_emit(self->out, "communication_info", sheet_selected_row(page, i) + HCCL_COST,
                   HCCL_FILE.width - HCCL_COST);
        emit_object_end(self->out);
    }
    emit_array_end(self->out);
    return true;
}

/* A filter that is absent accepts any. */
static bool is_rank(const json_t *wanted, struct span rank)
{
    int64_t number;
    if (json_is_integer(wanted))
        return span_to_int(rank, &number) && number == json_integer_value(wanted);
    return !wanted || json_is_null(wanted) || span_equal(field_span(wanted), rank);
}

static bool is_wanted(const json_t *filter, const struct cell *link)
{
    struct span destination = cell_span(link[LINK_ENDS]), source = span_cut(&destination, '-');
    return is_rank(json_object_get(filter, "src_rank"), source) &&
           is_rank(json_object_get(filter, "dst_rank"), destination) &&
           span_starts_with(cell_span(link[LINK_TYPE]), field_span(json_object_get(filter, "link_type")));
}

bool reply_cluster_links(struct profile_request *self)
{
    static const struct column columns[LINK_WIDTH] = {
        { "src_dst" }, { "link_type" }, { "communication_cost" }, { "communication_size" }, { "band_width" },
    };
    struct turn *turn = self->turn;
    struct rank_table table;
    size_t step_count;
    const struct sheet *found;
    if (!open_table(self, columns, LINK_WIDTH, &table) ||
        !(found = collect_communication(self, &table, &step_count)))
        return false;
    struct sheet *links = sheet_for_turn(turn, LINK_WIDTH);
    TURN_FOR (turn, i, sheet_height(found), return false)
        if (!cluster_add_links(turn, sheet_at(found, i), links))
            return false;
    TURN_FOR (turn, i, sheet_height(links), return false)
        if (is_wanted(table.criteria->filter, sheet_at(links, i)))
            memcpy(table_add_row(&table.rows->table), sheet_at(links, i), LINK_WIDTH * sizeof(struct cell));
    const struct table_selection *page = sheet_select(turn, table.rows, table.criteria->query);
    if (!page)
        return false;
    emit_uint(self->out, "size", page->matches);
    emit_array(self->out, "cluster_link_info");
    TURN_FOR (turn, i, page->count, return false)
        cells_emit(self->out, NULL, sheet_selected_row(page, i), LINK_WIDTH);
    emit_array_end(self->out);
    return true;
}

bool reply_cluster_flops(struct profile_request *self)
{
    struct turn *turn = self->turn;
    const struct names *ranks = PROFILE_DEVICES(&self->profile, &STEP_TRACE_FILE);
    if (!ranks)
        return false;
    const struct parsed_file **files = turn_state(turn, ranks->list.count, sizeof *files);
    double *most = TURN_STATE(turn, double);
    TURN_FOR (turn, i, ranks->list.count, return false) {
        if (!(files[i] = profile_load(&self->profile, &FLOPS_SUMMARY_FILE, ranks->list.items[i], NULL)))
            return false;
        *most = fmax(*most, cluster_flops(files[i], "FLOPs"));
    }
    emit_array(self->out, NULL);
    TURN_FOR (turn, i, ranks->list.count, return false) {
        if (files[i]->is_absent)
            continue;
        emit_object(self->out, NULL);
        if (!document_emit_members(turn, files[i]->root, "FLOPs"))
            return false;
        cell_emit_figure(self->out, "FLOPs", cluster_flops(files[i], "FLOPs"));
        cell_emit_figure(self->out, "FLOPs_norm", figure_ratio(cluster_flops(files[i], "FLOPs"), *most));
        emit_int(self->out, "rank_id", profile_device_number(ranks->list.items[i]));
        emit_object_end(self->out);
    }
    emit_array_end(self->out);
    return true;
}

bool reply_cluster_memory(struct profile_request *self)
{
    bool is_mixed;
    const struct names *ranks = PROFILE_DEVICES(&self->profile, &STEP_TRACE_FILE);
    if (!ranks || !reply_is_heterogeneous(self, &is_mixed))
        return false;
    if (is_mixed)
        return profile_request_reply(self, "{" HETEROGENEOUS_MEMBER "}");
    emit_array(self->out, NULL);
    TURN_FOR (self->turn, i, ranks->list.count, return false) {
        const struct parsed_file *file =
            profile_load(&self->profile, &MEMORY_SUMMARY_FILE, ranks->list.items[i], &PROFILE_BAD_JSON);
        if (!file)
            return false;
        emit_object(self->out, NULL);
        emit_int(self->out, "rank_id", profile_device_number(ranks->list.items[i]));
        json_index_emit(self->out, "capacity", json_index_get(file->root, "capacity"));
        json_index_emit(self->out, "peak_mem", json_index_get(file->root, "peak_mem"));
        emit_object_end(self->out);
    }
    emit_array_end(self->out);
    return true;
}
