#include "base/emit.h"
#include "streams/jobs/job.h"
#include "streams/jobs/job_profile.h"

static const char *const STATE_NAMES[] = {
    [JOB_RUNNING] = "running",
    [JOB_FINISHED] = "finished",
    [JOB_FAILED] = "failed",
    [JOB_STOPPED] = "stopped",
    [JOB_STOPPED_AT_FINDING] = "stopped_at_finding",
    [JOB_LOST] = "lost",
};

static void emit_member(struct buffer *out, const json_t *status, const char *name, json_type type)
{
    const json_t *value = json_object_get(status, name);
    EMIT_IF(value && json_typeof(value) == type, field_emit, out, name, value);
}

static void emit_time(struct buffer *out, const char *key, double time)
{
    EMIT_IF(time > 0, emit_double, out, key, time);
}

/* The lowest rank of the last attempt speaks for the job. */
static const json_t *latest_status(const struct job *job)
{
    return job->attempts.count ? VECTOR_LAST(&job->attempts)->processes->status : NULL;
}

void job_emit_summary(struct buffer *out, const struct job *job)
{
    const json_t *heading = job_heading(job), *loss = json_object_get(latest_status(job), "loss");
    double ended = field_number_of(heading, "ended");
    emit_string(out, "id", job->id);
    emit_span(out, "name", field_text_of(heading, "name"));
    emit_string(out, "state", STATE_NAMES[job->state]);
    emit_member(out, heading, "status", JSON_INTEGER);
    emit_member(out, heading, "signal", JSON_INTEGER);
    emit_time(out, "began", field_number_of(heading, "began"));
    emit_time(out, "ended", job->state == JOB_RUNNING ? 0 : ended > 0 ? ended : job->modified);
    emit_int(out, "step",
             job->attempts.count ? job_attempt_steps(VECTOR_LAST(&job->attempts)) : job_steps(job));
    EMIT_IF(json_is_number(loss) || json_is_string(loss), field_emit, out, "loss", loss);
    emit_uint(out, "finding_count", findings_count_above_notes(&job->findings));
    emit_object(out, "levels");
    for (enum level level = LEVEL_ERROR; level != LEVEL_UNSET; level--)
        emit_uint(out, finding_level_name(level), findings_count(&job->findings, level));
    emit_object_end(out);
    if (json_object_size(job->damage))
        emit_bool(out, "damaged", true);
}

static void emit_watched(struct buffer *out, const struct job *job)
{
    json_t *unchecked = json_object(), *status;
    struct span gap = SPAN("");
    const char *stem;
    json_object_foreach (job->statuses, stem, status) {
        json_object_update(unchecked, json_object_get(status, "unchecked"));
        gap = gap.len ? gap : field_text_of(status, "gap");
    }
    if (job->state == JOB_RUNNING || job->state == JOB_LOST)
        gap = SPAN("the job had not ended when this was written");
    else if (json_object_size(job->damage))
        gap = SPAN("some of what was written of it is damaged");
    else if (!gap.len && !job_steps(job))
        gap = SPAN("no training step was seen");
    emit_object(out, "watched");
    emit_int(out, "steps", job_steps(job));
    emit_bool(out, "complete", !gap.len);
    if (gap.len)
        emit_span(out, "reason", gap);
    if (json_object_size(unchecked))
        field_emit(out, "unchecked", unchecked);
    if (job->findings.dropped)
        emit_uint(out, "dropped_findings", job->findings.dropped);
    emit_object_end(out);
    json_decref(unchecked);
}

void job_emit_report(struct buffer *out, const struct job *job)
{
    emit_array(out, "findings");
    VECTOR_FOREACH (finding, &job->findings.list) {
        emit_object(out, NULL);
        finding_emit(out, finding);
        emit_null(out, "graph_name");
        emit_null(out, "node_name");
        emit_object_end(out);
    }
    emit_array_end(out);
    emit_watched(out, job);
}

