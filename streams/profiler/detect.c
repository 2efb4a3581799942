#include "streams/profiler/detect.h"

#include "base/memory.h"

static const struct {
    const char *prefix, *suffix;
    unsigned signs;
} patterns[] = {
    /* Of MindInsight's three dashboards, the GPU's shows the most of a trace. */
    { "", ".pt.trace.json", PROFILE_SIGN_TORCH | PROFILE_SIGN_GPU },
    { "", ".pt.trace.json.gz", PROFILE_SIGN_TORCH | PROFILE_SIGN_GPU },
    { "profiler_info_", ".json", PROFILE_SIGN_INFO },
    { "FRAMEWORK", "FRAMEWORK", PROFILE_SIGN_INFO | PROFILE_SIGN_CPU },
    { "ascend_timeline_display", "", PROFILE_SIGN_ASCEND },
    { "output_op_compute_time", "", PROFILE_SIGN_ASCEND },
    { "gpu_op_detail_info", "", PROFILE_SIGN_GPU },
    { "gpu_activity_data", "", PROFILE_SIGN_GPU },
    { "gpu_op_type_info", "", PROFILE_SIGN_GPU },
    { "cpu_op_detail_info", "", PROFILE_SIGN_CPU },
    { "cpu_op_type_info", "", PROFILE_SIGN_CPU },
    { "dynamic_shape_info", "", PROFILE_SIGN_DYNAMIC },
};

unsigned profile_signs_of(struct span file_name)
{
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (span_starts_with(file_name, span_of(patterns[i].prefix)) &&
            span_ends_with(file_name, span_of(patterns[i].suffix)))
            return patterns[i].signs;
    return 0;
}

const char *profile_type(unsigned signs)
{
    if (signs & PROFILE_SIGN_ASCEND)
        return "ascend";
    return signs & PROFILE_SIGN_GPU ? "gpu" : signs & PROFILE_SIGN_CPU ? "cpu" : "";
}

const char *profile_graph_mode(unsigned signs)
{
    if (!*profile_type(signs))
        return NULL;
    return signs & PROFILE_SIGN_DYNAMIC ? "dynamic" : "static";
}
