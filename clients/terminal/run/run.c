/* stepscope run: starts a job with the client library attached, and stays beside it. */
#include <signal.h>
#include <unistd.h>

#include "base/log.h"
#include "clients/terminal/run/environment.h"
#include "clients/terminal/run/follow.h"
#include "clients/terminal/run/name.h"
#include "clients/terminal/tools.h"

enum { ON_HIT_UNSET = -1 };

struct run_settings {
    int on_hit;
    const char *report, *server, *token_file;
    struct job_settings job;
};

#define FIELD(name) offsetof(struct run_settings, name)

/* clang-format off */
static const struct option_row rows[] = {
    { "--on-hit", NULL, OPTION_CHOICE, FIELD(on_hit), "pause|exit|continue", NULL,
      "what a finding does to the job (default: pause at a terminal, else exit)" },
    { "--report", NULL, OPTION_TEXT, FIELD(report), "FILE", NULL,
      "write the findings here, as JSON" },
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
};
/* clang-format on */

static const struct option_table OPTIONS = {
    .usage = "run [OPTION...] -- COMMAND...",
    .about = "Runs an unedited PyTorch job under the debugger. Exits with 3 if something was found, and\n"
             "otherwise, or after an exception, as the job did.",
    .rows = rows,
    .count = COUNT_OF(rows),
    .stop_at_operand = true,
};

static const char *const ON_HIT_WORDS[] = { "pause", "exit", "continue" };

struct run {
    struct run_settings settings;
    word_list command;
    struct report report;
    struct service service;
    struct remote remote;
    struct job_name name;
    struct child child;
};

static bool is_at_terminal(void)
{
    return isatty(STDERR_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

static bool prepare(struct run *run, struct error *err)
{
    struct job_settings *job = &run->settings.job;
    run->remote.api = &run->service.api;
    if (!service_for_job(&run->service, run->settings.server, run->settings.token_file, err) ||
        !remote_refresh(&run->remote, err))
        return false;
    if (!job->name) {
        job_name_choose(&run->name, &run->command, &run->remote);
        job->name = run->name.text;
    }
    remote_choose_job(&run->remote, job->name);
    job->on_hit = ON_HIT_WORDS[run->settings.on_hit];
    return environment_prepare(job, &run->service, err);
}

static int supervise(struct run *run)
{
    struct follower follower = {
        .remote = &run->remote,
        .child = &run->child,
        .report = &run->report,
        .on_hit = (enum on_hit)run->settings.on_hit,
        .opens_prompt = run->settings.on_hit == ON_HIT_PAUSE && is_at_terminal(),
        .server_may_return = !run->service.pid,
    };
    struct error err;
    VECTOR_PUSH(&run->command, NULL);
    if (!child_start(&run->child, (char *const *)run->command.items, follower.opens_prompt, &err)) {
        log_error("%s", err.message);
        return run->child.exit_status;
    }
    follower.predecessor = json_incref(run->remote.session);
    follow(&follower);
    int fatal = run->child.fatal_signal;
    if (fatal && fatal != SIGINT && fatal != SIGPIPE) /* of which a shell is silent too */
        log_warning("the job was ended by signal %d (%s)", fatal, strsignal(fatal));
    if (!follower.attached && !follower.lost_server)
        log_warning("nothing was checked: no PyTorch training step of the job reached the debugger");
    bool found = json_array_size(run->report.findings) && !report_has(&run->report, "exception", NULL);
    return found ? EXIT_FOUND : run->child.exit_status;
}

static int fail(const struct error *err)
{
    log_error("%s", err->message);
    return EXIT_FAILED;
}

int run_command(int argc, char **argv)
{
    struct run run = { .settings.on_hit = ON_HIT_UNSET, .service.api.socket = -1 };
    struct error err;
    options_parse_or_exit(&OPTIONS, argc, argv, &run.settings, &run.command);
    if (!run.command.count)
        return options_usage_error(&OPTIONS,
                                   "name the job's command, as in: stepscope run -- python train.py");
    if (!job_settings_check(&run.settings.job, &err)) {
        VECTOR_FREE(&run.command);
        return options_usage_error(&OPTIONS, "%s", err.message);
    }
    if (run.settings.on_hit == ON_HIT_UNSET)
        run.settings.on_hit = is_at_terminal() ? ON_HIT_PAUSE : ON_HIT_EXIT;

    bool ready = report_open(&run.report, run.settings.report, &err) && prepare(&run, &err);
    int status = ready ? supervise(&run) : fail(&err);
    if (!report_close(&run.report, &err))
        status = fail(&err);
    remote_free(&run.remote);
    service_close(&run.service);
    VECTOR_FREE(&run.command);
    return status;
}