static void emit_attempt(struct buffer *out, const struct attempt *attempt)
{
    const json_t *first = attempt->processes->status;
    bool has_ended = true;
    double ended = 0;
    for (size_t i = 0; i < attempt->count; i++) {
        has_ended &= json_object_get(attempt->processes[i].status, "ended") != NULL;
        ended = MAX(ended, field_number_of(attempt->processes[i].status, "ended"));
    }
    emit_object(out, NULL);
    emit_uint(out, "number", attempt->processes->attempt);
    emit_time(out, "began", field_number_of(first, "began"));
    emit_time(out, "ended", has_ended ? ended : 0);
    emit_int(out, "steps", job_attempt_steps(attempt));
    emit_int(out, "world_size", MAX(field_int_of(first, "world_size"), 1));
    emit_object_end(out);
}

static void emit_hosts(struct buffer *out, const struct job *job)
{
    json_t *hosts = json_object(), *ignored;
    const char *host;
    json_object_set_new(hosts, field_text_of(job->run, "host").ptr, json_true());
    VECTOR_FOREACH (process, &job->processes)
        json_object_set_new(hosts, field_text_of(process->status, "host").ptr, json_true());
    emit_array(out, "hosts");
    json_object_foreach (hosts, host, ignored)
        emit_string(out, NULL, host);
    emit_array_end(out);
    json_decref(hosts);
}

static void emit_saved_step(struct buffer *out, const struct job *job)
{
    const struct job_process *saver =
        VECTOR_FIND(process, &job->processes, field_int_of(process->status, "saved_step"));
    if (!saver) {
        emit_null(out, "saved_step");
        return;
    }
    emit_object(out, "saved_step");
    emit_int(out, "step", field_int_of(saver->status, "saved_step"));
    emit_span(out, "host", field_text_of(saver->status, "host"));
    emit_string(out, "where", job->has_step ? "here" : job->has_lock_file ? "evicted" : "host");
    emit_object_end(out);
}

void job_emit(struct buffer *out, const struct job *job)
{
    job_emit_summary(out, job);
    emit_member(out, job_heading(job), "command", JSON_ARRAY);
    emit_member(out, job_heading(job), "folder", JSON_STRING);
    emit_member(out, job_heading(job), "commit", JSON_STRING);
    emit_hosts(out, job);
    emit_member(out, latest_status(job), "versions", JSON_OBJECT);
    emit_member(out, latest_status(job), "environment", JSON_OBJECT);
    emit_member(out, latest_status(job), "optimizers", JSON_ARRAY);
    emit_array(out, "attempts");
    VECTOR_FOREACH (attempt, &job->attempts)
        emit_attempt(out, attempt);
    emit_array_end(out);
    emit_saved_step(out, job);
    job_profile_emit(out, job);
    field_emit(out, "damage", job->damage);
    job_emit_report(out, job);
}

static void add_members(json_t *setup, const char *prefix, json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        char *name = xformat("%s%s", prefix, key);
        json_object_set(setup, name, value);
        free(name);
    }
}

json_t *job_setup(const struct job *job, const struct attempt *attempt)
{
    static const char *const of_job[] = { "command", "folder", "commit" };
    const json_t *status = attempt ? attempt->processes->status : NULL;
    const json_t *optimizers = json_object_get(status, "optimizers");
    json_t *setup = json_object();
    for (size_t i = 0; i < COUNT_OF(of_job); i++)
        json_object_set(setup, of_job[i], json_object_get(job_heading(job), of_job[i]));
    json_object_set(setup, "host", json_object_get(status, "host"));
    json_object_set(setup, "world_size", json_object_get(status, "world_size"));
    for (size_t i = 0; i < json_array_size(optimizers); i++) {
        char prefix[40] = "optimizer.";
        if (i)
            snprintf(prefix, sizeof prefix, "optimizer_%zu.", i + 1);
        add_members(setup, prefix, json_array_get(optimizers, i));
    }
    add_members(setup, "version.", json_object_get(status, "versions"));
    add_members(setup, "", json_object_get(status, "environment"));
    return setup;
}
