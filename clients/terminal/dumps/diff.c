/* stepscope diff */
#include "base/options.h"
#include "clients/terminal/dumps/analysis.h"
#include "clients/terminal/findings.h"
#include "clients/terminal/member.h"
#include "clients/terminal/tools.h"

enum { LINES_SHOWN = 12 };

struct diff_settings {
    double rtol, atol;
    bool as_json;
};

#define FIELD(name) offsetof(struct diff_settings, name)

static const struct option_row rows[] = {
    { "--rtol", NULL, OPTION_NUMBER, FIELD(rtol), "R", "1e-5", "the relative tolerance", 0, INT64_MAX },
    { "--atol", NULL, OPTION_NUMBER, FIELD(atol), "T", "1e-8", "the absolute tolerance", 0, INT64_MAX },
    { "--json", NULL, OPTION_FLAG, FIELD(as_json), NULL, NULL, "print the differences as JSON" },
};

static const struct option_table options = {
    "diff A B [OPTION...]",
    "Finds the first step and operator where two dumps differ: where |a - b| > T + R * |b|.\n"
    "The exit status is 3 if there is one, and otherwise 1 if part of a dump cannot be read.",
    rows,
    COUNT_OF(rows),
};

#define ADD_HEADING(out, ...) (text_add(out, "\n"), text_styled(out, STYLE_STRONG, __VA_ARGS__))

static void add_rest(struct buffer *out, const json_t *list, size_t shown)
{
    if (json_array_size(list) > shown)
        text_styled(out, STYLE_FAINT, "    and %zu more; --json lists them\n", json_array_size(list) - shown);
}

static void describe_later_ones(struct buffer *out, const json_t *findings)
{
    if (json_array_size(findings) > 1)
        ADD_HEADING(out, "After it, in the same step:\n");
    for (size_t i = 1; i <= LINES_SHOWN && i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        text_styled(out, STYLE_NAME, "    %s:%lld", member_text(finding, "name"),
                    member_int(finding, "slot"));
        text_add(out, "  rank %lld", member_int(finding, "rank"));
        if (member_exists(finding, "max_error"))
            text_add(out, ", error %.3g", member_number(finding, "max_error"));
        else
            text_add(out, ", another shape");
        if (member_exists(finding, "cosine"))
            text_add(out, ", cosine %.6g", member_number(finding, "cosine"));
        text_add(out, "%s\n", member_is_true(finding, "follows") ? ", from its inputs" : "");
    }
    add_rest(out, findings, LINES_SHOWN + 1);
}

static void describe_steps(struct buffer *out, const json_t *steps)
{
    ADD_HEADING(out, "Tensors that differ:\n");
    ITEMS_FOREACH (step, steps)
        if (step_at < LINES_SHOWN)
            text_add(out, "    step %lld: %lld of %lld\n", member_int(step, "step"),
                     member_int(step, "different"), member_int(step, "compared"));
    add_rest(out, steps, LINES_SHOWN);
}

static void describe_unmatched(struct buffer *out, const json_t *unmatched, const char *dump)
{
    const json_t *items = json_object_get(unmatched, "items");
    if (json_array_size(items))
        ADD_HEADING(out, "Only in %s:\n", dump);
    for (size_t i = 0; i < LINES_SHOWN && i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        if (member_exists(item, "name"))
            text_add(out, "    %s, from step %lld\n", member_text(item, "name"), member_int(item, "step"));
        else
            text_add(out, "    step %lld of rank %lld\n", member_int(item, "step"), member_int(item, "rank"));
    }
    add_rest(out, items, LINES_SHOWN);
}

/* The backward operators follow from the forward ones, so they are only counted. */
static void describe_edited(struct buffer *out, const json_t *edited, const char *heading, const char *dump)
{
    long long rest = member_int(edited, "count"), backward = 0, shown = 0;
    if (rest)
        ADD_HEADING(out, "%s %s:\n", heading, dump);
    MEMBER_FOREACH (item, edited, "items") {
        backward += member_is_true(item, "backward");
        if (member_is_true(item, "backward") || shown == LINES_SHOWN)
            continue;
        shown++;
        text_styled(out, STYLE_NAME, "    %s", member_text(item, "name"));
        if (member_exists(item, "file")) {
            text_add(out, ", ");
            finding_describe_source(out, member_text(item, "file"), member_int(item, "line"));
        }
        text_add(out, "\n");
    }
    if ((rest -= shown))
        text_styled(out, STYLE_FAINT, "    %s%lld %s; --json lists them\n", shown ? "and " : "", rest,
                    rest == backward ? "in the backward pass" : "more");
}

static void describe(struct buffer *out, const json_t *reply, const char *const dumps[2])
{
    const json_t *findings = json_object_get(reply, "findings"), *first = json_array_get(findings, 0);
    if (first) {
        finding_describe(out, first, FINDING_SHOW_STEP | FINDING_SHOW_RANK);
        if (member_is_true(first, "follows"))
            text_add(out, "An input of it differs already, so the two runs were given different data.\n");
        describe_later_ones(out, findings);
        describe_steps(out, json_object_get(reply, "steps"));
    } else if (!member_int(reply, "tensors")) {
        text_styled(out, STYLE_NOTABLE, "The dumps have no tensor in common.\n");
    } else {
        text_styled(out, STYLE_GOOD, "The tensors that were compared agree.\n");
    }
    describe_edited(out, json_object_get(reply, "removed"), "Removed from", dumps[0]);
    describe_edited(out, json_object_get(reply, "added"), "Added in", dumps[1]);
    describe_unmatched(out, json_object_get(reply, "only_in_a"), dumps[0]);
    describe_unmatched(out, json_object_get(reply, "only_in_b"), dumps[1]);
    text_add(out, "\n");
    analysis_describe_progress(out, reply, "Compared");
}

static int compare(const struct diff_settings *settings, const char *const dumps[2])
{
    struct buffer query = { 0 }, text = { 0 };
    endpoint_format(&query, "&rtol=%g&atol=%g", settings->rtol, settings->atol);
    json_t *reply = analysis_run(dumps, 2, "diff", buffer_string(&query));
    buffer_free(&query);
    if (!reply)
        return EXIT_FAILED;
    describe(&text, reply, dumps);
    return analysis_finish(reply, &text, settings->as_json);
}

int diff_command(int argc, char **argv)
{
    struct diff_settings settings = { 0 };
    word_list dumps = { 0 };
    options_parse_or_exit(&options, argc, argv, &settings, &dumps);
    int status = dumps.count == 2 ? compare(&settings, dumps.items)
                                  : options_usage_error(&options, "name two dump folders");
    VECTOR_FREE(&dumps);
    return status;
}
