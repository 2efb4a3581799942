/* The data pipeline: its operators, its two queues, and the processors' load. */
#include "streams/profiler/pipeline.h"

#include <inttypes.h>

#include "base/decimal.h"
#include "handlers/mindinsight/profiler/criteria.h"
#include "handlers/mindinsight/profiler/reply.h"

bool reply_operator_queues(struct profile_request *self)
{
    const struct criteria *criteria =
        criteria_read(self, PIPELINE_FILE.columns, PIPELINE_FILE.width, OF_PIPELINE);
    const struct parsed_file *file = criteria ? profile_request_load(self, &PIPELINE_FILE, NULL) : NULL;
    return file && criteria_emit_table(self->turn, criteria, &file->sheet);
}

static bool find_operator(struct turn *turn, const struct parsed_file *file, struct cell id,
                          const struct cell **row)
{
    const struct cell **found = TURN_STATE(turn, const struct cell *);
    TURN_WHILE (turn, i, i < parsed_file_height(file) && !*found, return false)
        if (cell_compare(parsed_file_row(file, i)[OP_ID], id) == 0)
            *found = parsed_file_row(file, i);
    *row = *found;
    return true;
}

static void emit_columns(struct buffer *out, const char *key, const struct cell *row, size_t first,
                         size_t last)
{
    if (!row) {
        emit_null(out, key);
        return;
    }
    emit_object(out, key);
    for (size_t i = first; i <= last; i++)
        cell_emit(out, PIPELINE_FILE.columns[i].name, row[i]);
    emit_object_end(out);
}

bool reply_operator_queue(struct profile_request *self)
{
    int64_t id;
    const struct cell *row, *parent;
    if (!span_to_int(request_query(self->req, "op_id"), &id))
        return profile_request_fail(self, &BAD_VALUE, "'op_id' must be an integer");
    const struct parsed_file *file = profile_request_load(self, &PIPELINE_FILE, NULL);
    if (!file || !find_operator(self->turn, file, cell_of_int(id), &row))
        return false;
    if (!row)
        return profile_request_fail(self, &PROFILE_NO_OPERATOR, "the pipeline has no operator %" PRId64, id);
    if (!find_operator(self->turn, file, row[OP_PARENT], &parent))
        return false;
    emit_columns(self->out, "current_op", row, OP_ID, OP_WORKERS);
    emit_columns(self->out, "parent_op", parent, OP_ID, OP_WORKERS);
    emit_columns(self->out, "queue_info", parent ? row : NULL, OP_SAMPLES, OP_INTERVAL);
    return true;
}

/* The queue that `type` names, or NULL for any other. */
static bool load_queue(struct profile_request *self, const struct parsed_file **queue, bool *is_host)
{
    struct span type = request_query(self->req, "type");
    *is_host = span_is(type, "device_queue");
    *queue = NULL;
    if (!*is_host && !span_is(type, "get_next"))
        return true;
    *queue = (*is_host ? pipeline_host_queue : pipeline_device_queue)(&self->profile, self->device);
    return *queue != NULL;
}

struct total {
    size_t count;
    double sum;
};

static const struct total *emit_values(struct turn *turn, const char *key,
                                       const struct table_selection *lines, size_t column)
{
    if (!lines)
        return NULL;
    struct total *total = TURN_STATE(turn, struct total);
    emit_array(turn->out, key);
    TURN_FOR (turn, i, lines->count, return NULL) {
        cell_emit(turn->out, NULL, sheet_selected_row(lines, i)[column]);
        *total = (struct total){ i + 1, total->sum + cell_number(sheet_selected_row(lines, i)[column]) };
    }
    emit_array_end(turn->out);
    return total;
}

static void emit_count(struct buffer *out, const char *key, const struct parsed_file *file, size_t column)
{
    emit_uint(out, key, (uint64_t)parsed_file_sum(file, column));
}

bool reply_queue_sizes(struct profile_request *self)
{
    struct buffer *out = self->out;
    const struct parsed_file *queue;
    bool is_host;
    if (!load_queue(self, &queue, &is_host))
        return false;
    if (!queue || queue->is_absent)
        return true;
    emit_object(out, "info");
    const struct table_selection *samples =
        is_host ? pipeline_host_lines(self->turn, queue, HOST_SAMPLES)
                : sheet_select(self->turn, &queue->sheet, (struct table_query){ 0 });
    if (!emit_values(self->turn, "queue", samples, is_host ? HOST_VALUE : FEED_SIZE))
        return false;
    emit_object_end(out);
    emit_uint(out, "size", samples->count);
    emit_object(out, "summary");
    emit_object(out, "queue_summary");
    emit_count(out, "empty_queue", queue, is_host ? HOST_IS_EMPTY : FEED_IS_EMPTY);
    if (is_host)
        emit_count(out, "full_queue", queue, HOST_IS_FULL);
    buffer_add(out, SPAN("}}"));
    return true;
}

