/* stepscope check */
#include "base/options.h"
#include "clients/terminal/dumps/analysis.h"
#include "clients/terminal/findings.h"
#include "clients/terminal/member.h"
#include "clients/terminal/tools.h"

struct check_settings {
    bool as_json;
};

static const struct option_row rows[] = {
    { "--json", NULL, OPTION_FLAG, offsetof(struct check_settings, as_json), NULL, NULL,
      "print the findings as JSON" },
};

static const struct option_table options = {
    "check DUMP [--json]",
    "Reads every step and rank of a dump, and says what went wrong, earliest cause first.\n"
    "The exit status is 3 if something did, and otherwise 1 if part of the dump cannot be read.",
    rows,
    COUNT_OF(rows),
};

static void describe(struct buffer *out, const json_t *reply)
{
    const json_t *findings = json_object_get(reply, "findings");
    findings_describe(out, findings, FINDING_SHOW_STEP | FINDING_SHOW_RANK);
    if (json_array_size(findings))
        text_add(out, "\n");
    else if (member_int(reply, "unreadable") || member_int(reply, "missing"))
        text_styled(out, STYLE_NOTABLE,
                    "The dump is incomplete. Nothing was found in the part that could be read.\n");
    else
        text_styled(out, STYLE_GOOD, "Nothing wrong was found.\n");
    analysis_describe_progress(out, reply, "Read");
}

int check_command(int argc, char **argv)
{
    struct check_settings settings = { 0 };
    word_list dumps = { 0 };
    options_parse_or_exit(&options, argc, argv, &settings, &dumps);
    bool is_usage_right = dumps.count == 1;
    json_t *reply = is_usage_right ? analysis_run(dumps.items, 1, "check", "") : NULL;
    VECTOR_FREE(&dumps);
    if (!reply)
        return is_usage_right ? EXIT_FAILED : options_usage_error(&options, "name one dump folder");
    struct buffer text = { 0 };
    describe(&text, reply);
    return analysis_finish(reply, &text, settings.as_json);
}
