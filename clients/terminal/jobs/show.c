/* stepscope show: one job of the history, or what changed between two. */
#include "base/log.h"
#include "clients/terminal/findings.h"
#include "clients/terminal/jobs/choice.h"
#include "clients/terminal/jobs/wording.h"
#include "clients/terminal/member.h"
#include "clients/terminal/summary.h"
#include "clients/terminal/tools.h"

struct show_settings {
    struct choice choice;
    bool json;
    const char *against;
};

/* clang-format off */
static const struct option_row rows[] = {
    { "--against", NULL, OPTION_TEXT, offsetof(struct show_settings, against), "JOB", NULL,
      "say what changed from that job to this one" },
    { "--json", NULL, OPTION_FLAG, offsetof(struct show_settings, json), NULL, NULL, "print it as JSON" },
    CHOICE_ROWS,
};
/* clang-format on */

static const struct option_table OPTIONS = {
    .usage = "show [JOB] [OPTION...]",
    .about = "Says how a job went, and what was found. JOB is an id or a name; by default the newest.",
    .rows = rows,
    .count = COUNT_OF(rows),
};

/* A list is written as a command's words are. */
static void describe_value(struct buffer *out, const json_t *value)
{
    json_t *item;
    const char *key, *joint = "";
    if (json_is_string(value))
        text_add(out, "%s", member_as_text(value));
    else if (json_is_number(value))
        text_add(out, "%.12g", member_as_number(value));
    else if (!json_is_array(value) && !json_is_object(value))
        text_add(out, "%s", json_is_boolean(value) ? (json_is_true(value) ? "true" : "false") : "none");
    ITEMS_FOREACH (word, value) {
        text_add(out, "%s", word_at ? " " : "");
        if (json_is_string(word))
            text_add_word(out, member_as_text(word));
        else
            describe_value(out, word);
    }
    json_object_foreach ((json_t *)value, key, item) {
        text_add(out, "%s%s ", joint, key);
        describe_value(out, item);
        joint = ", ";
    }
}

static void describe_heading(struct buffer *out, const json_t *job)
{
    static const char *const shown[] = { "command", "folder", "commit", "hosts", "versions" };
    char text[WORDING_SIZE], duration[WORDING_SIZE];
    size_t attempts = json_array_size(json_object_get(job, "attempts"));
    text_styled(out, STYLE_STRONG, "%s", member_text(job, "name"));
    text_add(out, " (%s): ", member_text(job, "id"));
    text_styled(out, wording_style(job), "%s\n", wording_of_state(text, job));
    text_add(out, "  %-9s %s, for %s", "began", wording_of_start(text, job),
             wording_of_duration(duration, job));
    if (attempts > 1)
        text_add(out, ", in %zu attempts", attempts);
    text_add(out, "\n");
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        if (!member_exists(job, shown[i]))
            continue;
        text_add(out, "  %-9s ", shown[i]);
        describe_value(out, json_object_get(job, shown[i]));
        text_add(out, "\n");
    }
    if (member_exists(job, "loss"))
        text_add(out, "  %-9s %.6g, at step %lld\n", "loss", member_number(job, "loss"),
                 member_int(job, "step"));
}

static void describe_command(struct buffer *out, const char *command, const json_t *job,
                             const char *workspace)
{
    text_add(out, ": stepscope %s %s%s", command, member_text(job, "id"), workspace ? " --workspace " : "");
    if (workspace)
        text_add_word(out, workspace);
    text_add(out, "\n");
}

static void describe_saved_step(struct buffer *out, const json_t *job, const char *workspace)
{
    const json_t *saved = json_object_get(job, "saved_step");
    if (member_is(saved, "where", "evicted")) {
        text_add(out, "\nStep %lld was saved, but has made room for newer jobs.\n",
                 member_int(saved, "step"));
    } else if (member_exists(job, "saved_step")) {
        text_add(out, "\nStep %lld is saved. To open it", member_int(saved, "step"));
        if (member_is(saved, "where", "host"))
            text_add(out, ", on %s", member_text(saved, "host"));
        describe_command(out, "debug", job, workspace);
        text_add(out, "To test a fix on it");
        describe_command(out, "reproduce", job, workspace);
    }
}

