#include "clients/terminal/run/follow.h"

#include <poll.h>

#include "base/clock.h"
#include "base/log.h"
#include "clients/terminal/debug/prompt.h"
#include "clients/terminal/findings.h"
#include "clients/terminal/signals.h"

#define RETRY_SECONDS 1.0
#define EXIT_GRACE_SECONDS 60.0

/* Until our job has said hello, its session is still that of the last job of the same name. */
static bool session_is_ours(struct follower *follower)
{
    const json_t *session = follower->remote->session, *old = follower->predecessor;
    if (!session || (old && member_is(session, "id", member_text(old, "id")) &&
                     member_int(session, "graph_revision") == member_int(old, "graph_revision")))
        return false;
    json_decref(follower->predecessor);
    follower->predecessor = NULL;
    follower->attached = true;
    return true;
}

/* A watchpoint that is hit at every step is one finding. */
static json_t *collect_hit(struct follower *follower, struct error *err)
{
    json_t *hit = remote_first_hit(follower->remote, err), *listed = json_array();
    if (hit && !report_has(follower->report, "watchpoint", member_text(hit, "full_name")))
        json_array_append_new(listed, finding_of_hit(hit, member_int(follower->remote->session, "step")));
    json_t *fresh = report_merge(follower->report, listed);
    json_decref(listed);
    json_decref(hit);
    return fresh;
}

/* The findings that are new. The caller owns them. */
static json_t *collect(struct follower *follower, struct error *err)
{
    json_t *listed = remote_findings(follower->remote, err);
    if (!listed)
        return NULL;
    json_t *fresh = report_merge(follower->report, listed);
    json_decref(listed);
    follower->finding_count = member_int(follower->remote->session, "finding_count");
    follower->untold_at_step = 0;
    return fresh;
}

static void announce_stop(const struct follower *follower, const json_t *fresh, bool pauses)
{
    const struct remote *remote = follower->remote;
    const json_t *first = json_array_get(fresh, 0);
    long long step = member_int(remote->session, "step");
    bool is_before_update = (member_is(first, "kind", "nan") || member_is(first, "kind", "inf")) &&
                            member_int(first, "step") == step;
    struct buffer out = { 0 };
    text_styled(&out, STYLE_STRONG, "%s at step %lld%s.\n", pauses ? "Paused" : "Stopped", step,
                is_before_update ? ", before the weights were updated" : "");
    findings_describe_news(&out, fresh, step, remote_rank_count(remote) > 1);
    const struct endpoint *endpoint = &remote->api->endpoint;
    if (pauses)
        text_add(&out, "Inspect it: http://%s%s/#/debug/%s\n", endpoint->authority, endpoint->prefix,
                 remote_id(remote));
    if (pauses && !follower->opens_prompt)
        text_add(&out, "Or give that address to `stepscope debug`.\n");
    text_print(&out, stderr);
}

static void tell(const struct follower *follower, const json_t *fresh)
{
    struct buffer out = { 0 };
    findings_describe_news(&out, fresh, 0, remote_rank_count(follower->remote) > 1);
    text_print(&out, stderr);
}

static bool act(struct follower *follower, const json_t *fresh, struct error *err)
{
    struct remote *remote = follower->remote;
    bool by_fault = json_array_size(fresh) || member_int(remote->session, "hit_count");
    if (!by_fault || follower->on_hit == ON_HIT_PAUSE) {
        announce_stop(follower, fresh, true);
        return true;
    }
    /* A job that raised ends by itself, with its own traceback and status. */
    if (follower->on_hit == ON_HIT_CONTINUE || report_has(follower->report, "exception", NULL)) {
        tell(follower, fresh);
        return remote_continue(remote, -1, err);
    }
    announce_stop(follower, fresh, false);
    follower->kill_time = clock_steady() + EXIT_GRACE_SECONDS;
    return remote_control(remote, "terminate", err);
}

/* What the prompt has told is not told again. */
static void open_prompt(struct follower *follower, const json_t *cause)
{
    child_take_terminal(follower->child);
    struct told told = prompt_for_job(follower->remote, cause);
    child_return_terminal(follower->child);
    follower->stops = told.stops;
    json_decref(report_merge(follower->report, told.findings));
    json_decref(told.findings);
}

