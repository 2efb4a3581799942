#include "streams/jobs/job.h"

#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"

#define SILENT_SECONDS 120 /* four of a process's heartbeats */
#define GIVEN_UP_SECONDS (24 * 3600)

enum { INTERRUPTED = 128 + SIGINT, MOST_DAMAGED_LINES = 1000 };

void job_init(struct job *job, const char *id)
{
    *job = (struct job){ .statuses = json_object(), .damage = json_object() };
    snprintf(job->id, sizeof job->id, "%s", id);
}

void job_free(struct job *job)
{
    json_decref(job->run);
    json_decref(job->statuses);
    json_decref(job->damage);
    VECTOR_FREE(&job->processes);
    VECTOR_FREE(&job->attempts);
    findings_clear(&job->findings);
    *job = (struct job){ 0 };
}

void job_note_damage(struct job *job, struct span name, const char *reason)
{
    if (!json_object_getn(job->damage, name.ptr, name.len))
        json_object_setn_new_nocheck(job->damage, name.ptr, name.len, json_string_nocheck(reason));
}

static json_t *parse_status(struct job *job, struct span name, struct span text)
{
    json_t *status = json_object(), *findings = json_array();
    if (!text.len)
        job_note_damage(job, name, "it is empty");
    for (size_t number = 1, damaged = 0; text.len && damaged < MOST_DAMAGED_LINES; number++) {
        struct span line = span_cut(&text, '\n');
        if (!span_trim(line).len)
            continue;
        json_t *item = json_loadb(line.ptr, line.len, JSON_ALLOW_NUL, NULL);
        if (json_object_get(item, "kind")) {
            json_array_append(findings, item);
        } else if (json_object_update(status, item) != 0) {
            char reason[64];
            snprintf(reason, sizeof reason, "line %zu is cut or damaged", number);
            job_note_damage(job, name, reason);
            damaged++;
        }
        json_decref(item);
    }
    json_object_set_new(status, "findings", findings);
    if (field_int_of(status, "version") > JOB_FORMAT_VERSION) {
        job_note_damage(job, name, "a newer stepscope wrote it");
        json_object_clear(status);
    }
    return status;
}

json_t *job_take_file(struct job *job, struct span name, struct span text)
{
    json_t *status = parse_status(job, name, text);
    job->processes.count = job->attempts.count = 0;
    if (span_is(name, JOB_RUN_FILE)) {
        json_decref(job->run);
        job->run = status;
    } else {
        json_object_setn_new_nocheck(job->statuses, name.ptr, name.len - strlen(JOB_STATUS_SUFFIX), status);
    }
    return status;
}

static int compare_by_start(const void *left, const void *right)
{
    const struct job_process *a = left, *b = right;
    double first = field_number_of(a->status, "began"), second = field_number_of(b->status, "began");
    return first != second ? (first < second ? -1 : 1) : strcmp(a->stem, b->stem);
}

