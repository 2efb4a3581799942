#include "clients/terminal/debug/status.h"

#include <poll.h>

#include "base/clock.h"
#include "clients/terminal/debug/describe.h"
#include "clients/terminal/debug/why.h"
#include "clients/terminal/findings.h"
#include "clients/terminal/signals.h"
#include "clients/terminal/stacks.h"

#define PROGRESS_AFTER_SECONDS 1.0
#define OVERDUE_SECONDS 5.0 /* after which a pause says whom it waits for */

enum { HITS_TOLD = 8 };

struct wait {
    struct call *call;
    double began;
    double pause_sent_at;
    bool pause_wanted, pause_sent, shows_progress, is_overdue;
};

static void show_progress(struct wait *wait)
{
    const struct console *console = wait->call->console;
    if (!console->interactive || console->ends_with_job || !text_wants_colour(stderr) ||
        clock_steady() < wait->began + PROGRESS_AFTER_SECONDS)
        return;
    fprintf(stderr, "\r\033[KStep %lld; %s", member_int(wait->call->remote->session, "step"),
            wait->pause_wanted ? "pausing after it. Ctrl-C again stops waiting. " : "Ctrl-C pauses. ");
    wait->shows_progress = true;
}

static bool await_change(struct wait *wait)
{
    struct call *call = wait->call;
    struct remote *remote = call->remote;
    /* A short run is answered at once, and a long one is looked at less and less often. */
    double pace = MIN((clock_steady() - wait->began) / 10, REMOTE_PACE_SECONDS);
    poll(&(struct pollfd){ signals_descriptor(), POLLIN }, 1, (int)(pace * 1000));
    signals_drain();
    if (wait->pause_wanted && !wait->is_overdue) /* a long poll would not end in time to say so */
        return console_refresh(call->console, &call->err);
    if (remote_begin_wait(remote, remote->api, &call->err) &&
        remote_finish_wait(remote, remote->api, &call->err))
        return true;
    return call->err.kind == &API_UNREACHABLE && console_refresh(call->console, &call->err);
}

/* False if the job is stuck, and so will never pause. */
static bool explain_delay(struct wait *wait)
{
    struct call *call = wait->call;
    bool is_stuck = member_exists(call->remote->session, "hang");
    if (!(wait->pause_sent_at > 0))
        wait->pause_sent_at = clock_steady();
    if (!is_stuck && (wait->is_overdue || clock_steady() < wait->pause_sent_at + OVERDUE_SECONDS))
        return true;
    struct buffer out = { 0 };
    wait->is_overdue = true;
    stacks_describe_awaited(&out, call->remote);
    if (wait->shows_progress)
        fputs("\r\033[K", stderr);
    text_print(&out, stderr);
    return !is_stuck ||
           error_set(&call->err, &BAD_VALUE, "the job is stuck, so it cannot pause; `kill` ends it");
}

static bool wait_until_stopped(struct wait *wait, long long stops)
{
    struct call *call = wait->call;
    struct remote *remote = call->remote;
    while (remote_is_active(remote->session) &&
           !(remote_is(remote, "waiting") && member_int(remote->session, "stops") != stops)) {
        if (wait->pause_wanted && !wait->pause_sent && remote_is(remote, "running"))
            wait->pause_sent =
                remote_control(remote, "pause", &call->err); /* refused if it has just stopped */
        if (wait->pause_wanted && !explain_delay(wait))
            return false;
        show_progress(wait);
        if (await_change(wait))
            continue;
        if (wait->pause_wanted || !signals_take(SIGINT))
            return false;
        wait->pause_wanted = true;
    }
    return true;
}

bool status_await_stop(struct call *call, long long stops, bool *paused)
{
    struct wait wait = { call, clock_steady(), .pause_wanted = *paused };
    bool stopped = wait_until_stopped(&wait, stops);
    if (wait.shows_progress)
        fputs("\r\033[K", stderr);
    *paused = wait.pause_wanted;
    return stopped;
}

