/* stepscope debug: finds the job or opens the dump, then takes commands from a terminal, -c or a pipe. */
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "clients/terminal/debug/commands.h"
#include "clients/terminal/debug/opening.h"
#include "clients/terminal/debug/prompt.h"
#include "clients/terminal/debug/status.h"
#include "clients/terminal/jobs/choice.h"
#include "clients/terminal/signals.h"
#include "clients/terminal/tools.h"

#define LONGEST_LINE MIB

struct debug_settings {
    struct choice choice;
    word_list scripts;
    bool json;
    const char *job;
};

#define FIELD(name) offsetof(struct debug_settings, name)

/* clang-format off */
static const struct option_row rows[] = {
    { "--command", "-c", OPTION_LIST, FIELD(scripts), "'COMMAND; ...'", NULL,
      "run these commands and leave; may be repeated" },
    { "--json", NULL, OPTION_FLAG, FIELD(json), NULL, NULL,
      "print a line of JSON for each command" },
    { "--job", NULL, OPTION_TEXT, FIELD(job), "NAME", NULL,
      "the session's name or id (default: the address's, or the only one)" },
    CHOICE_ROWS,
};
/* clang-format on */

static const struct option_table OPTIONS = {
    .usage = "debug [URL | DUMP | JOB] [OPTION...]",
    .about = "The terminal debugger, for a live job, a dump folder, or the saved step of a job that "
             "`stepscope jobs`\n"
             "lists. URL is a server's address or a page's\n"
             "(default: STEPSCOPE_SERVER, or this machine at port 8080). `help` at the prompt lists its "
             "commands.\n"
             "With -c or a pipe it exits with 3 if something was found, and with 1 or 2 after an error.",
    .rows = rows,
    .count = COUNT_OF(rows),
};

static bool adopt_session(struct console *console)
{
    console_choose(console, console->remote->session);
    return true;
}

static bool open_dump(struct service *service, struct console *console, const char *folder, struct error *err)
{
    char ids[1][SESSION_ID_SIZE];
    console->dump_folder = folder;
    return service_start_with_dumps(service, &folder, 1, ids, err) &&
           opening_await_dump(console->remote, ids[0], err) && adopt_session(console);
}

/* Its live session, if the server has that, and else its saved step. */
static bool open_job(struct console *console, const char *id_or_name, struct error *err)
{
    struct remote *remote = console->remote;
    json_t *job = choice_fetch_job(remote->api, id_or_name, err);
    bool ok = job && opening_find_live(remote, job, err) &&
              (remote->session || opening_of_saved_step(remote, job, err));
    json_decref(job);
    return ok && adopt_session(console);
}

static bool reach_job(struct service *service, struct console *console, const char *url,
                      const struct debug_settings *settings, struct error *err)
{
    if (!service_connect(service, url, settings->choice.token_file, err) ||
        !remote_refresh(console->remote, err))
        return false;
    if (!settings->job && *service->api.endpoint.job)
        return open_job(console, service->api.endpoint.job, err);
    const char *name = settings->job ? settings->job : service->api.endpoint.session;
    if (*name)
        return console_choose_named(console, name, err);
    console_adopt_only_job(console);
    return true;
}

static bool open_place(struct service *service, struct console *console, const char *place,
                       const struct debug_settings *settings, struct error *err)
{
    struct stat status;
    bool is_there = place && stat(place, &status) == 0;
    if (!place || (!is_there && (strchr(place, ':') || strcmp(place, "localhost") == 0)))
        return reach_job(service, console, place ? place : settings->choice.server, settings, err);
    /* A job is named after its script, which is often right here. */
    if (is_there ? S_ISDIR(status.st_mode) : strchr(place, '/') != NULL)
        return open_dump(service, console, place, err);
    return choice_open(service, &settings->choice, err) && open_job(console, place, err);
}

static bool is_stopped_by_signal(struct console *console)
{
    return signals_pending(SIGINT) || console_is_leaving(console);
}

/* False at the end of the input. */
static bool read_more(struct console *console, struct buffer *input)
{
    struct pollfd waits[] = { { STDIN_FILENO, POLLIN }, { signals_descriptor(), POLLIN } };
    while (!is_stopped_by_signal(console) && (poll(waits, COUNT_OF(waits), -1) <= 0 || !waits[0].revents))
        signals_drain();
    ssize_t count =
        is_stopped_by_signal(console) ? 0 : read(STDIN_FILENO, buffer_reserve(input, 4 * KIB), 4 * KIB);
    input->len += (size_t)MAX(count, 0);
    return count > 0;
}

