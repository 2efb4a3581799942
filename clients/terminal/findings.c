#include "clients/terminal/findings.h"

#include <limits.h>
#include <unistd.h>

#include "clients/terminal/member.h"

enum { NEWS_SHOWN = 5 };

void source_describe(struct buffer *out, const char *file, long long line)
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
    long long step = member_int(finding, "step"), rank = member_int(finding, "rank");
    if (show == (FINDING_SHOW_STEP | FINDING_SHOW_RANK))
        text_add(out, " (step %lld, rank %lld)", step, rank);
    else if (show == FINDING_SHOW_STEP)
        text_add(out, " (step %lld)", step);
    else if (show == FINDING_SHOW_RANK)
        text_add(out, " (rank %lld)", rank);
}

void finding_describe(struct buffer *out, const json_t *finding, unsigned show)
{
    const char *headline = member_text(finding, "headline"), *detail = member_text(finding, "detail");
    if (*headline)
        text_styled(out, STYLE_BAD, "%s", headline);
    else
        text_styled(out, STYLE_BAD, "%s in %s", member_text(finding, "kind"), member_text(finding, "name"));
    if (*member_text(finding, "file")) {
        text_add(out, ", ");
        source_describe(out, member_text(finding, "file"), member_int(finding, "line"));
    }
    describe_moment(out, finding, show);
    text_add(out, "\n");
    text_add_lines(out, 4, member_text(finding, "code"));
    if (!*detail && !span_starts_with(span_of(headline), span_of(member_text(finding, "message"))))
        detail = member_text(finding, "message");
    text_add_lines(out, 0, detail);
}

void findings_describe(struct buffer *out, const json_t *findings, unsigned show)
{
    ITEMS_FOREACH (finding, findings) {
        if (finding_at)
            text_add(out, "\n");
        finding_describe(out, finding, show);
    }
}

/* Ranks repeat each other, and catch each other's faults. A reader needs to hear of a fault once. */
static bool is_echo(const json_t *findings, const json_t *candidate)
{
    ITEMS_FOREACH (finding, findings) {
        if (finding == candidate)
            break;
        if (member_is_true(candidate, "secondhand") ||
            (member_is(finding, "headline", member_text(candidate, "headline")) &&
             member_int(finding, "line") == member_int(candidate, "line") &&
             member_int(finding, "step") == member_int(candidate, "step")))
            return true;
    }
    return false;
}

void findings_describe_news(struct buffer *out, const json_t *findings, long long step, bool has_ranks)
{
    long long count = 0;
    ITEMS_FOREACH (finding, findings)
        if (!is_echo(findings, finding) && ++count <= NEWS_SHOWN)
            finding_describe(out, finding,
                             (member_int(finding, "step") != step ? FINDING_SHOW_STEP : 0) |
                                 (has_ranks ? FINDING_SHOW_RANK : 0));
    count -= NEWS_SHOWN;
    if (count > 0)
        text_add(out, "And %lld more finding%s.\n", count, text_plural(count));
}

void watchpoint_describe(struct buffer *plain, const json_t *watchpoint)
{
    const json_t *condition = json_object_get(watchpoint, "watch_condition");
    buffer_format(plain, "%s", member_text(condition, "id"));
    MEMBER_FOREACH (parameter, condition, "params") {
        buffer_format(plain, "%s %s %g", parameter_at ? "," : ":", member_text(parameter, "name"),
                      member_number(parameter, "value"));
        if (member_exists(parameter, "actual_value"))
            buffer_format(plain, " (was %g)", member_number(parameter, "actual_value"));
    }
    MEMBER_FOREACH (reason, watchpoint, "error_list")
        buffer_format(plain, "%s %s", reason_at ? "," : "; not checked because of", value_text(reason));
}

json_t *finding_of_hit(const json_t *hit, long long step)
{
    const json_t *watchpoint = json_object_get(hit, "watchpoint");
    const json_t *source = json_object_get(json_object_get(hit, "node"), "source");
    struct buffer condition = { 0 };
    watchpoint_describe(&condition, watchpoint);
    json_t *headline = json_sprintf("Watchpoint %lld was hit by %s:%lld", member_int(watchpoint, "id"),
                                    member_text(hit, "node_name"), member_int(hit, "slot"));
    json_t *detail = json_sprintf("Its condition is %s.", buffer_string(&condition));
    buffer_free(&condition);
    return json_pack("{ss,sI,sO?,sO?,sO?,sO?,so,so,sO?,so,sO?,sO?}", "kind", "watchpoint", "step",
                     (json_int_t)step, "rank", json_object_get(hit, "rank"), "name",
                     json_object_get(hit, "full_name"), "file", json_object_get(source, "file"), "line",
                     json_object_get(source, "line"), "message",
                     json_sprintf("%s. %s", value_text(headline), value_text(detail)), "headline", headline,
                     "code", json_object_get(source, "code"), "detail", detail, "graph_name",
                     json_object_get(hit, "graph_name"), "node_name", json_object_get(hit, "node_name"));
}

/* The node's name is left out, as it may change when the job sends its graph again. */
static char *identify(const json_t *finding)
{
    return xformat("%s %lld %lld %s", member_text(finding, "kind"), member_int(finding, "step"),
                   member_int(finding, "rank"), member_text(finding, "name"));
}

json_t *findings_without(const json_t *findings, const json_t *known)
{
    json_t *rest = json_array(), *identities = json_object();
    ITEMS_FOREACH (finding, known) {
        char *identity = identify(finding);
        json_object_set_new(identities, identity, json_true());
        free(identity);
    }
    ITEMS_FOREACH (finding, findings) {
        char *identity = identify(finding);
        if (!json_object_get(identities, identity))
            json_array_append(rest, finding);
        free(identity);
    }
    json_decref(identities);
    return rest;
}
