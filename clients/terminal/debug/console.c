#include "clients/terminal/debug/console.h"

#include <poll.h>

#include "base/clock.h"
#include "clients/terminal/debug/commands.h"
#include "clients/terminal/signals.h"

#define REFRESH_PATIENCE_SECONDS 10.0

enum { RETRY_MILLISECONDS = 250 };

void console_init(struct console *console, struct remote *remote)
{
    *console = (struct console){ .remote = remote, .told = { .stops = -1, .hits_at_stop = -1 } };
    help_reset_config(&console->config);
}

void console_free(struct console *console)
{
    free(console->graph);
    json_decref(console->told.findings);
    buffer_free(&console->last_output);
    free(console->last_pattern);
    free(console->last_printed);
}

static bool refresh_briskly(struct remote *remote, struct error *err)
{
    double patience = remote->api->patience;
    remote->api->patience = REFRESH_PATIENCE_SECONDS;
    bool refreshed = remote_refresh(remote, err);
    remote->api->patience = patience;
    return refreshed;
}

bool console_refresh(struct console *console, struct error *err)
{
    double deadline = clock_steady() + (double)console->config.retry_seconds;
    for (bool is_first = true; !refresh_briskly(console->remote, err); is_first = false) {
        if (err->kind != &API_UNREACHABLE || clock_steady() >= deadline)
            return false;
        if (is_first) {
            struct buffer out = { 0 };
            text_styled(&out, STYLE_NOTABLE, "Lost the server; trying again for %lld s.\n",
                        (long long)console->config.retry_seconds);
            text_print(&out, stderr);
        }
        signals_drain();
        poll(&(struct pollfd){ signals_descriptor(), POLLIN }, 1, RETRY_MILLISECONDS);
    }
    console_adopt_only_job(console);
    return true;
}

void console_choose(struct console *console, const json_t *session)
{
    remote_choose(console->remote, session);
    console->rank = member_int(json_array_get(json_object_get(session, "ranks"), 0), "rank");
    free(console->graph);
    console->graph = NULL;
    json_decref(console->told.findings);
    console->told =
        (struct told){ .stops = -1, .hits_at_stop = -1, .lost_server = console->told.lost_server };
}

void console_adopt_only_job(struct console *console)
{
    if (console->remote->identity)
        return;
    const json_t *active = NULL;
    size_t count = 0;
    MEMBER_FOREACH (session, console->remote->sessions, "sessions")
        if (remote_is_active(session)) {
            active = session;
            count++;
        }
    if (count == 1)
        console_choose(console, active);
}

bool console_choose_named(struct console *console, const char *name, struct error *err)
{
    struct nearest nearest = { span_of(name) };
    MEMBER_FOREACH (session, console->remote->sessions, "sessions") {
        if (member_is(session, "id", name) || (*name && member_is(session, "name", name))) {
            console_choose(console, session);
            return true;
        }
        nearest_offer(&nearest, span_of(member_text(session, "name")));
    }
    return nearest_error(&nearest, "session", &NO_SUCH_PATH, err);
}

json_t *console_rank(const struct console *console)
{
    MEMBER_FOREACH (rank, console->remote->session, "ranks")
        if (member_int(rank, "rank") == console->rank)
            return rank;
    return NULL;
}

bool console_turn_to_rank(struct console *console, long long rank)
{
    struct error ignored;
    console->rank = console->remote->rank = rank;
    return console_rank(console) || (remote_refresh(console->remote, &ignored) && console_rank(console));
}

bool console_is_leaving(struct console *console)
{
    return console->leaving || signals_pending(SIGTERM) || signals_pending(SIGHUP);
}

void console_note_status(struct console *console, int status)
{
    if (console->exit_status == EXIT_FINE || console->exit_status == EXIT_FOUND)
        console->exit_status = status;
}
