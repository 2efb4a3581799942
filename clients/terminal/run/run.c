/* stepscope run: starts a job with the client library attached, and stays beside it. */
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "clients/terminal/run/environment.h"
#include "clients/terminal/run/follow.h"
#include "clients/terminal/run/isolation.h"
#include "clients/terminal/run/job_name.h"
#include "clients/terminal/summary.h"
#include "clients/terminal/tools.h"

enum { UNSET = -1 }; /* the job then goes by the settings file, or by its defaults */
enum { ON_HIT_PAUSE };
enum { FAIL_ON_WARNING = 1 };
enum { EXIT_OF_LAUNCHERS = 1 }; /* as torchrun's, when one of its processes has failed */

struct run_settings {
    int on_hit, fail_on;
    const char *report, *server, *token_file, *notify, *workspace, *history_size;
    struct job_settings job;
};

#define FIELD(name) offsetof(struct run_settings, name)

/* clang-format off */
static const struct option_row rows[] = {
    { "--on-hit", NULL, OPTION_CHOICE, FIELD(on_hit), "pause|exit|continue", NULL,
      "what a hit does to the job (default: pause at a terminal, else continue)" },
    { "--fail-on", NULL, OPTION_CHOICE, FIELD(fail_on), "error|warning", NULL,
      "the least level of finding that counts as a hit (default: error)" },
    { "--report", NULL, OPTION_TEXT, FIELD(report), "FILE", NULL,
      "write the findings here, as JSON" },
    { "--notify", NULL, OPTION_TEXT, FIELD(notify), "COMMAND", NULL,
      "run this for each new error or warning, which it gets as JSON on standard input" },
    { "--dump", NULL, OPTION_TEXT, FIELD(job.dump), "DIR", NULL,
      "save the failing step here, to be opened later" },
    { "--dump-steps", NULL, OPTION_TEXT, FIELD(job.dump_steps), "1,5-7", NULL,
      "save these steps too" },
    { "--wait", NULL, OPTION_FLAG, FIELD(job.wait), NULL, NULL,
      "pause before the first step, to set watchpoints" },
    { "--job", NULL, OPTION_TEXT, FIELD(job.name), "NAME", NULL,
      "the session's name; the same on every machine of one job (default: the script's)" },
    { "--server", NULL, OPTION_TEXT, FIELD(server), "URL|private", NULL,
      "the server to use (default: STEPSCOPE_SERVER, one at port 8080, or a private one)" },
    { "--token-file", NULL, OPTION_TEXT, FIELD(token_file), "FILE", NULL,
      "holds the server's token (default: STEPSCOPE_TOKEN)" },
    { "--workspace", NULL, OPTION_TEXT, FIELD(workspace), "DIR", NULL,
      "where the job is remembered (default: your server's, or ~/.local/state/stepscope)" },
    { "--history-size", NULL, OPTION_TEXT, FIELD(history_size), "SIZE", NULL, HISTORY_SIZE_HELP },
};
/* clang-format on */

static const struct option_table OPTIONS = {
    .usage = "run [OPTION...] -- COMMAND...",
    .about = "Watches an unedited PyTorch job. Exits as the job did if that failed, else with 3 if a hit\n"
             "still stands, and else with 0.",
    .rows = rows,
    .count = COUNT_OF(rows),
    .stop_at_operand = true,
};

static const char *const ON_HIT_WORDS[] = { "pause", "exit", "continue" };
static const char *const FAIL_ON_WORDS[] = { "error", "warning" };

struct run {
    struct run_settings settings;
    word_list command;
    struct report report;
    struct service service;
    struct remote remote;
    struct job_name name;
    struct mailbox mailbox;
    struct child child;
    struct keeper keeper;
    struct notifier notifier;
};