/* Runs each line that has ended, or with `is_all` every one, and gives what is left. */
static struct span run_lines(struct console *console, struct span text, bool is_all)
{
    while (text.len) {
        size_t length = 0;
        while (length < text.len && text.ptr[length] != '\n' && text.ptr[length] != '\r')
            length++;
        if (length == text.len && !is_all)
            break;
        struct span line = span_take(&text, length + 1);
        line = span_without_mark(line);
        commands_run_line(console, line);
    }
    return text;
}

/* A line runs as soon as it has come, so that a program can hold a conversation. */
static void run_input(struct console *console)
{
    struct buffer input = { 0 };
    for (bool has_more = true; has_more;) {
        has_more = read_more(console, &input);
        if (input.len > LONGEST_LINE || span_find(buffer_span(&input), (struct span){ "", 1 })) {
            log_error("the commands must be UTF-8 text, in lines of at most 1 MiB");
            console_note_status(console, EXIT_USAGE);
            break;
        }
        size_t left = run_lines(console, buffer_span(&input), !has_more).len;
        if (input.len > left)
            buffer_drop_front(&input, input.len - left);
    }
    buffer_free(&input);
}

static const char *first_thing_to_try(const struct remote *remote)
{
    if (!remote->session)
        return "`session NAME`";
    if (status_is_dump(remote->session))
        return "`findings`, `run -f has_inf_or_nan`";
    if (!remote_is_active(remote->session))
        return "`lt`";
    return remote_is(remote, "waiting") ? "`run -f has_inf_or_nan`" : "`pause`";
}

static int converse(struct console *console)
{
    const struct remote *remote = console->remote;
    struct buffer hint = { 0 };
    commands_run_line(console, remote->session ? SPAN("run_info") : SPAN("session"));
    bool has_news = (member_int(remote->session, "finding_count") && !status_is_dump(remote->session)) ||
                    member_int(remote->session, "hit_count");
    if (!has_news || !remote_is(remote, "waiting")) {
        status_settle(console);
        text_styled(&hint, STYLE_FAINT, "Try %s, or `help`.\n",
                    has_news ? "`why`, `findings`" : first_thing_to_try(remote));
    }
    text_print(&hint, stdout);
    return prompt_converse(console) ? EXIT_FINE : EXIT_FAILED;
}

static int take_commands(struct console *console, const word_list *scripts)
{
    if (console->interactive)
        return converse(console);
    VECTOR_FOREACH (script, scripts)
        run_lines(console, span_of(*script), true);
    if (!scripts->count)
        run_input(console);
    if (signals_pending(SIGINT) || signals_pending(SIGTERM))
        console_note_status(console, EXIT_FAILED);
    return console->exit_status;
}

int debug_command(int argc, char **argv)
{
    struct debug_settings settings = { 0 };
    word_list operands = { 0 };
    options_parse_or_exit(&OPTIONS, argc, argv, &settings, &operands);
    const char *place = operands.count ? operands.items[0] : NULL;
    int status =
        operands.count > 1 ? options_usage_error(&OPTIONS, "give one address, dump or job") : EXIT_FINE;

    struct service service = { .api.socket = -1 };
    struct remote remote = { &service.api };
    struct console console;
    struct error err = { 0 };
    console_init(&console, &remote);
    console.json = settings.json;
    console.interactive =
        !settings.scripts.count && !settings.json && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    signals_catch_unless_ignored(SIGINT);
    signals_catch_unless_ignored(SIGTERM);
    signals_catch_unless_ignored(SIGHUP);
    signal(SIGPIPE, SIG_IGN);
    if (!status && open_place(&service, &console, place, &settings, &err)) {
        status = take_commands(&console, &settings.scripts);
    } else if (!status) {
        log_error("%s", err.message);
        status = EXIT_FAILED;
    }
    console_free(&console);
    remote_free(&remote);
    service_close(&service);
    VECTOR_FREE(&settings.scripts);
    VECTOR_FREE(&operands);
    return status;
}
