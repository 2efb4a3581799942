/* MindInsight's advice. It holds no prose: the client has a text for each key, and shows them in our order.
 */

#include "handlers/mindinsight/profiler/reply.h"
#include "streams/profiler/cluster.h"
#include "streams/profiler/pipeline.h"
#include "streams/profiler/steps.h"

#define INTERVAL_LIMIT_MS 0.5

static void emit_list(struct buffer *out, const char *key, size_t count, const double *values)
{
    emit_array(out, key);
    for (size_t i = 0; i < count; i++)
        emit_int(out, NULL, (int64_t)fmin(fmax(values[i], -1e18), 1e18));
    emit_array_end(out);
}

/* Also gives the percentage of empty samples that was reported, or 0. */
static bool emit_queue_findings(struct profile_request *self, uint64_t *empty_percent)
{
    struct buffer *out = self->out;
    const struct parsed_file *host = pipeline_host_queue(&self->profile, self->device);
    const struct parsed_file *feed = host ? pipeline_device_queue(&self->profile, self->device) : NULL;
    double busy;
    if (!feed || !cpu_use_busy(&self->profile, self->device, &busy))
        return false;
    double empty = parsed_file_sum(host, HOST_IS_EMPTY), total = parsed_file_sum(host, HOST_IS_SAMPLE);
    *empty_percent = 0;
    if (!host->is_absent || busy > CPU_BUSY_PERCENT)
        emit_null(out, "minddata-proposer_type_label");
    if (!host->is_absent && !feed->is_absent)
        emit_list(out, "minddata_get_next_queue", 2,
                  (double[]){ parsed_file_sum(feed, FEED_IS_EMPTY), (double)parsed_file_height(feed) });
    if (!host->is_absent) {
        emit_list(out, "minddata_device_queue", 4,
                  (double[]){ empty, total, parsed_file_sum(host, HOST_IS_FULL), total });
        if (pipeline_bottleneck(host, feed) == STAGE_NONE) {
            emit_raw(out, "device_queue_warning", SPAN("[\"warning\"]"));
        } else {
            *empty_percent = (uint64_t)ceil(figure_ratio(100 * empty, total));
            emit_object(out, "minddata_device_queue_rate");
            emit_uint(out, "empty_rate", *empty_percent);
            emit_int(out, "empty_warning_threshold", QUEUE_EMPTY_PERCENT);
            emit_object_end(out);
        }
    }
    if (busy > CPU_BUSY_PERCENT)
        emit_list(out, "minddata_cpu_utilization", 1, &busy);
    return true;
}

/* With a NULL type, whether it is a leaf. */
static bool is_of_type(const struct cell *row, const char *type)
{
    return type ? !pipeline_is_leaf(row) && span_is(cell_span(row[OP_TYPE]), type) : pipeline_is_leaf(row);
}

static bool emit_slow_operators(struct turn *turn, const struct sheet *slow)
{
    static const struct {
        const char *key, *type;
    } groups[] = {
        { "minddata_pipeline-general" },
        { "minddata_pipeline-dataset_op" },
        { "minddata_pipeline-generator_op", "GeneratorOp" },
        { "minddata_pipeline-map_op", "MapOp" },
        { "minddata_pipeline-batch_op", "BatchOp" },
    };
    emit_null(turn->out, "minddata_pipeline-proposer_type_label");
    TURN_FOR (turn, i, COUNT_OF(groups), return false) {
        const struct buffer *names = pipeline_names(turn, slow, i ? is_of_type : NULL, groups[i].type);
        if (!names)
            return false;
        if (!names->len)
            continue;
        emit_array(turn->out, groups[i].key);
        emit_span(turn->out, NULL, buffer_span(names));
        emit_array_end(turn->out);
    }
    return true;
}