static bool is_at_terminal(void)
{
    return isatty(STDERR_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

static bool read_choice(struct run_settings *settings, const struct option_row *row, const char *variable,
                        struct error *err)
{
    const char *text = getenv(variable);
    return !text || !*text || options_assign(row, variable, text, settings, err);
}

/* A server that does not answer now costs the job nothing but its saved watchpoints' first steps. */
static void ask_server(struct run *run)
{
    struct job_settings *job = &run->settings.job;
    struct api *api = run->remote.api = &run->service.api;
    struct error ignored;
    api->patience = SERVICE_PROBE_SECONDS;
    bool has_answered = remote_refresh(&run->remote, &ignored);
    if (!job->name) {
        job_name_choose(&run->name, &run->command, &run->remote);
        job->name = run->name.text;
    }
    json_t *saved = has_answered ? api_get(api, &ignored, "/api/v1/watchpoints?job=%s", job->name) : NULL;
    job->has_watchpoints = member_is_true(saved, "waiting");
    json_decref(saved);
}

static bool prepare(struct run *run, struct error *err)
{
    struct run_settings *settings = &run->settings;
    struct job_settings *job = &settings->job;
    if (!service_for_job(&run->service, settings->server, settings->token_file, err) ||
        !service_scratch(&run->service, err) || !mailbox_open(&run->mailbox, run->service.scratch, err))
        return false;
    isolation_warn(&run->command);
    ask_server(run);
    struct keeper *keeper = &run->keeper;
    keeper_begin(keeper, &run->service, !settings->workspace && !getenv("STEPSCOPE_WORKSPACE"));
    keeper_describe(keeper, &run->report, job->name, &run->command);
    job->id = keeper->id;
    job->history = keeper->folder ? keeper->history.folder : NULL;
    job->history_size = keeper->history.size;
    job->offers_history = keeper->mirror;
    const char *notify = settings->notify ? settings->notify : getenv("STEPSCOPE_NOTIFY");
    run->notifier.command = notify ? xstrdup(notify) : NULL;
    run->notifier.job = json_pack("{ss?,ss}", "id", *keeper->id ? keeper->id : NULL, "name", job->name);
    job->mailbox = run->mailbox.folder;
    job->is_at_terminal = is_at_terminal();
    job->on_hit = settings->on_hit == UNSET ? NULL : ON_HIT_WORDS[settings->on_hit];
    job->fail_on = settings->fail_on == UNSET ? NULL : FAIL_ON_WORDS[settings->fail_on];
    run->report.fails_on_warning = settings->fail_on == FAIL_ON_WARNING;
    return environment_prepare(job, &run->service, err);
}

static int exit_status_of(const struct run *run, const struct follower *follower)
{
    int own = run->child.exit_status;
    if (report_has_ended_process(&run->report) && (!own || own == EXIT_OF_LAUNCHERS || follower->has_killed))
        return EXIT_FOUND;
    return !own && report_has_standing_hit(&run->report) ? EXIT_FOUND : own;
}

static void note_ending(struct run *run)
{
    const struct child *child = &run->child;
    json_object_update_new(run->report.heading,
                           json_pack("{sf,si}", "ended", clock_wall(), "status", child->exit_status));
    if (child->fatal_signal)
        json_object_set_new(run->report.heading, "signal", json_integer(child->fatal_signal));
    report_refresh(&run->report);
    keeper_end(&run->keeper, &run->report);
}

static int supervise(struct run *run)
{
    int on_hit = run->settings.on_hit;
    struct follower follower = {
        .remote = &run->remote,
        .child = &run->child,
        .report = &run->report,
        .keeper = &run->keeper,
        .notifier = &run->notifier,
        .mailbox = &run->mailbox,
        .name = run->settings.job.name,
        .token_file = run->service.token_file,
        .crashes.folder = run->mailbox.folder,
        .opens_prompt = run->settings.job.is_at_terminal && (on_hit == UNSET || on_hit == ON_HIT_PAUSE),
    };
    struct error err;
    VECTOR_PUSH(&run->command, NULL);
    if (!child_start(&run->child, (char *const *)run->command.items, follower.opens_prompt, &err)) {
        log_error("%s", err.message);
        note_ending(run);
        return run->child.exit_status;
    }
    follow(&follower);
    if (follower.has_lost_server) /* it has held up the exit for long enough */
        run->keeper.mirror = NULL;
    note_ending(run);
    int fatal = run->child.fatal_signal;
    if (fatal && fatal != SIGINT && fatal != SIGPIPE) /* of which a shell is silent too */
        log_warning("the job was ended by signal %d (%s)%s", fatal, strsignal(fatal),
                    fatal == SIGKILL && crashes_follow_oom_kill(&follower.crashes) ? ", for want of memory"
                                                                                   : "");
    struct buffer summary = { 0 };
    summary_describe(&summary, run->report.whole);
    if (run->report.job.attempts.count || json_array_size(run->report.findings))
        keeper_describe_command(&run->keeper, &summary);
    text_print(&summary, stderr);
    return exit_status_of(run, &follower);
}

static int fail(const struct error *err)
{
    log_error("%s", err->message);
    return EXIT_FAILED;
}

int run_command(int argc, char **argv)
{
    struct run run = { .settings = { UNSET, UNSET }, .service.api.socket = -1 };
    struct error err;
    if (!read_choice(&run.settings, &rows[0], "STEPSCOPE_ON_HIT", &err) ||
        !read_choice(&run.settings, &rows[1], "STEPSCOPE_FAIL_ON", &err))
        return options_usage_error(&OPTIONS, "%s", err.message);
    options_parse_or_exit(&OPTIONS, argc, argv, &run.settings, &run.command);
    if (!run.command.count)
        return options_usage_error(&OPTIONS,
                                   "name the job's command, as in: stepscope run -- python train.py");
    if (!keeper_open(&run.keeper, run.settings.workspace, run.settings.history_size, &err) ||
        !environment_check(&run.settings.job, &err)) {
        keeper_close(&run.keeper);
        VECTOR_FREE(&run.command);
        return options_usage_error(&OPTIONS, "%s", err.message);
    }

    bool ready = report_open(&run.report, run.settings.report, &err) && prepare(&run, &err);
    int status = ready ? supervise(&run) : fail(&err);
    if (!report_close(&run.report, &err))
        status = fail(&err);
    notifier_close(&run.notifier);
    keeper_close(&run.keeper);
    remote_free(&run.remote);
    mailbox_close(&run.mailbox);
    service_close(&run.service);
    VECTOR_FREE(&run.command);
    return status;
}
