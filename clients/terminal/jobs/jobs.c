/* stepscope jobs: lists the history. */
#include "base/log.h"
#include "clients/terminal/jobs/choice.h"
#include "clients/terminal/jobs/wording.h"
#include "clients/terminal/member.h"
#include "clients/terminal/tools.h"

struct jobs_settings {
    struct choice choice;
    bool json, all;
};

enum { LISTED = 30 };

/* clang-format off */
static const struct option_row rows[] = {
    { "--all", "-a", OPTION_FLAG, offsetof(struct jobs_settings, all), NULL, NULL, "list more than the newest 30" },
    { "--json", NULL, OPTION_FLAG, offsetof(struct jobs_settings, json), NULL, NULL, "print all of them, as JSON" },
    CHOICE_ROWS,
};
/* clang-format on */

static const struct option_table OPTIONS = {
    .usage = "jobs [OPTION...]",
    .about = "Lists the jobs that were watched, newest first.",
    .rows = rows,
    .count = COUNT_OF(rows),
};

static void describe_job(struct buffer *out, const json_t *job)
{
    const json_t *levels = json_object_get(job, "levels");
    long long errors = member_int(levels, "error"), warnings = member_int(levels, "warning");
    char text[WORDING_SIZE], loss[16] = "-";
    if (member_exists(job, "loss"))
        snprintf(loss, sizeof loss, "%.4g", member_number(job, "loss"));
    text_add(out, "%s  %-16s  ", member_text(job, "id"), wording_of_start(text, job));
    text_styled(out, wording_style(job), "%-22s", wording_of_state(text, job));
    text_add(out, "  %8lld  %9s  ", member_int(job, "step"), loss);
    text_styled(out, errors ? STYLE_BAD : STYLE_FAINT, "%6lld  ", errors);
    text_styled(out, warnings ? STYLE_NOTABLE : STYLE_FAINT, "%8lld  ", warnings);
    text_add(out, "%s%s\n", member_text(job, "name"), member_is_true(job, "damaged") ? " (damaged)" : "");
}

static bool print_table(struct api *api, bool all, struct error *err)
{
    json_t *listing =
        all ? api_get(api, err, "/api/v1/jobs") : api_get(api, err, "/api/v1/jobs?limit=%d", LISTED);
    if (!listing)
        return false;
    struct buffer out = { 0 };
    long long total = member_int(listing, "total");
    if (total)
        text_styled(&out, STYLE_STRONG, "%-22s  %-16s  %-22s  %8s  %9s  errors  warnings  name\n", "id",
                    "began", "state", "step", "loss");
    else
        text_add(&out, "There is no job yet. `stepscope run -- COMMAND` makes one.\n");
    MEMBER_FOREACH (job, listing, "jobs")
        describe_job(&out, job);
    if (!all && total > LISTED)
        text_add(&out, "And %lld more, which --all lists.\n", total - LISTED);
    json_decref(listing);
    return text_print(&out, stdout) || error_from_errno(err, "write", "the list");
}

int jobs_command(int argc, char **argv)
{
    struct jobs_settings settings = { 0 };
    struct service service = { .api.socket = -1 };
    struct error err = { 0 };
    options_parse_or_exit(&OPTIONS, argc, argv, &settings, NULL);
    bool ok = choice_open(&service, &settings.choice, &err) &&
              (settings.json ? api_download(&service.api, stdout, &err, "/api/v1/jobs") && puts("") >= 0
                             : print_table(&service.api, settings.all, &err));
    if (!ok)
        log_error("%s", err.message);
    service_close(&service);
    return ok ? EXIT_FINE : EXIT_FAILED;
}
