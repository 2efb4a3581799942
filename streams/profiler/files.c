#include "streams/profiler/files.h"

#include "streams/profiler/trace_documents.h"
#include "streams/profiler/trace_figures.h"
#include "streams/profiler/trace_tables.h"

#define RECORDS(name, rule) ROWS(name), .by_header = (rule)
#define JSON(name, error) .pattern = (name), .read = parsed_file_read_json, .malformed = &(error)
#define TRACE(name) .pattern = (name), .read = trace_read, .malformed = &PROFILE_BAD_JSON

const struct file_kind STEP_TRACE_FILE = { RECORDS("step_trace_raw_*_detail_time.csv", AS_NUMBER),
                                           COLUMNS({ "step_num", AS_TEXT }),
                                           .from_trace = trace_tables_steps };
const struct file_kind STEP_RECORDS_FILE = { RECORDS("step_trace_raw_*_detail_time.csv", AS_FOUND),
                                             .from_trace = trace_tables_steps };
const struct file_kind HCCL_RECORDS_FILE = {
    RECORDS("hccl_raw_*.csv", AS_FOUND),
    COLUMNS({ "link_info", AS_JSON }, { "communication_operator_cost", AS_JSON }),
};
const struct file_kind FLOPS_RECORDS_FILE = { RECORDS("flops_*.txt", AS_FOUND) };
const struct file_kind ANY_RECORDS_FILE = { RECORDS("*", AS_TEXT) };

const struct file_kind PIPELINE_FILE = {
    ROWS("minddata_pipeline_raw_*.csv"),
    COLUMNS({ "op_id", AS_INT, 0 }, { "op_type", AS_TEXT, 1 },
            { "num_workers", AS_INT, 2, .shown_by = "is_display_op_detail", .is_hidden = true },
            { "output_queue_size", AS_JSON, 3, .fallback = "null", .shown_by = "is_display_op_detail",
              .is_hidden = true, .is_unsortable = true },
            { "output_queue_average_size", AS_NUMBER, 4, .fallback = "null" },
            { "output_queue_length", AS_INT, 5, .fallback = "null" },
            { "output_queue_usage_rate", AS_NUMBER, 6, .fallback = "0" }, { "sample_interval", AS_INT, 7 },
            { "parent_id", AS_INT, 8, .fallback = "null" },
            { "children_id", AS_JSON, 9, .fallback = "null", .is_unsortable = true }),
};

static void judge_host_sample(struct cell *row)
{
    bool is_sample = row[HOST_IS_SAMPLE].integer == 1;
    row[HOST_IS_SAMPLE].integer = is_sample;
    row[HOST_IS_EMPTY].integer = is_sample && cell_number(row[HOST_VALUE]) == 0;
    row[HOST_IS_FULL].integer = is_sample && cell_compare(row[HOST_VALUE], row[HOST_DETAIL]) == 0;
}

#define HOST_QUEUE(name)                                                                          \
    ROWS(name), .separator = ' ', .refine = judge_host_sample,                                    \
                COLUMNS({ "kind", AS_INT, 0 }, { "detail", AS_INT, 1 }, { "batch", AS_INT, 2 },   \
                        { "value", AS_NUMBER, 3 }, { "stamp", AS_NUMBER, 4, .fallback = "null" }, \
                        { "is_empty" }, { "is_full" })

const struct file_kind HOST_QUEUE_FILE = { HOST_QUEUE("device_queue_profiling_*.txt") };
const struct file_kind HOST_ITERATOR_FILE = { HOST_QUEUE("dataset_iterator_profiling_*.txt") };

static bool is_get_next(struct raw_row *raw)
{
    return raw->count && span_starts_with(raw->cells[0], SPAN("GetNext"));
}

static void judge_feed_sample(struct cell *row)
{
    row[FEED_IS_EMPTY].integer = cell_number(row[FEED_SIZE]) == 0;
}

#define FEED(name)                                                             \
    ROWS(name),                                                                \
        .separator = ' ', .arrange = is_get_next, .refine = judge_feed_sample, \
        COLUMNS({ "start", AS_NUMBER, 1 }, { "end", AS_NUMBER, 2 }, { "size", AS_INT, 3 }, { "is_empty" })

const struct file_kind FEED_MICROS_FILE = { FEED("minddata_aicpu_*.txt") };
const struct file_kind FEED_NANOS_FILE = { FEED("minddata_getnext_profiling_*.txt") };

const struct file_kind HCCL_FILE = {
    ROWS("hccl_raw_*.csv"),
    COLUMNS({ "step_num", AS_TEXT, 0 }, { "communication_cost", AS_NUMBER, 1 }, { "wait_cost", AS_NUMBER, 2 },
            { "link_info", AS_JSON, 3 }, { "communication_operator_cost", AS_JSON, 4, .fallback = "{}" }),
};