/* The newest report of Ascend's own adviser. */
static bool emit_report(struct profile_request *self, bool is_whole)
{
    struct turn *turn = self->turn;
    struct span folder = arena_format(turn->arena, "msadvisor/device_%s/recommendation/", self->device.ptr);
    const struct names *names = profile_list(&self->profile, folder);
    if (!names)
        return false;
    struct figure_peak *newest = TURN_STATE(turn, struct figure_peak);
    TURN_FOR (turn, i, names->list.count, return false) {
        struct span path = arena_format(turn->arena, "%s%s", folder.ptr, names->list.items[i].ptr);
        if (span_ends_with(path, SPAN(".json")))
            figure_peak_note(newest, profile_modified(&self->profile, path), i);
    }
    if (!newest->is_set)
        return true;
    const struct parsed_file *report =
        profile_load(&self->profile, &ANY_JSON_FILE,
                     arena_format(turn->arena, "%s%s", folder.ptr, names->list.items[newest->at].ptr), NULL);
    if (is_whole)
        emit_null(self->out, "msadvisor-proposer_type_label");
    return report && (!is_whole || document_emit_members(turn, report->root, "model")) &&
           document_emit(turn, "msadvisor-proposer", json_index_get(report->root, "model"), "null");
}

bool reply_proposals(struct profile_request *self)
{
    struct buffer *out = self->out;
    const struct parsed_file *steps = steps_load(&self->profile, self->device, NULL);
    const struct sheet *slow = steps ? pipeline_slow_operators(&self->profile, self->device) : NULL;
    if (!slow)
        return false;
    bool is_starved =
        sheet_height(slow) && parsed_file_height(steps) &&
        steps_ms(steps, steps_row(steps, 0, self->turn->err), "iteration_interval") > INTERVAL_LIMIT_MS;
    if (is_starved) {
        uint64_t empty_percent;
        emit_null(out, "step_trace-proposer_type_label");
        emit_array(out, "step_trace-iter_interval");
        emit_format(out, NULL, "%g", INTERVAL_LIMIT_MS);
        emit_array_end(out);
        if (!emit_queue_findings(self, &empty_percent))
            return false;
        bool keeps_up = empty_percent && empty_percent <= QUEUE_EMPTY_PERCENT;
        if (!keeps_up && !emit_slow_operators(self->turn, slow))
            return false;
    }
    emit_null(out, "common-proposer_type_label");
    emit_null(out, "common-profiler_tutorial");
    return emit_report(self, is_starved);
}

static void emit_outlier(struct buffer *out, const char *key, const char *who, struct outlier outlier)
{
    if (!outlier.share)
        return;
    emit_object(out, key);
    emit_int(out, who, outlier.who);
    cell_emit_figure(out, "val", figure_round(outlier.value, 4));
    cell_emit_figure(out, "percent", figure_percent(outlier.share));
    emit_object_end(out);
}

static void emit_rate(struct buffer *out, const char *key, struct outlier rate)
{
    if (!rate.share)
        return;
    emit_object(out, key);
    cell_emit_figure(out, "val", figure_percent(rate.share));
    cell_emit_figure(out, "threshold", figure_percent(CLUSTER_SHARE_LIMIT));
    if (rate.who)
        emit_int(out, "stage", rate.who);
    emit_object_end(out);
}

bool reply_cluster_proposals(struct profile_request *self)
{
    struct buffer *out = self->out;
    const struct cluster_findings *found = cluster_examine(&self->profile);
    if (!found)
        return false;
    emit_outlier(out, "step_interval", "rank_id", found->step_interval);
    emit_outlier(out, "flops_per_second", "rank_id", found->flops_per_second);
    if (found->link_count) {
        emit_array(out, "cluster_link");
        TURN_FOR (self->turn, i, found->link_count, return false) {
            const struct slow_link *link = &found->links[i];
            emit_object(out, NULL);
            emit_int(out, "src_rank", profile_device_number(link->source));
            emit_int(out, "des_rank", profile_device_number(link->destination));
            emit_span(out, "link_type", link->type);
            cell_emit_figure(out, "val", figure_round(link->bandwidth, 4));
            cell_emit_figure(out, "percent", figure_percent(link->share));
            emit_object_end(out);
        }
        emit_array_end(out);
    }
    if (found->communication.share || found->between_stages.share || found->within_stage.share ||
        found->stage_flops.share) {
        emit_object(out, "parallel_strategy");
        emit_rate(out,
                  found->mode == DATA_PARALLEL ? "data_parallel_communication_rate"
                                               : "model_parallel_communication_rate",
                  found->communication);
        emit_rate(out, "pipeline_parallel_between_stage", found->between_stages);
        emit_rate(out, "pipeline_parallel_within_stage", found->within_stage);
        emit_outlier(out, "pipeline_parallel_flops", "stage", found->stage_flops);
        emit_object_end(out);
    }
    return true;
}
