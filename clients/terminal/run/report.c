#include "clients/terminal/run/report.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/emit.h"
#include "clients/terminal/member.h"
#include "clients/terminal/text.h"

/* False for a pipe or a terminal, which can be written only once. */
static bool rewind_file(const struct report *report)
{
    return lseek(report->fd, 0, SEEK_SET) == 0 && ftruncate(report->fd, 0) == 0;
}

static bool write_file(const struct report *report)
{
    struct buffer text = { 0 };
    text_add_json(&text, report->whole, 2);
    bool written = dprintf(report->fd, "%s", buffer_string(&text)) >= 0;
    buffer_free(&text);
    return written;
}

static bool is_on_this_machine(const struct report *report, long long rank)
{
    json_t *process;
    const char *id;
    json_object_foreach (report->job.statuses, id, process)
        if (member_int(process, "rank") == rank)
            return true;
    return false;
}

static void format_status(struct report *report)
{
    json_t *finding;
    const char *id;
    report->status.len = 0;
    text_add_json(&report->status, report->heading, 0);
    json_object_foreach (report->listed, id, finding) {
        json_t *copy = json_copy(finding);
        if (member_exists(finding, "reporters"))
            json_object_set(copy, "blamed", json_object_get(finding, "ranks"));
        MEMBER_FOREACH (rank, finding, member_exists(finding, "reporters") ? "reporters" : "ranks") {
            json_object_set(copy, "rank", rank);
            json_object_del(copy, "ranks");
            if (!is_on_this_machine(report, member_as_int(rank)))
                text_add_json(&report->status, copy, 0);
        }
        json_decref(copy);
    }
}

void report_refresh(struct report *report)
{
    struct buffer text = { 0 };
    format_status(report);
    job_take_file(&report->job, SPAN(JOB_RUN_FILE), buffer_span(&report->status));
    job_conclude(&report->job);
    emit_object(&text, NULL);
    job_emit_report(&text, &report->job);
    emit_object_end(&text);
    json_decref(report->whole);
    report->whole = memory_or_abort(json_loadb(text.data, text.len, JSON_ALLOW_NUL, NULL));
    report->findings = json_object_get(report->whole, "findings");
    buffer_free(&text);
    ITEMS_FOREACH (finding, report->findings) {
        const json_t *twin = json_object_get(report->listed, member_text(finding, "id"));
        json_object_set(finding, "graph_name", json_object_get(twin, "graph_name"));
        json_object_set(finding, "node_name", json_object_get(twin, "node_name"));
    }
    /* The file is kept up to date in case we are killed. A failure shows at the end. */
    if (report->fd >= 0 && rewind_file(report))
        write_file(report);
}

bool report_open(struct report *report, const char *path, struct error *err)
{
    *report = (struct report){ .heading = json_pack("{si}", "version", JOB_FORMAT_VERSION),
                               .listed = json_object(),
                               .path = path,
                               .fd = -1 };
    job_init(&report->job, "");
    report->job.is_locked = true;
    if (path)
        report->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    bool is_open = !path || report->fd >= 0 || error_from_errno(err, "write the report", path);
    report_refresh(report);
    return is_open;
}

const json_t *report_add_status(struct report *report, const char *name, struct span text)
{
    json_t *old =
        json_incref(json_object_getn(report->job.statuses, name, strlen(name) - strlen(JOB_STATUS_SUFFIX)));
    const json_t *status = job_take_file(&report->job, span_of(name), text);
    if (member_exists(status, "fail_on"))
        report->fails_on_warning = member_is(status, "fail_on", "warning");
    if (!json_equal(json_object_get(old, "findings"), json_object_get(status, "findings")) ||
        member_exists(status, "ended"))
        report_refresh(report);
    json_decref(old);
    return status;
}

void report_add_listed(struct report *report, const json_t *findings)
{
    ITEMS_FOREACH (finding, findings)
        json_object_set(report->listed, member_text(finding, "id"), finding);
    if (json_array_size(findings))
        report_refresh(report);
}

static bool has_status_with(const struct report *report, const char *key)
{
    json_t *process;
    const char *id;
    json_object_foreach (report->job.statuses, id, process)
        if (member_exists(process, key))
            return true;
    return false;
}

bool report_has_ended_process(const struct report *report)
{
    return has_status_with(report, "ended_by");
}

bool report_has_saved_step(const struct report *report)
{
    return has_status_with(report, "saved_step");
}

bool report_has_standing_hit(const struct report *report)
{
    ITEMS_FOREACH (finding, report->findings)
        if (member_is(finding, "level", "error") || member_is(finding, "kind", "watchpoint") ||
            (report->fails_on_warning && member_is(finding, "level", "warning")))
            return true;
    return false;
}

bool report_close(struct report *report, struct error *err)
{
    bool written = true;
    if (report->fd >= 0) {
        rewind_file(report);
        written = (write_file(report) && close(report->fd) == 0) ||
                  error_from_errno(err, "write the report", report->path);
    }
    job_free(&report->job);
    json_decref(report->heading);
    json_decref(report->listed);
    json_decref(report->whole);
    buffer_free(&report->status);
    return written;
}
