/* What a folder's files say about the profile in it. OR together the marks of every file. */
#pragma once

#include "base/span.h"

enum {
    PROFILE_MARK_MINDSPORE = 1 << 0,
    PROFILE_MARK_TORCH = 1 << 1, /* a torch.profiler trace */
    PROFILE_MARK_ASCEND = 1 << 2,
    PROFILE_MARK_GPU = 1 << 3,
    PROFILE_MARK_CPU = 1 << 4,
    PROFILE_MARK_DYNAMIC = 1 << 5,
};

/* By the name alone, which for a folder may end in a slash. */
unsigned detect_profile_marks(struct span file_name);

/* Whether a file is worth opening to see if it is a trace. Checkpoints and data are left alone, since opening
 * one can fetch it from a remote store. */
bool detect_may_be_trace(struct span file_name);
enum { DETECT_MAX_LOOKS = 1000 }; /* of such files in one folder */

/* Adds to the marks of a folder's listing those of one more file, by its name or its first bytes.
 * `looks` counts the files that were opened. */
void detect_profile_file(const char *folder, const char *file_name, unsigned *marks, size_t *looks);

/* Whether a run's subfolder has the name of one that holds a profile. torchtitan's are iteration_STEP. */
static inline bool detect_profile_folder(struct span name)
{
    return span_starts_with(name, SPAN("profiler")) || span_ends_with(name, SPAN("_ascend_ms")) ||
           span_starts_with(name, SPAN("iteration_"));
}

/* Whether such a subfolder makes its parent a run. A trace also does so from the run's own folder. */
static inline bool detect_profile(unsigned marks)
{
    return marks & (PROFILE_MARK_MINDSPORE | PROFILE_MARK_TORCH);
}

/* MindInsight's `profiler_type`: "ascend", "gpu", "cpu" or "". */
const char *detect_profile_type(unsigned marks);

/* Its `graph_mode`: "static" or "dynamic", or NULL where the type is "". */
const char *detect_graph_mode(unsigned marks);
