#include "clients/terminal/debug/prompt.h"

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "clients/terminal/debug/commands.h"
#include "clients/terminal/debug/completion.h"
#include "clients/terminal/debug/editor.h"
#include "clients/terminal/debug/libedit.h"
#include "clients/terminal/debug/status.h"
#include "clients/terminal/debug/why.h"
#include "clients/terminal/signals.h"

#define RETRY_SECONDS 1.0

struct prompt {
    struct console *console;
    struct editor *editor;
    struct api listener; /* carries a long poll while a line is being typed */
    bool is_listening;
    double listen_after;
};

static bool is_over(const struct prompt *prompt)
{
    struct console *console = prompt->console;
    return console_is_leaving(console) ||
           (console->ends_with_job && !remote_is_active(console->remote->session));
}

static void describe_changes(struct console *console, struct buffer *changes)
{
    struct call call = call_begin(console);
    console_adopt_only_job(console);
    if (status_is_due(console))
        status_tell(&call, NULL); /* if the job has moved on already, what there is will do */
    buffer_add(changes, buffer_span(&call.out));
    call_end(&call);
}

/* Takes in the result of a long poll, or of asking a server that was lost. */
static void take_in(struct prompt *prompt, bool has_answered, const struct error *err)
{
    struct told *told = &prompt->console->told;
    struct buffer changes = { 0 };
    prompt->is_listening = false;
    prompt->listen_after = clock_steady() + (has_answered ? REMOTE_PACE_SECONDS : RETRY_SECONDS);
    if (!has_answered && err->kind == &API_INTERRUPTED)
        return;
    if (!has_answered && !told->lost_server)
        text_styled(&changes, STYLE_NOTABLE, "Lost the server, and trying again: %s\n", err->message);
    if (has_answered && told->lost_server)
        text_styled(&changes, STYLE_GOOD, "The server is back.\n");
    told->lost_server = !has_answered;
    if (has_answered)
        describe_changes(prompt->console, &changes);
    if (changes.len)
        editor_interject(prompt->editor, &changes);
    buffer_free(&changes);
}

static void listen_again(struct prompt *prompt)
{
    struct remote *remote = prompt->console->remote;
    struct error err;
    prompt->is_listening =
        prompt->console->told.lost_server
            ? api_begin(&prompt->listener, &err, "/api/v1/sessions") /* its revisions begin anew */
            : remote_begin_wait(remote, &prompt->listener, &err);
    if (!prompt->is_listening)
        take_in(prompt, false, &err);
}

static bool await_key(void *context)
{
    struct prompt *prompt = context;
    for (;;) {
        signals_drain();
        editor_attend(prompt->editor);
        if (signals_pending(SIGINT) || is_over(prompt))
            return false;
        if (!prompt->is_listening && clock_steady() >= prompt->listen_after)
            listen_again(prompt);
        struct pollfd waits[] = { { STDIN_FILENO, POLLIN },
                                  { prompt->is_listening ? prompt->listener.socket : -1, POLLIN },
                                  { signals_descriptor(), POLLIN } };
        double rest = MAX(prompt->listen_after - clock_steady(), 0);
        poll(waits, COUNT_OF(waits), prompt->is_listening ? -1 : (int)(rest * 1000) + 1);
        if (waits[0].revents)
            return true;
        struct error err;
        if (waits[1].revents)
            take_in(prompt, remote_finish_wait(prompt->console->remote, &prompt->listener, &err), &err);
    }
}

static void complete(void *context, struct span line, struct buffer *insertion, struct buffer *choices)
{
    completion_of_line(((struct prompt *)context)->console, line, insertion, choices);
}

static void on_interrupt(struct console *console)
{
    struct error ignored;
    puts("^C");
    if (console->told.lost_server || !remote_refresh(console->remote, &ignored))
        return;
    if (remote_is(console->remote, "running") || remote_is(console->remote, "sending"))
        commands_run_line(console, SPAN("pause"));
}

static void read_and_run(struct prompt *prompt)
{
    struct console *console = prompt->console;
    struct span line;
    enum editor_result result = editor_read(prompt->editor, &line);
    api_disconnect(&prompt->listener); /* its answer would be stale after the command */
    prompt->is_listening = false;
    if (result == EDITOR_LINE)
        commands_run_line(console, line);
    else if (result == EDITOR_GIVEN_UP && signals_take(SIGINT))
        on_interrupt(console);
    else
        putchar('\n');
    console->leaving |= result == EDITOR_END;
    signals_take(SIGINT);
}

static void say_goodbye(const struct console *console)
{
    const struct remote *remote = console->remote;
    const struct endpoint *endpoint = &remote->api->endpoint;
    if (!remote_is(remote, "waiting") || status_is_dump(remote->session) || status_is_due(console))
        return;
    struct buffer out = { 0 };
    text_add(&out, "The job stays paused%s. To come back: stepscope debug 'http://%s%s/#/debug/%s'\n",
             console->ends_with_job ? ", and Ctrl-C ends it" : "", endpoint->authority, endpoint->prefix,
             remote_id(remote));
    text_print(&out, stdout);
}

bool prompt_converse(struct console *console)
{
    struct error err;
    if (!libedit_load(&err)) {
        log_error("%s", err.message);
        return false;
    }
    struct prompt prompt = { console, .listener = api_clone(console->remote->api) };
    prompt.editor = editor_new("(stepscope) ", (struct editor_hooks){ &prompt, await_key, complete });
    while (!console_is_leaving(console)) {
        struct buffer changes = { 0 };
        describe_changes(console, &changes);
        text_print(&changes, stdout);
        if (is_over(&prompt))
            break;
        read_and_run(&prompt);
    }
    editor_free(prompt.editor);
    say_goodbye(console);
    return true;
}

struct told prompt_for_job(struct remote *remote, const json_t *cause, const char *mailbox,
                           const json_t *processes)
{
    struct console console;
    struct buffer hint = { 0 };
    struct error ignored;
    console_init(&console, remote);
    console.interactive = console.ends_with_job = true;
    console.mailbox = mailbox;
    console.processes = processes;
    console_turn_to_rank(&console, member_int(cause, "rank"));
    console.told.findings = remote_findings(remote, &ignored);
    status_settle(&console);
    why_suggest(&hint, cause);
    if (member_is(cause, "level", "error"))
        text_styled(&hint, STYLE_FAINT, "`variables`, `p EXPR` and `pdb` look at Python. %s\n",
                    member_is(cause, "kind", "exception") ? "`save FILE` keeps the weights."
                                                          : "`skip` drops this update and trains on.");
    text_print(&hint, stdout);
    prompt_converse(&console);
    struct told told = console.told;
    json_incref(told.findings);
    console_free(&console);
    return told;
}
