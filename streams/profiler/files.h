/* The kinds of file in a profile. */
#pragma once

#include "streams/profiler/errors.h"
#include "streams/profiler/parsed_file.h"

#define ROWS(name) .pattern = (name), .read = parsed_file_read_rows, .malformed = &PROFILE_BAD_TEXT

/* The tables of operators, by the names that the API gives them. */
struct operator_table {
    const char *name;
    const struct file_kind *file;
    const char *main_time; /* the column that ranks its rows */
    size_t name_column;
    bool is_ours; /* MindInsight has no such op_type */
    bool is_flat; /* a row is a kind of operator, and no row's time includes another's */
};

/* The most telling first. A NULL name ends them. */
extern const struct operator_table OPERATOR_TABLES[];

extern const struct file_kind CPU_TYPES_FILE;

/* By header name. */
extern const struct file_kind STEP_TRACE_FILE, STEP_RECORDS_FILE, HCCL_RECORDS_FILE, FLOPS_RECORDS_FILE;

extern const struct file_kind PIPELINE_FILE;
enum {
    OP_ID,
    OP_TYPE,
    OP_WORKERS,
    OP_SAMPLES,
    OP_MEAN_SIZE,
    OP_CAPACITY,
    OP_USAGE,
    OP_INTERVAL,
    OP_PARENT,
    OP_CHILDREN
};

/* The queue on the host. A line is a sample of its size, or else a cost. */
extern const struct file_kind HOST_QUEUE_FILE, HOST_ITERATOR_FILE;
enum { HOST_IS_SAMPLE, HOST_DETAIL, HOST_BATCH, HOST_VALUE, HOST_STAMP, HOST_IS_EMPTY, HOST_IS_FULL };
enum { COST_GET, COST_PUSH, COST_TOTAL }; /* a cost's detail; a sample's is the capacity */

/* The queue on the device. */
extern const struct file_kind FEED_MICROS_FILE, FEED_NANOS_FILE;
enum { FEED_START, FEED_END, FEED_SIZE, FEED_IS_EMPTY };

extern const struct file_kind HCCL_FILE;
enum { HCCL_STEP, HCCL_COST, HCCL_WAIT, HCCL_LINKS, HCCL_OPERATORS };

/* Its "device" is its whole name. */
extern const struct file_kind CLUSTER_FILE;
enum { CLUSTER_COMPUTE, CLUSTER_ALONE, CLUSTER_STAGE, CLUSTER_RECEIVE, CLUSTER_COLLECTIVE };

extern const struct file_kind HOST_TIMES_FILE;
enum { HOST_TIMES_NAME, HOST_TIMES_KIND, HOST_TIMES_CALLS };

/* What recent MindSpore records of memory on the CPU. */
extern const struct file_kind HOST_MEMORY_FILE;
enum { HOST_MEMORY_NS, HOST_MEMORY_BYTES };

/* JSON. */
extern const struct file_kind INFO_FILE, DYNAMIC_SHAPE_FILE, POINT_INFO_FILE, SHARED_POINT_INFO_FILE,
    CPU_USE_FILE, PIPELINE_INFO_FILE, ASCEND_TIMELINE_FILE, GPU_TIMELINE_FILE, ASCEND_TIMELINE_SUMMARY_FILE,
    GPU_TIMELINE_SUMMARY_FILE, FLOPS_SUMMARY_FILE, FLOPS_SCOPE_FILE, MEMORY_SUMMARY_FILE, MEMORY_DETAILS_FILE,
    STRATEGY_FILE;

/* The files that can be drawn as a timeline, to be tried in turn. NULL ends them. */
extern const struct file_kind *const TIMELINE_FILES[];

/* For these too, the "device" is the whole name. */
extern const struct file_kind TRACE_FILE, TRACE_START_FILE, TRACE_HEADING_FILE, TRACE_FIGURES_FILE,
    ANY_JSON_FILE, ANY_RECORDS_FILE;
