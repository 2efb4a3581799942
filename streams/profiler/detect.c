#include "streams/profiler/detect.h"

#include <stdlib.h>

#include "base/memory.h"
#include "proto/chrome.h"

/* Of MindInsight's three dashboards, the GPU's shows the most of a trace. */
enum { TRACE = PROFILE_MARK_TORCH | PROFILE_MARK_GPU, MINDSPORE = PROFILE_MARK_MINDSPORE };

static const struct {
    const char *prefix, *suffix;
    unsigned marks;
} patterns[] = {
    { "", ".pt.trace.json", TRACE },
    { "", ".pt.trace.json.gz", TRACE },
    { "FRAMEWORK", "", MINDSPORE | PROFILE_MARK_CPU },
    { "ascend_timeline_display", "", MINDSPORE | PROFILE_MARK_ASCEND },
    { "output_op_compute_time", "", MINDSPORE | PROFILE_MARK_ASCEND },
    { "gpu_op_detail_info", "", MINDSPORE | PROFILE_MARK_GPU },
    { "gpu_activity_data", "", MINDSPORE | PROFILE_MARK_GPU },
    { "gpu_op_type_info", "", MINDSPORE | PROFILE_MARK_GPU },
    { "cpu_op_detail_info", "", MINDSPORE | PROFILE_MARK_CPU },
    { "cpu_op_type_info", "", MINDSPORE | PROFILE_MARK_CPU },
    { "dynamic_shape_info", "", MINDSPORE | PROFILE_MARK_DYNAMIC },
    { "profiler_info_", ".json", MINDSPORE },
    { "gpu_timeline_display_", ".json", MINDSPORE },
    { "cpu_timeline_display_", ".json", MINDSPORE },
    { "parallel_strategy_", ".json", MINDSPORE },
    { "aicore_intermediate_", ".csv", MINDSPORE },
    { "aicpu_intermediate_", ".csv", MINDSPORE },
    { "pynative_op_intermediate_", ".csv", MINDSPORE },
    { "step_trace_raw_", ".csv", MINDSPORE },
    { "minddata_pipeline_raw_", ".csv", MINDSPORE },
    { "hccl_raw_", ".csv", MINDSPORE },
    { "PROF_", "", MINDSPORE },
};

unsigned detect_profile_marks(struct span file_name)
{
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (span_starts_with(file_name, span_of(patterns[i].prefix)) &&
            span_ends_with(file_name, span_of(patterns[i].suffix)))
            return patterns[i].marks;
    return 0;
}

bool detect_may_be_trace(struct span file_name)
{
    /* torch.profiler writes to NAME.tmp, and then renames that. */
    if (span_starts_with(file_name, SPAN(".")) || span_ends_with(file_name, SPAN(".tmp")) ||
        span_ends_with(file_name, SPAN("/")) || detect_profile_marks(file_name))
        return false;
    return span_ends_with(file_name, SPAN(".json")) || span_ends_with(file_name, SPAN(".json.gz")) ||
           span_find_nocase(file_name, SPAN("trace")) || span_find_nocase(file_name, SPAN("prof"));
}

void detect_profile_file(const char *folder, const char *file_name, unsigned *marks, size_t *looks)
{
    *marks |= detect_profile_marks(span_of(file_name));
    if (*marks & PROFILE_MARK_TORCH || *looks == DETECT_MAX_LOOKS || !detect_may_be_trace(span_of(file_name)))
        return;
    ++*looks;
    char *path = xformat("%s/%s", folder, file_name);
    struct input input;
    struct error ignored;
    if (input_open(&input, path, file_name, &ignored) && chrome_begins(&input))
        *marks |= TRACE;
    input_close(&input);
    free(path);
}

const char *detect_profile_type(unsigned marks)
{
    if (marks & PROFILE_MARK_ASCEND)
        return "ascend";
    return marks & PROFILE_MARK_GPU ? "gpu" : marks & PROFILE_MARK_CPU ? "cpu" : "";
}

const char *detect_graph_mode(unsigned marks)
{
    if (!*detect_profile_type(marks))
        return NULL;
    return marks & PROFILE_MARK_DYNAMIC ? "dynamic" : "static";
}
