#include "streams/profiler/detect.h"

#include "base/memory.h"

static const struct {
    const char *prefix, *suffix;
    unsigned marks;
} patterns[] = {
    /* Of MindInsight's three dashboards, the GPU's shows the most of a trace. */
    { "", ".pt.trace.json", PROFILE_MARK_TORCH | PROFILE_MARK_GPU },
    { "", ".pt.trace.json.gz", PROFILE_MARK_TORCH | PROFILE_MARK_GPU },
    { "profiler_info_", ".json", PROFILE_MARK_INFO },
    { "FRAMEWORK", "FRAMEWORK", PROFILE_MARK_INFO | PROFILE_MARK_CPU },
    { "ascend_timeline_display", "", PROFILE_MARK_ASCEND },
    { "output_op_compute_time", "", PROFILE_MARK_ASCEND },
    { "gpu_op_detail_info", "", PROFILE_MARK_GPU },
    { "gpu_activity_data", "", PROFILE_MARK_GPU },
    { "gpu_op_type_info", "", PROFILE_MARK_GPU },
    { "cpu_op_detail_info", "", PROFILE_MARK_CPU },
    { "cpu_op_type_info", "", PROFILE_MARK_CPU },
    { "dynamic_shape_info", "", PROFILE_MARK_DYNAMIC },
};

unsigned detect_profile_marks(struct span file_name)
{
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (span_starts_with(file_name, span_of(patterns[i].prefix)) &&
            span_ends_with(file_name, span_of(patterns[i].suffix)))
            return patterns[i].marks;
    return 0;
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