const struct file_kind CLUSTER_FILE = {
    ROWS("*"),
    COLUMNS({ "computation", AS_NUMBER, 0 }, { "communication_alone", AS_NUMBER, 1 },
            { "stage", AS_NUMBER, 2, .fallback = "0" }, { "receive_alone", AS_NUMBER, 3, .fallback = "0" },
            { "collective_communication_alone", AS_NUMBER, 4, .fallback = "0" }),
};

const struct file_kind HOST_TIMES_FILE = {
    ROWS("cpu_op_execute_timestamp_*.txt"),
    .separator = ';',
    COLUMNS({ "name", AS_TEXT, 0 }, { "kind", AS_TEXT, 1 }, { "calls", AS_TEXT, 2 }),
};

const struct file_kind HOST_MEMORY_FILE = {
    ROWS("cpu_ms_memory_record_*.txt"),
    COLUMNS({ "time", AS_INT, 0 }, { "allocated", AS_INT, 1 }),
};

const struct file_kind INFO_FILE = { JSON("profiler_info_*.json", PROFILE_BAD_JSON),
                                     .write_json = trace_documents_info };
const struct file_kind DYNAMIC_SHAPE_FILE = { JSON("dynamic_shape_info_*.json", PROFILE_BAD_JSON) };
const struct file_kind POINT_INFO_FILE = { JSON("step_trace_point_info_*.json", PROFILE_BAD_TEXT) };
const struct file_kind SHARED_POINT_INFO_FILE = { JSON("step_trace_point_info.json", PROFILE_BAD_TEXT) };
const struct file_kind CPU_USE_FILE = { JSON("minddata_cpu_utilization_*.json", PROFILE_BAD_TEXT) };
const struct file_kind PIPELINE_INFO_FILE = { JSON("pipeline_profiling_*.json", PROFILE_BAD_TEXT) };
const struct file_kind FLOPS_SUMMARY_FILE = { JSON("flops_summary_*.json", PROFILE_BAD_JSON) };
const struct file_kind FLOPS_SCOPE_FILE = { JSON("flops_scope_*.json", PROFILE_BAD_JSON) };
const struct file_kind STRATEGY_FILE = { JSON("parallel_strategy_*.json", STRATEGY_BAD_FILE) };
const struct file_kind ANY_JSON_FILE = { JSON("*", PROFILE_BAD_JSON) };

#define JSON_OR_TRACE(name, writer) JSON(name, PROFILE_BAD_JSON), .write_json = (writer)

const struct file_kind ASCEND_TIMELINE_FILE = { JSON_OR_TRACE("ascend_timeline_display_*.json",
                                                              trace_documents_timeline) };
const struct file_kind GPU_TIMELINE_FILE = { JSON_OR_TRACE("gpu_timeline_display_*.json",
                                                           trace_documents_timeline) };
const struct file_kind ASCEND_TIMELINE_SUMMARY_FILE = { JSON_OR_TRACE("ascend_timeline_summary_*.json",
                                                                      trace_documents_timeline_summary) };
const struct file_kind GPU_TIMELINE_SUMMARY_FILE = { JSON_OR_TRACE("gpu_timeline_summary_*.json",
                                                                   trace_documents_timeline_summary) };
const struct file_kind MEMORY_SUMMARY_FILE = { JSON_OR_TRACE("memory_usage_summary_*.json",
                                                             trace_documents_memory_summary) };
const struct file_kind MEMORY_DETAILS_FILE = { JSON_OR_TRACE("memory_usage_details_*.json",
                                                             trace_documents_memory_details) };

const struct file_kind TRACE_FILE = { TRACE("*") };

#define OF_TRACE .pattern = "*", .malformed = &PROFILE_BAD_JSON, .keeps_failure = true

const struct file_kind TRACE_START_FILE = { OF_TRACE, .read = trace_read_start };
const struct file_kind TRACE_HEADING_FILE = { OF_TRACE, .read = trace_read_heading };
const struct file_kind TRACE_FIGURES_FILE = { OF_TRACE, .from_trace = trace_figures_take };

const struct file_kind *const TIMELINE_FILES[] = {
    &(const struct file_kind){ TRACE("ascend_timeline_display_*.json"), .is_trace = true },
    &(const struct file_kind){ TRACE("gpu_timeline_display_*.json") },
    &(const struct file_kind){ TRACE("cpu_timeline_display_*.json") },
    &(const struct file_kind){ TRACE("ASCEND_PROFILER_OUTPUT/trace_view.json") },
    NULL,
};