static bool emit_host_costs(struct turn *turn, const struct parsed_file *host)
{
    static const char *const names[] = {
        [COST_GET] = "get_cost", [COST_PUSH] = "push_cost", [COST_TOTAL] = "total_cost"
    };
    const struct total *costs[COUNT_OF(names)];
    for (int kind = COST_GET; kind <= COST_TOTAL; kind++)
        if (!(costs[kind] =
                  emit_values(turn, names[kind], pipeline_host_lines(turn, host, kind), HOST_VALUE)))
            return false;
    emit_object_end(turn->out);
    size_t count = costs[COST_TOTAL]->count;
    emit_uint(turn->out, "size", count);
    if (!count)
        return true;
    emit_object(turn->out, "summary");
    emit_object(turn->out, "time_summary");
    for (int kind = COST_GET; kind <= COST_TOTAL; kind++)
        cell_emit_figure(turn->out, kind == COST_TOTAL ? "avg_cost" : names[kind],
                         costs[kind]->sum / (double)count);
    buffer_add(turn->out, SPAN("}}"));
    return true;
}

static bool emit_device_costs(struct turn *turn, const struct parsed_file *feed)
{
    double *sum = TURN_STATE(turn, double);
    emit_array(turn->out, "get_next");
    TURN_FOR (turn, i, parsed_file_height(feed), return false) {
        cell_emit_figure(turn->out, NULL, pipeline_wait_ms(feed, i));
        *sum += pipeline_wait_ms(feed, i);
    }
    buffer_add(turn->out, SPAN("]}"));
    emit_uint(turn->out, "size", parsed_file_height(feed));
    if (!parsed_file_height(feed))
        return true;
    char mean[DECIMAL_MAX_LENGTH];
    emit_object(turn->out, "summary");
    emit_object(turn->out, "time_summary");
    emit_span(turn->out, "avg_cost",
              (struct span){ mean, decimal_from_double(mean, *sum / (double)parsed_file_height(feed)) });
    buffer_add(turn->out, SPAN("}}"));
    return true;
}

bool reply_queue_costs(struct profile_request *self)
{
    const struct parsed_file *queue;
    bool is_host;
    if (!load_queue(self, &queue, &is_host))
        return false;
    if (!queue)
        return profile_request_reply(
            self, "\"size\":0,\"info\":[],\"summary\":{\"time_summary\":{}},\"advise\":{}");
    if (queue->is_absent)
        return true;
    emit_object(self->out, "info");
    return (is_host ? emit_host_costs : emit_device_costs)(self->turn, queue);
}

static void emit_stage(struct buffer *out, const char *name, bool is_warned)
{
    emit_object(out, name);
    emit_string(out, "status", is_warned ? "warning" : "normal");
    emit_object_end(out);
}

bool reply_stages(struct profile_request *self)
{
    struct buffer *out = self->out;
    const struct parsed_file *host = pipeline_host_queue(&self->profile, self->device);
    const struct parsed_file *feed = host ? pipeline_device_queue(&self->profile, self->device) : NULL;
    if (!feed || host->is_absent)
        return feed != NULL;
    enum pipeline_stage bottleneck = pipeline_bottleneck(host, feed);
    emit_stage(out, "data_process", bottleneck == STAGE_PROCESSING);
    emit_stage(out, "device_queue_warning", bottleneck == STAGE_NONE);
    emit_stage(out, feed->is_absent ? "fpbp" : "get_next", false);
    emit_object(out, "device_queue_info");
    emit_object(out, "summary");
    emit_count(out, "empty_batch_count", host, HOST_IS_EMPTY);
    emit_count(out, "full_batch_count", host, HOST_IS_FULL);
    emit_count(out, "total_batch", host, HOST_IS_SAMPLE);
    buffer_add(out, SPAN("}}"));
    if (!feed->is_absent) {
        emit_stage(out, "data_transmission", bottleneck == STAGE_TRANSMISSION);
        emit_object(out, "get_next_queue_info");
        emit_object(out, "summary");
        emit_count(out, "empty_batch_count", feed, FEED_IS_EMPTY);
        emit_uint(out, "total_batch", parsed_file_height(feed));
        buffer_add(out, SPAN("}}"));
    }
    return true;
}

