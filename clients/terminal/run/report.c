#include "clients/terminal/run/report.h"

#include <fcntl.h>
#include <unistd.h>

#include "clients/terminal/findings.h"
#include "clients/terminal/member.h"
#include "clients/terminal/run/merge.h"

enum { SUMMARY_LINES = 10 };

/* Processes of one rank add up, as a sweep's trials do. Ranks work side by side. */
static long long count_steps(const struct report *report)
{
    json_t *by_rank = json_object(), *process;
    const char *id;
    long long most = json_object_size(report->processes) ? 0 : report->server_steps;
    json_object_foreach (report->processes, id, process) {
        char rank[24];
        snprintf(rank, sizeof rank, "%lld", member_int(process, "rank"));
        long long steps = member_int(by_rank, rank) + member_int(process, "steps");
        json_object_set_new(by_rank, rank, json_integer(steps));
        most = MAX(most, steps);
    }
    json_decref(by_rank);
    return most;
}

/* Why not all of the job was watched, or NULL. */
static const char *find_gap(const struct report *report)
{
    json_t *process;
    const char *id;
    json_object_foreach (report->processes, id, process)
        if (member_exists(process, "gap"))
            return member_text(process, "gap");
    return count_steps(report) ? NULL : "no training step was seen";
}

/* By kind, why the job's set-up prevented its check. NULL if there are none. */
static json_t *list_unchecked(const struct report *report)
{
    json_t *unchecked = json_object(), *process;
    const char *id;
    json_object_foreach (report->processes, id, process)
        json_object_update(unchecked, json_object_get(process, "unchecked"));
    if (json_object_size(unchecked))
        return unchecked;
    json_decref(unchecked);
    return NULL;
}

/* False for a pipe or a terminal, which can be written only once. */
static bool rewind_file(const struct report *report)
{
    return lseek(report->fd, 0, SEEK_SET) == 0 && ftruncate(report->fd, 0) == 0;
}

static bool write_file(const struct report *report, const char *gap)
{
    json_t *whole = json_pack("{sO,s{sI,sb,ss*,so*}}", "findings", report->findings, "watched", "steps",
                              (json_int_t)count_steps(report), "complete", !gap, "reason", gap, "unchecked",
                              list_unchecked(report));
    struct buffer text = { 0 };
    text_add_json(&text, whole, 2);
    bool written = dprintf(report->fd, "%s", buffer_string(&text)) >= 0;
    buffer_free(&text);
    json_decref(whole);
    return written;
}

/* The file is kept up to date in case we are killed. A failure shows at the end. */
static void refresh(struct report *report)
{
    json_decref(report->findings);
    report->findings = merge_findings(report->processes, report->listed);
    if (report->path && rewind_file(report))
        write_file(report, "the job had not ended when this was written");
}

bool report_open(struct report *report, const char *path, struct error *err)
{
    *report = (struct report){ json_object(), json_object(), .path = path, .fd = -1 };
    if (path)
        report->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    bool is_open = !path || report->fd >= 0 || error_from_errno(err, "write the report", path);
    refresh(report);
    return is_open;
}

void report_add_statuses(struct report *report, json_t *statuses)
{
    bool has_changed = false;
    json_t *status;
    const char *id;
    json_object_foreach (statuses, id, status) {
        const json_t *old = json_object_get(report->processes, id);
        has_changed |= !json_equal(json_object_get(old, "findings"), json_object_get(status, "findings")) ||
                       member_exists(status, "ended");
        if (member_exists(status, "fail_on"))
            report->fails_on_warning = member_is(status, "fail_on", "warning");
        json_object_set(report->processes, id, status);
    }
    if (has_changed)
        refresh(report);
}

void report_add_listed(struct report *report, const json_t *findings)
{
    ITEMS_FOREACH (finding, findings) {
        char *identity = finding_identity(finding);
        json_object_set(report->listed, identity, finding);
        free(identity);
    }
    if (json_array_size(findings))
        refresh(report);
}

bool report_has_ended_process(const struct report *report)
{
    json_t *process;
    const char *id;
    json_object_foreach (report->processes, id, process)
        if (member_exists(process, "ended_by"))
            return true;
    return false;
}

bool report_has_standing_hit(const struct report *report)
{
    ITEMS_FOREACH (finding, report->findings)
        if (member_is(finding, "level", "error") || member_is(finding, "kind", "watchpoint") ||
            (report->fails_on_warning && member_is(finding, "level", "warning")))
            return true;
    return false;
}

static void describe_counts(struct buffer *out, const json_t *findings)
{
    static const char *const levels[] = { "error", "warning", "note" };
    const char *joint = ": ";
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        long long count = 0;
        ITEMS_FOREACH (finding, findings)
            count += member_is(finding, "level", levels[i]) && !finding_is_echo(findings, finding);
        if (count) {
            text_add(out, "%s%lld %s%s", joint, count, levels[i], text_plural(count));
            joint = ", ";
        }
    }
    text_add(out, "%s.\n", json_array_size(findings) ? "" : ", and found nothing");
}

void report_summarise(struct buffer *out, const struct report *report)
{
    long long steps = count_steps(report), lines = 0;
    const char *gap = find_gap(report);
    if (steps || json_array_size(report->findings)) {
        text_add(out, "stepscope: watched %lld step%s", steps, text_plural(steps));
        describe_counts(out, report->findings);
    }
    ITEMS_FOREACH (finding, report->findings) {
        if (!member_is(finding, "level", "note") && !finding_is_echo(report->findings, finding) &&
            ++lines <= SUMMARY_LINES) {
            text_add(out, "  ");
            finding_describe_head(out, finding, FINDING_SHOW_STEP);
        }
    }
    if (lines > SUMMARY_LINES)
        text_add(out, "  and %lld more, which --report lists\n", lines - SUMMARY_LINES);
    json_t *unchecked = list_unchecked(report), *reason;
    const char *kind;
    json_object_foreach (unchecked, kind, reason)
        text_add(out, "stepscope: %s was not checked, since %s.\n", kind, member_as_text(reason));
    json_decref(unchecked);
    if (lines)
        text_add(out, "`stepscope explain KIND` says what a kind means, and how to silence it.\n");
    if (gap)
        text_add(out, "stepscope: %s: %s.\n",
                 steps ? "part of the job was not watched" : "nothing was checked", gap);
}

bool report_close(struct report *report, struct error *err)
{
    bool written = true;
    if (report->fd >= 0) {
        rewind_file(report);
        written = (write_file(report, find_gap(report)) && close(report->fd) == 0) ||
                  error_from_errno(err, "write the report", report->path);
    }
    json_decref(report->processes);
    json_decref(report->listed);
    json_decref(report->findings);
    return written;
}
