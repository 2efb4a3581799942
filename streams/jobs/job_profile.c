#include "streams/jobs/job_profile.h"

#include "base/emit.h"

bool job_profile_has_traces(const struct job *job)
{
    return VECTOR_ANY(process, &job->processes, json_is_true(json_object_get(process->status, "has_traces")));
}

static const json_t *told_by(const struct job_process *process)
{
    return json_object_get(process->status, "profile");
}

void job_profile_emit(struct buffer *out, const struct job *job)
{
    int64_t request = 0, asked = 0, finished = 0;
    VECTOR_FOREACH (process, &job->processes)
        request = MAX(request, field_int_of(told_by(process), "request"));
    emit_bool(out, "has_traces", job_profile_has_traces(job));
    if (!request) {
        emit_null(out, "profile");
        return;
    }
    struct span file = { 0 };
    bool has_begun = false;
    emit_object(out, "profile");
    emit_int(out, "request", request);
    emit_array(out, "notes");
    VECTOR_FOREACH (process, &job->processes) {
        const json_t *told = told_by(process);
        if (field_int_of(told, "request") != request)
            continue;
        struct span state = field_text_of(told, "state");
        asked = field_int_of(told, "rank_count");
        finished += span_is(state, "done") || span_is(state, "failed");
        has_begun |= !span_is(state, "waiting");
        file = file.len ? file : field_text_of(told, "file");
        if (field_text_of(told, "note").len) {
            emit_object(out, NULL);
            emit_int(out, "rank", process->rank);
            emit_span(out, "text", field_text_of(told, "note"));
            emit_object_end(out);
        }
    }
    emit_array_end(out);
    if (finished < asked && job->state == JOB_RUNNING)
        emit_string(out, "state", has_begun ? "recording" : "waiting");
    else
        emit_string(out, "state", file.len ? "done" : "failed");
    EMIT_IF(file.len, emit_span, out, "recording", file);
    emit_object_end(out);
}

bool job_profile_is_trace_suffix(struct span suffix)
{
    int64_t step;
    if (!span_skip(&suffix, SPAN(".")) || !span_ends_with(suffix, SPAN(JOB_TRACE_SUFFIX)))
        return false;
    suffix.len -= strlen(JOB_TRACE_SUFFIX);
    return span_to_int(suffix, &step);
}