bool status_recheck(struct call *call)
{
    bool paused = false;
    if (!remote_control(call->remote, "recheck", &call->err) ||
        !status_await_stop(call, member_int(call->remote->session, "stops"), &paused))
        return false;
    status_settle(call->console);
    return remote_is(call->remote, "waiting") || error_set(&call->err, &BAD_VALUE, "the job has ended");
}

bool status_is_due(const struct console *console)
{
    const json_t *session = console->remote->session;
    if (remote_is_active(session) != console->told.was_active)
        return true;
    return remote_is(console->remote, "waiting") && member_int(session, "stops") != console->told.stops;
}

void status_settle(struct console *console)
{
    const json_t *session = console->remote->session;
    console->told.was_active = remote_is_active(session);
    if (remote_is(console->remote, "waiting"))
        console->told.stops = member_int(session, "stops");
}

void status_describe_state(struct buffer *out, const json_t *session)
{
    static const char *const phrases[][2] = {
        { "done", "ended" },
        { "terminated", "was terminated" },
        { "lost", "lost contact with the server" },
        { "replaced", "was replaced by another" },
        { "waiting", "is paused" },
        { "running", "is running" },
        { "sending", "is running" },
        { "pending", "is starting" },
        { "mismatch", "speaks another version of the protocol" },
        { "node_too_large", "has more nodes than --max-graph-node-size" },
    };
    const char *state = member_exists(session, "ended")
                            ? member_text(json_object_get(session, "ended"), "reason")
                            : member_text(session, "state");
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (strcmp(state, phrases[i][0]) == 0)
            state = phrases[i][1];
    bool is_idle_dump = status_is_dump(session) && member_is(session, "state", "waiting");
    text_add(out, "%s", is_idle_dump ? "is" : state);
    if (!member_is(session, "state", "pending") || member_int(session, "step"))
        text_add(out, " at step %lld", member_int(session, "step"));
    if (member_exists(session, "total_steps"))
        text_add(out, " of %lld", member_int(session, "total_steps"));
}

void status_turn_to_rank(struct call *call, long long rank)
{
    if (rank != call->console->rank)
        text_styled(&call->out, STYLE_FAINT, "[Now on rank %lld.]\n", rank);
    call->console->rank = call->remote->rank = rank;
}

static void tell_place(struct call *call)
{
    const json_t *session = call->remote->session;
    long long step = member_int(session, "step");
    if (!session || (!remote_is_active(session) && !member_exists(session, "ended"))) {
        text_styled(&call->out, STYLE_STRONG, "The job has gone.\n");
    } else if (!remote_is(call->remote, "waiting")) {
        text_add(&call->out, "The %s ", status_is_dump(session) ? "dump" : "job");
        status_describe_state(&call->out, session);
        text_add(&call->out, ".\n");
    } else if (status_is_dump(session)) {
        text_styled(&call->out, STYLE_STRONG, "At step %lld of %lld%s.\n", step,
                    member_int(session, "total_steps"), status_is_at_last_step(session) ? ", the last" : "");
    } else {
        const char *node = member_text(session, "node_name");
        text_styled(&call->out, STYLE_STRONG, "Paused at step %lld%s%s.\n", step, *node ? ", after " : "",
                    node);
        stacks_describe_awaited(&call->out, call->remote);
    }
}

/* Those that have not been told. They last as long as the call. */
static json_t *take_fresh_findings(struct call *call)
{
    struct told *told = &call->console->told;
    bool any = member_int(call->remote->session, "finding_count") && !status_is_dump(call->remote->session);
    json_t *findings = any ? remote_findings(call->remote, &call->err) : json_array();
    if (!findings)
        return NULL;
    json_t *fresh = call_keep(call, findings_without(findings, told->findings));
    json_decref(told->findings);
    told->findings = findings;
    return fresh;
}

