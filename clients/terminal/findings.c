#include "clients/terminal/findings.h"

#include <limits.h>
#include <unistd.h>

#include "clients/terminal/member.h"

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