static const char *const TOTALLED[] = { "user_utilization", "sys_utilization" };

/* An object of series. Their means are added to `totals`, which goes with TOTALLED. */
static bool emit_series(struct turn *turn, const char *key, const struct cpu_use *use,
                        const struct json_node *all, double *totals)
{
    emit_object(turn->out, key);
    TURN_EACH (turn, series, json_index_is_object(all) ? all : NULL, return false) {
        double mean;
        json_index_emit_key(turn->out, series);
        emit_object(turn->out, NULL);
        emit_array(turn->out, "metrics");
        TURN_EACH (turn, sample, series, return false)
            if (pipeline_keeps_cpu_use(use, TURN_INDEX(sample)))
                json_index_emit(turn->out, NULL, sample);
        emit_array_end(turn->out);
        if (!cpu_use_mean(turn, use, series, 0, &mean))
            return false;
        cell_emit_figure(turn->out, "avg_value", mean);
        emit_object_end(turn->out);
        for (size_t i = 0; totals && i < COUNT_OF(TOTALLED); i++)
            totals[i] += json_index_is(series - 1, TOTALLED[i]) ? mean : 0;
    }
    emit_object_end(turn->out);
    return true;
}

static bool emit_operator_loads(struct turn *turn, const struct cpu_use *use,
                                const struct parsed_file *pipeline)
{
    struct sheet *workers = sheet_for_turn(turn, 2);
    double *totals = turn_state(turn, COUNT_OF(TOTALLED), sizeof *totals);
    const struct json_node *described = json_index_get(pipeline->root, "op_info"),
                           *measured = json_index_get(use->root, "op_info");
    TURN_EACH (turn, each, described, return false)
        sheet_row(workers, json_index_word(json_index_get(each, "op_id")))[1] =
            sheet_cell_of(turn->arena, json_index_get(each, "num_workers"));
    emit_object(turn->out, "op_info");
    emit_array(turn->out, "op_list");
    TURN_EACH (turn, each, measured, return false) {
        const struct json_node *id = json_index_get(each, "op_id");
        const struct cell *known = sheet_find(workers, json_index_word(id));
        if (json_index_is(id, "-1"))
            continue;
        emit_object(turn->out, NULL);
        json_index_emit(turn->out, "op_id", id);
        cell_emit(turn->out, "num_workers", known ? known[1] : (struct cell){ 0 });
        if (!emit_series(turn, "metrics", use, json_index_get(each, "metrics"), totals))
            return false;
        emit_object_end(turn->out);
    }
    emit_array_end(turn->out);
    emit_object(turn->out, "total_op_avg_value");
    for (size_t i = 0; i < COUNT_OF(TOTALLED); i++)
        cell_emit_figure(turn->out, TOTALLED[i], totals[i]);
    buffer_add(turn->out, SPAN("}}"));
    return true;
}

bool reply_cpu_use(struct profile_request *self)
{
    struct turn *turn = self->turn;
    struct buffer *out = self->out;
    struct fields body = { self->body, &PROFILE_BAD_FILTER, turn->err }, filter;
    double first = 1, last = NAN;
    const struct cpu_use *use;
    const struct parsed_file *pipeline;
    if (!field_object(body, "filter_condition", &filter) || !field_double(filter, "start_step", &first) ||
        !field_double(filter, "end_step", &last) ||
        !(use = cpu_use_load(&self->profile, self->device, first, last)) ||
        !(pipeline = profile_request_load(self, &PIPELINE_INFO_FILE, &PROFILE_NO_FILE)))
        return false;
    json_index_emit(out, "sampling_interval", json_index_get(use->root, "sampling_interval"));
    json_index_emit(out, "cpu_processor_num", json_index_get(use->root, "cpu_processor_num"));
    emit_int(out, "step_total_num", use->step_total);
    emit_array(out, "step_info");
    TURN_FOR (turn, i, sheet_height(use->labels), return false) {
        struct cell step = *sheet_at(use->labels, i);
        if (!pipeline_keeps_cpu_use(use, i))
            continue;
        if (step.type == CELL_NULL)
            emit_int(out, NULL, 0);
        else
            emit_format(out, NULL, "%.0f", step.real);
    }
    emit_array_end(out);
    return emit_series(turn, "device_info", use, json_index_get(use->root, "device_info"), NULL) &&
           emit_series(turn, "process_info", use, json_index_get(use->root, "process_info"), NULL) &&
           emit_operator_loads(turn, use, pipeline);
}
