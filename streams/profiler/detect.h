/* What the names of a folder's files say about the profile in it. OR together the signs of every name. */
#pragma once

#include "base/span.h"

enum {
    PROFILE_SIGN_INFO = 1 << 0,  /* MindSpore's profiler_info_N.json, or its FRAMEWORK folder */
    PROFILE_SIGN_TORCH = 1 << 1, /* a torch.profiler trace */
    PROFILE_SIGN_ASCEND = 1 << 2,
    PROFILE_SIGN_GPU = 1 << 3,
    PROFILE_SIGN_CPU = 1 << 4,
    PROFILE_SIGN_DYNAMIC = 1 << 5,
};

unsigned profile_signs_of(struct span file_name);

/* Whether a run's subfolder has the name of one that holds a profile. */
static inline bool profile_is_folder_name(struct span name)
{
    return span_starts_with(name, SPAN("profiler")) || span_ends_with(name, SPAN("_ascend_ms"));
}

/* Whether such a subfolder makes its parent a run. A trace also does so from the run's own folder. */
static inline bool profile_is_present(unsigned signs)
{
    return signs & (PROFILE_SIGN_INFO | PROFILE_SIGN_TORCH);
}

/* MindInsight's `profiler_type`: "ascend", "gpu", "cpu" or "". */
const char *profile_type(unsigned signs);

/* Its `graph_mode`: "static" or "dynamic", or NULL where the type is "". */
const char *profile_graph_mode(unsigned signs);
