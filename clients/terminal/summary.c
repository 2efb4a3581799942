#include "clients/terminal/summary.h"

#include "clients/terminal/findings.h"
#include "clients/terminal/member.h"

enum { SUMMARY_LINES = 10 };

static long long steps_of(const json_t *report)
{
    return member_int(json_object_get(report, "watched"), "steps");
}

void summary_describe_counts(struct buffer *out, const json_t *report)
{
    static const char *const levels[] = { "error", "warning", "note" };
    const json_t *findings = json_object_get(report, "findings");
    const char *joint = ": ";
    text_add(out, "watched %lld step%s", steps_of(report), text_plural(steps_of(report)));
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

void summary_describe_gaps(struct buffer *out, const json_t *report)
{
    json_t *watched = json_object_get(report, "watched"), *reason;
    const char *kind;
    json_object_foreach (json_object_get(watched, "unchecked"), kind, reason)
        text_add(out, "stepscope: %s was not checked, since %s.\n", kind, member_as_text(reason));
    if (member_exists(watched, "dropped_findings"))
        text_add(out, "stepscope: %lld lesser findings were dropped.\n",
                 member_int(watched, "dropped_findings"));
    if (member_exists(watched, "reason"))
        text_add(out, "stepscope: %s: %s.\n",
                 steps_of(report) ? "part of the job was not watched" : "nothing was checked",
                 member_text(watched, "reason"));
}

void summary_describe(struct buffer *out, const json_t *report)
{
    const json_t *findings = json_object_get(report, "findings");
    long long lines = 0;
    if (steps_of(report) || json_array_size(findings)) {
        text_add(out, "stepscope: ");
        summary_describe_counts(out, report);
    }
    ITEMS_FOREACH (finding, findings) {
        if (!member_is(finding, "level", "note") && !finding_is_echo(findings, finding) &&
            ++lines <= SUMMARY_LINES) {
            text_add(out, "  ");
            finding_describe_head(out, finding, FINDING_SHOW_STEP);
        }
    }
    if (lines > SUMMARY_LINES)
        text_add(out, "  and %lld more, which --report lists\n", lines - SUMMARY_LINES);
    if (lines)
        text_add(out, "`stepscope explain KIND` says what a kind means, and how to silence it.\n");
    summary_describe_gaps(out, report);
}
