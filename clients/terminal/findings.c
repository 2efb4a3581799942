#include "clients/terminal/findings.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <unistd.h>

#include "clients/terminal/member.h"

enum { NEWS_SHOWN = 5 };

void finding_describe_source(struct buffer *out, const char *file, long long line)
{
    char folder[PATH_MAX];
    struct span relative = span_of(file);
    if (getcwd(folder, sizeof folder) && span_skip(&relative, span_of(folder)) &&
        span_skip(&relative, SPAN("/")))
        file = relative.ptr;
    if (line > 0)
        text_styled(out, STYLE_GOOD, "%s:%lld", file, line);
    else
        text_styled(out, STYLE_GOOD, "%s", file);
}

static void describe_moment(struct buffer *out, const json_t *finding, unsigned show)
{
    size_t ranks = json_array_size(json_object_get(finding, "ranks"));
    long long rank = member_int(finding, "rank"), count = member_int(finding, "count");
    struct buffer parts = { 0 };
    if (show & FINDING_SHOW_STEP)
        buffer_format(&parts, ", %sstep %lld", count > 1 ? "since " : "", member_int(finding, "step"));
    if (ranks > 1)
        buffer_format(&parts, ", %zu ranks", ranks);
    else if (show & FINDING_SHOW_RANK || rank)
        buffer_format(&parts, ", rank %lld", rank);
    if (parts.len)
        text_add(out, " (%s)", buffer_string(&parts) + strlen(", "));
    buffer_free(&parts);
}

void finding_describe_head(struct buffer *out, const json_t *finding, unsigned show)
{
    const char *headline = member_text(finding, "headline"), *kind = member_text(finding, "kind");
    enum style style = member_is(finding, "level", "error") ? STYLE_BAD : STYLE_NOTABLE;
    text_styled(out, style, "%s[%s]: ", member_text(finding, "level"), kind);
    if (*headline)
        text_styled(out, STYLE_STRONG, "%s", headline);
    else
        text_styled(out, STYLE_STRONG, "%s in %s", kind, member_text(finding, "name"));
    if (*member_text(finding, "file")) {
        text_add(out, ", ");
        finding_describe_source(out, member_text(finding, "file"), member_int(finding, "line"));
    }
    describe_moment(out, finding, show);
    text_add(out, "\n");
}

void finding_describe(struct buffer *out, const json_t *finding, unsigned show)
{
    const char *headline = member_text(finding, "headline"), *detail = member_text(finding, "detail");
    finding_describe_head(out, finding, show);
    text_add_lines(out, 4, member_text(finding, "code"));
    if (!*detail &&
        (!*headline || !span_starts_with(span_of(member_text(finding, "message")), span_of(headline))))
        detail = member_text(finding, "message");
    text_add_lines(out, 0, detail);
    MEMBER_FOREACH (place, finding, "related") {
        text_add(out, "See ");
        finding_describe_source(out, member_text(place, "file"), member_int(place, "line"));
        text_add(out, ", %s.\n", member_text(place, "what"));
    }
    if (*member_text(finding, "advice"))
        text_add(out, "Fix: %s\n", member_text(finding, "advice"));
}

void findings_describe(struct buffer *out, const json_t *findings, unsigned show)
{
    ITEMS_FOREACH (finding, findings) {
        if (finding_at)
            text_add(out, "\n");
        finding_describe(out, finding, show);
    }
}

bool finding_is_echo(const json_t *findings, const json_t *finding)
{
    if (!member_is_true(finding, "secondhand"))
        return false;
    ITEMS_FOREACH (earlier, findings)
        if (member_int(earlier, "step") == member_int(finding, "step"))
            return earlier != finding;
    return false;
}

void findings_describe_news(struct buffer *out, const json_t *findings, long long step, bool has_ranks)
{
    long long count = 0;
    ITEMS_FOREACH (finding, findings)
        if (!finding_is_echo(findings, finding) && ++count <= NEWS_SHOWN)
            finding_describe(out, finding,
                             (member_int(finding, "step") != step ? FINDING_SHOW_STEP : 0) |
                                 (has_ranks ? FINDING_SHOW_RANK : 0));
    count -= NEWS_SHOWN;
    if (count > 0)
        text_add(out, "And %lld more finding%s.\n", count, text_plural(count));
}

void finding_describe_watchpoint(struct buffer *plain, const json_t *watchpoint)
{
    const json_t *condition = json_object_get(watchpoint, "watch_condition");
    buffer_format(plain, "%s", member_text(condition, "id"));
    MEMBER_FOREACH (parameter, condition, "params") {
        double value = member_number(parameter, "value"), actual = member_number(parameter, "actual_value");
        int digits = 6; /* or as many more as tell the two apart */
        while (value != actual && digits < DBL_DECIMAL_DIG &&
               fabs(actual - value) < fabs(value) * pow(10, 1 - digits))
            digits++;
        buffer_format(plain, "%s %s %.*g", parameter_at ? "," : ":", member_text(parameter, "name"), digits,
                      value);
        if (member_exists(parameter, "actual_value"))
            buffer_format(plain, " (was %.*g)", digits, actual);
    }
    MEMBER_FOREACH (reason, watchpoint, "error_list")
        buffer_format(plain, "%s %s", reason_at ? "," : "; not checked because of", member_as_text(reason));
}

json_t *findings_without(const json_t *findings, const json_t *known)
{
    json_t *rest = json_array(), *ids = json_object();
    ITEMS_FOREACH (finding, known)
        json_object_set_new(ids, member_text(finding, "id"), json_true());
    ITEMS_FOREACH (finding, findings)
        if (!json_object_get(ids, member_text(finding, "id")))
            json_array_append(rest, finding);
    json_decref(ids);
    return rest;
}