static int compare_by_place(const void *left, const void *right)
{
    const struct job_process *a = left, *b = right;
    if (a->attempt != b->attempt)
        return a->attempt < b->attempt ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* A process joins its group's latest attempt, unless that has one of its rank already. */
static void number_attempts(struct job *job)
{
    struct arena keys = { 0 };
    struct map by_group = { 0 }, by_seat = { 0 };
    size_t count = 0;
    VECTOR_FOREACH (process, &job->processes) {
        struct span group = field_text_of(process->status, "group");
        if (!group.len) {
            process->attempt = ++count;
            continue;
        }
        struct span seat = arena_format(&keys, "%lld %.*s", (long long)process->rank, SPAN_ARGS(group));
        size_t *latest = &map_insert(&by_group, group, NULL)->index,
               *seated = &map_insert(&by_seat, seat, NULL)->index;
        if (*seated == *latest)
            *latest = ++count;
        process->attempt = *seated = *latest;
    }
    map_free(&by_group);
    map_free(&by_seat);
    arena_release(&keys);
}

static void list_attempts(struct job *job)
{
    const char *stem;
    json_t *status;
    job->processes.count = job->attempts.count = 0;
    json_object_foreach (job->statuses, stem, status)
        if (json_object_get(status, "began") ||
            !json_object_get(status, "gap")) /* else it was never watched */
            VECTOR_PUSH(&job->processes, (struct job_process){ stem, status, field_int_of(status, "rank") });
    if (!job->processes.count)
        return;
    VECTOR_SORT(&job->processes, compare_by_start);
    number_attempts(job);
    VECTOR_SORT(&job->processes, compare_by_place);
    VECTOR_FOREACH (process, &job->processes) {
        if (process->attempt > job->attempts.count)
            VECTOR_PUSH(&job->attempts, (struct attempt){ process });
        VECTOR_LAST(&job->attempts)->count++;
    }
}

/* When the last process began that went on to train with no error. */
static double find_last_fresh_start(const struct job *job)
{
    double last = 0;
    VECTOR_FOREACH (process, &job->processes) {
        bool is_healthy = field_int_of(process->status, "steps") > 0;
        const json_t *findings = json_object_get(process->status, "findings");
        for (size_t i = 0; i < json_array_size(findings); i++)
            is_healthy &= !span_is(field_text_of(json_array_get(findings, i), "level"), "error");
        if (is_healthy)
            last = MAX(last, field_number_of(process->status, "began"));
    }
    return last;
}

static bool is_fatal(struct span kind)
{
    return span_is(kind, "exception") || span_is(kind, "crash") || span_is(kind, "hang");
}

bool job_has_first_failure(const json_t *status)
{
    const json_t *findings = json_object_get(status, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *json = json_array_get(findings, i);
        if (is_fatal(field_text_of(json, "kind")) && span_is(field_text_of(json, "level"), "error") &&
            !json_is_true(json_object_get(json, "secondhand")))
            return true;
    }
    return false;
}

/* Those that `run` has are of ranks on other machines, and each names its own. */
static void add_findings(struct job *job, const struct job_process *process, bool was_restarted,
                         bool has_cause)
{
    struct arena scratch = { 0 };
    const json_t *findings = json_object_get(process ? process->status : job->run, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *json = json_array_get(findings, i);
        struct finding finding =
            finding_read(&scratch, json, process ? process->rank : field_int_of(json, "rank"));
        finding.attempt = process ? (int64_t)process->attempt : 0;
        if (was_restarted && is_fatal(finding.kind) && finding.level == LEVEL_ERROR)
            finding.level = LEVEL_WARNING;
        if (has_cause && is_fatal(finding.kind) && finding.is_secondhand)
            finding.level = LEVEL_NOTE;
        findings_add(&job->findings, finding);
    }
    arena_release(&scratch);
}

const json_t *job_heading(const struct job *job)
{
    return job->run || !job->processes.count ? job->run : job->processes.items[0].status;
}

/* Whoever is at work on a job holds its lock. That cannot be seen in a copy, nor always from another machine.
 */
static bool is_alive(const struct job *job, bool have_all_ended)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    bool is_near = job->has_lock_file && span_is(field_text_of(job_heading(job), "host"), host);
    /* A rank has shared the folder with the copy of a distant `run`, whose ending is then not taken. */
    VECTOR_FOREACH (process, &job->processes)
        is_near |=
            have_all_ended && job->has_lock_file && span_is(field_text_of(process->status, "host"), host);
    return job->is_locked || (!is_near && clock_wall() - job->modified < SILENT_SECONDS);
}

static bool has_ending(const struct job *job)
{
    const json_t *heading = job_heading(job);
    return json_object_get(heading, "ended") && json_object_get(heading, "command");
}

static enum job_state find_state(const struct job *job)
{
    bool have_all_ended = job->processes.count, by_person = false, by_hit = false;
    int64_t status = has_ending(job) ? field_int_of(job_heading(job), "status") : 0;
    VECTOR_FOREACH (process, &job->processes) {
        have_all_ended &= json_object_get(process->status, "ended") != NULL;
        by_person |= span_is(field_text_of(process->status, "ended_by"), "person");
        by_hit |= span_is(field_text_of(process->status, "ended_by"), "hit");
        if (!has_ending(job) && process->attempt == job->attempts.count && !status)
            status = field_int_of(process->status, "status");
    }
    if (!has_ending(job) && is_alive(job, have_all_ended))
        return JOB_RUNNING;
    if (!has_ending(job) && !have_all_ended)
        return JOB_LOST;
    if (by_hit || by_person || status == INTERRUPTED)
        return by_hit ? JOB_STOPPED_AT_FINDING : JOB_STOPPED;
    return status ? JOB_FAILED : JOB_FINISHED;
}

void job_conclude(struct job *job)
{
    list_attempts(job);
    findings_clear(&job->findings);
    double fresh_start = find_last_fresh_start(job);
    bool has_far_cause = job_has_first_failure(job->run), has_any_cause = has_far_cause;
    VECTOR_FOREACH (attempt, &job->attempts) {
        const struct job_process *first = attempt->processes, *end = first + attempt->count;
        bool has_cause = has_far_cause;
        for (const struct job_process *process = first; process < end; process++)
            has_cause |= job_has_first_failure(process->status);
        for (const struct job_process *process = first; process < end; process++)
            add_findings(job, process,
                         json_object_get(process->status, "ended") &&
                             field_number_of(process->status, "ended") < fresh_start,
                         has_cause);
        has_any_cause |= has_cause;
    }
    add_findings(job, NULL, false, has_any_cause);
    job->state = find_state(job);
}

bool job_is_settled(const struct job *job)
{
    return !job->is_locked && (has_ending(job) || clock_wall() - job->modified > GIVEN_UP_SECONDS);
}

/* Attempts add up, as a sweep's trials do. Ranks work side by side. */
int64_t job_steps(const struct job *job)
{
    int64_t sum = job->attempts.count ? 0 : field_int_of(job->run, "steps");
    VECTOR_FOREACH (attempt, &job->attempts)
        sum += job_attempt_steps(attempt);
    return sum;
}

int64_t job_attempt_steps(const struct attempt *attempt)
{
    int64_t most = 0;
    for (size_t i = 0; i < attempt->count; i++)
        most = MAX(most, MIN(field_int_of(attempt->processes[i].status, "steps"), INT32_MAX));
    return most;
}
