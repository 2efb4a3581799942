/* What the names of a folder's files say about the profile in it. OR together the marks of every name. */
#pragma once

#include "base/span.h"

enum {
    PROFILE_MARK_INFO = 1 << 0,  /* MindSpore's profiler_info_N.json, or its FRAMEWORK folder */
    PROFILE_MARK_TORCH = 1 << 1, /* a torch.profiler trace */
    PROFILE_MARK_ASCEND = 1 << 2,
    PROFILE_MARK_GPU = 1 << 3,
    PROFILE_MARK_CPU = 1 << 4,
    PROFILE_MARK_DYNAMIC = 1 << 5,
};

unsigned detect_profile_marks(struct span file_name);

/* Whether a run's subfolder has the name of one that holds a profile. */
static inline bool detect_profile_folder(struct span name)
{
    return span_starts_with(name, SPAN("profiler")) || span_ends_with(name, SPAN("_ascend_ms"));
}

/* Whether such a subfolder makes its parent a run. A trace also does so from the run's own folder. */
static inline bool detect_profile(unsigned marks)
{
    return marks & (PROFILE_MARK_INFO | PROFILE_MARK_TORCH);
}

/* MindInsight's `profiler_type`: "ascend", "gpu", "cpu" or "". */
const char *detect_profile_type(unsigned marks);

/* Its `graph_mode`: "static" or "dynamic", or NULL where the type is "". */
const char *detect_graph_mode(unsigned marks);