static void describe_job(struct buffer *out, const json_t *job, const char *workspace)
{
    const json_t *findings = json_object_get(job, "findings");
    json_t *reason;
    const char *file;
    describe_heading(out, job);
    text_add(out, "\nstepscope ");
    summary_describe_counts(out, job);
    ITEMS_FOREACH (finding, findings) {
        if (member_is(finding, "level", "note")) {
            finding_describe_head(out, finding, FINDING_SHOW_STEP);
        } else if (!finding_is_echo(findings, finding)) {
            if (!finding_at)
                text_add(out, "\n");
            finding_describe(out, finding, FINDING_SHOW_STEP);
            if (finding_at + 1 < json_array_size(findings))
                text_add(out, "\n");
        }
    }
    if (!member_is(job, "state", "running"))
        summary_describe_gaps(out, job);
    json_object_foreach (json_object_get(job, "damage"), file, reason)
        text_styled(out, STYLE_NOTABLE, "Some of its file %s is lost: %s.\n", file, member_as_text(reason));
    describe_saved_step(out, job, workspace);
}

static void describe_changes(struct buffer *out, const json_t *changes, const json_t *job,
                             const json_t *other)
{
    const json_t *losses = json_object_get(changes, "losses");
    text_styled(out, STYLE_STRONG, "From %s (%s) to %s (%s):\n", member_text(other, "name"),
                member_text(other, "id"), member_text(job, "name"), member_text(job, "id"));
    MEMBER_FOREACH (change, changes, "setup") {
        text_add(out, "  %s: ", member_text(change, "name"));
        describe_value(out, json_object_get(change, "other"));
        text_styled(out, STYLE_FAINT, "  ->  ");
        describe_value(out, json_object_get(change, "value"));
        text_add(out, "\n");
    }
    if (!json_array_size(json_object_get(changes, "setup")))
        text_add(out, "  They were set up alike. Edits that were not committed are not compared.\n");
    if (member_is_true(losses, "parted"))
        text_add(out, "Their losses part at step %lld: %.7g became %.7g.\n", member_int(losses, "step"),
                 member_number(losses, "other"), member_number(losses, "value"));
    else if (member_int(losses, "compared"))
        text_add(out, "Their losses are the same up to step %lld, which is the last that both have.\n",
                 member_int(losses, "step"));
    else
        text_add(out, "They have no step's loss in common.\n");
}

static bool show(struct api *api, const char *name, const struct show_settings *settings, struct error *err)
{
    json_t *job = choice_fetch_job(api, name, err), *other = NULL, *changes = NULL;
    if (job && settings->against && (other = choice_fetch_job(api, settings->against, err)))
        changes = api_get(api, err, "/api/v1/jobs/%s/changes?other=%s", member_text(job, "id"),
                          member_text(other, "id"));
    const json_t *answer = settings->against ? changes : job;
    struct buffer out = { 0 };
    if (answer && settings->json)
        text_add_json(&out, answer, 2);
    else if (changes)
        describe_changes(&out, changes, job, other);
    else if (answer)
        describe_job(&out, job, settings->choice.workspace);
    bool ok = answer && (text_print(&out, stdout) || error_from_errno(err, "write", "the job"));
    json_decref(job);
    json_decref(other);
    json_decref(changes);
    return ok;
}

int show_command(int argc, char **argv)
{
    struct show_settings settings = { 0 };
    struct service service = { .api.socket = -1 };
    struct error err = { 0 };
    word_list operands = { 0 };
    options_parse_or_exit(&OPTIONS, argc, argv, &settings, &operands);
    int status = operands.count > 1 ? options_usage_error(&OPTIONS, "name one job") : EXIT_FINE;
    if (!status && !(choice_open(&service, &settings.choice, &err) &&
                     show(&service.api, operands.count ? operands.items[0] : NULL, &settings, &err))) {
        log_error("%s", err.message);
        status = EXIT_FAILED;
    }
    service_close(&service);
    VECTOR_FREE(&operands);
    return status;
}
