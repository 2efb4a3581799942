/* What a job's processes say of the traces that they were asked to record. */
#pragma once

#include "streams/jobs/job.h"

#define JOB_TRACE_SUFFIX ".pt.trace.json.gz" /* after the process and the first step, as in 3fa2.120 */

bool job_profile_has_traces(const struct job *job);

/* The members "has_traces" and "profile", which is how the latest request stands. */
void job_profile_emit(struct buffer *out, const struct job *job);

/* Whether the rest of a file's name, after its process, is that of a trace. */
bool job_profile_is_trace_suffix(struct span suffix);