static bool on_stop(struct follower *follower, struct error *err)
{
    json_t *fresh = collect(follower, err);
    if (!fresh)
        return false;
    if (!json_array_size(fresh) && member_int(follower->remote->session, "hit_count")) {
        json_decref(fresh);
        fresh = collect_hit(follower, err);
    }
    follower->stops = member_int(follower->remote->session, "stops");
    bool acted = act(follower, fresh, err);
    if (acted && follower->opens_prompt)
        open_prompt(follower, json_array_get(fresh, 0));
    json_decref(fresh);
    return acted;
}

/* A finding comes just before its stop, and is told with it unless the job turns out to go on. */
static bool stop_may_follow(struct follower *follower)
{
    const json_t *session = follower->remote->session;
    if (follower->on_hit == ON_HIT_CONTINUE || follower->child->ended || member_exists(session, "ended"))
        return false;
    if (!follower->untold_at_step)
        follower->untold_at_step = member_int(session, "step") + 1;
    return member_int(session, "step") <= follower->untold_at_step;
}

static bool react(struct follower *follower, struct error *err)
{
    const json_t *session = follower->remote->session;
    if (!session_is_ours(follower))
        return true;
    if (member_int(session, "graph_revision") != follower->graph_revision) { /* perhaps another process */
        follower->graph_revision = member_int(session, "graph_revision");
        follower->finding_count = 0;
    }
    if (!follower->child->ended && remote_is(follower->remote, "waiting") &&
        member_int(session, "stops") != follower->stops)
        return on_stop(follower, err);
    if (member_int(session, "finding_count") == follower->finding_count || stop_may_follow(follower))
        return true;
    json_t *fresh = collect(follower, err);
    tell(follower, fresh);
    json_decref(fresh);
    return fresh != NULL;
}

static void note_failure(struct follower *follower, const struct error *err)
{
    if (err->kind != &API_UNREACHABLE || follower->lost_server)
        return; /* a refusal means that another client has moved the job on */
    log_warning("%s%s", err->message, follower->child->ended ? "" : "; the job trains on");
    follower->lost_server = true;
    follower->stops = follower->finding_count = 0;
}

/* True once `socket` is readable; false after `seconds`, or when the job's process has ended. */
static bool attend_for(struct follower *follower, double seconds, int socket)
{
    for (double end = clock_steady() + seconds;;) {
        signals_drain();
        child_attend(follower->child);
        double now = clock_steady();
        if (follower->kill_time && now >= follower->kill_time) {
            child_signal(follower->child, SIGTERM);
            follower->kill_time = 0;
        }
        if (follower->child->ended || now >= end)
            return false;
        double until = follower->kill_time ? MIN(end, follower->kill_time) : end;
        struct pollfd waits[] = { { socket, POLLIN }, { signals_descriptor(), POLLIN } };
        if (poll(waits, COUNT_OF(waits), (int)MIN((until - now) * 1000 + 1, 1e9)) > 0 && waits[0].revents)
            return true;
    }
}

static bool await_change(struct follower *follower, struct error *err)
{
    struct remote *remote = follower->remote;
    if (!follower->lost_server) {
        if (!remote_begin_wait(remote, remote->api, err))
            return false;
        if (attend_for(follower, remote->api->patience, remote->api->socket))
            return remote_finish_wait(remote, remote->api, err);
        api_disconnect(remote->api);
    }
    if (!remote_refresh(remote, err))
        return false;
    follower->lost_server = false;
    return true;
}

void follow(struct follower *follower)
{
    struct error err;
    for (bool is_last = false; !is_last;) {
        double pause = follower->lost_server ? RETRY_SECONDS : REMOTE_PACE_SECONDS;
        bool is_hopeless = follower->lost_server && !follower->server_may_return;
        attend_for(follower, is_hopeless ? INFINITY : pause, -1);
        is_last = follower->child->ended;
        if (!is_hopeless && !(await_change(follower, &err) && react(follower, &err)))
            note_failure(follower, &err);
    }
    json_decref(follower->predecessor);
}
