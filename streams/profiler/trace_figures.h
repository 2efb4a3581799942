/* The few figures of a trace that the overview and the advice need. They stay cached when the trace goes. */
#pragma once

#include "streams/profiler/steps.h"
#include "streams/profiler/trace.h"

/* Times are ms, and means over the steps, or of the whole trace if it marks none. */
struct trace_figures {
    struct step *steps;
    size_t step_count;
    struct step mean;
    bool has_kernels, has_fused_update;

    double communication;         /* NAN if there is no collective */
    double unhidden[PHASE_COUNT]; /* as in struct phases */
    double stalled, longest_stall;
    size_t stalling_steps;
    struct span stall_place; /* the call or range in which the longest lies, or empty */

    double calls, call_us, syncs;
    struct span top_operator;
    double top_share, top_ms; /* of its self time */

    double peak_bytes, capacity_bytes; /* NAN if they were not recorded */
    double growth_bytes;               /* the least that any step adds */
    struct span growth_holder;         /* or empty */
};

/* For file_kind.from_trace. It sets the file's `figures`. */
bool trace_figures_take(struct parsed_file *parsed, const struct trace *trace);