static void tell_findings(struct call *call, const json_t *fresh)
{
    const json_t *first = json_array_get(fresh, 0);
    findings_describe_news(&call->out, fresh, member_int(call->remote->session, "step"),
                           remote_rank_count(call->remote) > 1);
    status_turn_to_rank(call, member_int(first, "rank"));
    if (call->console->interactive)
        why_suggest(&call->out, first);
}

static bool tell_hits(struct call *call, const char *filter)
{
    json_t *first = call_keep(call, remote_first_hit(call->remote, &call->err));
    if (!first)
        return false;
    status_turn_to_rank(call, member_int(first, "rank"));
    json_t *hits = call_get(call, "hits", "&limit=%d", HITS_TOLD);
    if (!hits)
        return false;
    json_object_set(call->result, "hits", json_object_get(hits, "hits"));
    long long total = member_int(hits, "total"),
              elsewhere = member_int(call->remote->session, "hit_count") - total;
    bool has_unchecked = false;
    MEMBER_FOREACH (hit, hits, "hits")
        has_unchecked |= member_int(json_object_get(hit, "watchpoint"), "error_code") != 0;
    if (filter)
        text_styled(&call->out, STYLE_BAD, "%lld tensor%s passed %s%s", total, text_plural(total), filter,
                    has_unchecked ? " or could not be checked" : "");
    else
        text_styled(&call->out, STYLE_BAD, "%lld watchpoint hit%s", total, text_plural(total));
    if (remote_rank_count(call->remote) > 1)
        text_add(&call->out, " on rank %lld", call->console->rank);
    if (elsewhere > 0)
        text_add(&call->out, ", and %lld on other ranks", elsewhere);
    text_add(&call->out, ":\n");
    MEMBER_FOREACH (hit, hits, "hits")
        describe_hit(&call->out, hit, !filter);
    if (total > HITS_TOLD)
        text_styled(&call->out, STYLE_FAINT, "  ... and %lld more; `hits` lists them\n", total - HITS_TOLD);
    return true;
}

/* Deleting a watchpoint outdates its hits, and so does a dump's jump to another step. */
bool status_has_current_hits(struct call *call)
{
    const json_t *session = call->remote->session;
    struct told *told = &call->console->told;
    if (!member_int(session, "hit_count") || !remote_is(call->remote, "waiting"))
        return false;
    if (!member_is_true(call_get(call, "hits", "&limit=%d", 1), "outdated"))
        told->hits_at_stop = member_int(session, "stops");
    return told->hits_at_stop == member_int(session, "stops");
}

bool status_tell(struct call *call, const char *filter)
{
    const json_t *session = call->remote->session;
    status_settle(call->console);
    tell_place(call);
    json_t *fresh = take_fresh_findings(call);
    if (!fresh)
        return false;
    bool has_hits = status_has_current_hits(call);
    call_answer(call, call_keep(call, json_pack("{sO?,sO?,sO?,sO?,sI,s[],sO}", "state",
                                                json_object_get(session, "state"), "step",
                                                json_object_get(session, "step"), "node_name",
                                                json_object_get(session, "node_name"), "ended",
                                                json_object_get(session, "ended"), "hit_count",
                                                (json_int_t)(has_hits ? member_int(session, "hit_count") : 0),
                                                "hits", "findings", fresh)));
    if (has_hits || json_array_size(fresh))
        console_note_status(call->console, EXIT_FOUND);
    if (has_hits && !tell_hits(call, filter))
        return false;
    if (json_array_size(fresh) && remote_is(call->remote, "waiting"))
        tell_findings(call, fresh);
    else if (json_array_size(fresh))
        findings_describe_news(&call->out, fresh, 0, remote_rank_count(call->remote) > 1);
    else if (has_hits && !why_summarise_hits(call))
        return false;
    return json_object_set_new(call->result, "rank", json_integer(call->console->rank)) == 0;
}
