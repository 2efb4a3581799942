#include "clients/terminal/run/follow.h"

#include <poll.h>

#include "base/clock.h"
#include "clients/terminal/debug/prompt.h"
#include "clients/terminal/findings.h"
#include "clients/terminal/signals.h"
#include "clients/terminal/stacks.h"

#define RETRY_SECONDS 1.0
#define LONG_POLL_SECONDS 40.0
#define REPLY_SECONDS 0.4     /* a frozen server holds up the job's signals, and our exit, for this long */
#define RANKS_PER_SECOND 4096 /* each machine of a large job has a follower, so each asks less often */
#define EXIT_GRACE_SECONDS 60.0

/* A finding that came from another rank waits for its origin, which may take longer to explain. */
static bool is_worth_telling(const json_t *findings, const json_t *finding, bool is_all_in)
{
    return !member_is(finding, "level", "note") && !finding_is_echo(findings, finding) &&
           (is_all_in || !member_is_true(finding, "secondhand"));
}

static void tell(struct follower *follower, bool is_all_in)
{
    json_t *findings = follower->report->findings, *untold = findings_without(findings, follower->told);
    json_t *fresh = json_array();
    ITEMS_FOREACH (finding, untold)
        if (is_worth_telling(findings, finding, is_all_in))
            json_array_append(fresh, finding);
    ITEMS_FOREACH (finding, findings)
        if (is_worth_telling(findings, finding, is_all_in))
            notifier_offer(follower->notifier, finding);
    notifier_attend(follower->notifier);
    struct buffer out = { 0 };
    findings_describe_news(&out, fresh, 0, false);
    text_print(&out, stderr);
    json_array_extend(follower->told, fresh);
    json_decref(fresh);
    json_decref(untold);
}

/* The first of the last step that had any, or NULL. */
static const json_t *find_latest_cause(const struct follower *follower)
{
    const json_t *latest = NULL;
    ITEMS_FOREACH (finding, follower->report->findings)
        if (!member_is(finding, "level", "note") && !member_is_true(finding, "secondhand") &&
            (!latest || member_int(finding, "step") > member_int(latest, "step")))
            latest = finding;
    return latest;
}

static void describe_moment(struct buffer *out, const struct follower *follower, const char *verb,
                            long long step)
{
    const json_t *cause = find_latest_cause(follower);
    bool is_before_update = (member_is(cause, "kind", "nan") || member_is(cause, "kind", "inf")) &&
                            member_is(cause, "level", "error") && member_int(cause, "step") == step;
    text_styled(out, STYLE_STRONG, "%s at step %lld%s.\n", verb, step,
                is_before_update ? ", before the weights were updated" : "");
}

static void take_status(void *subject, const char *name, struct span text)
{
    struct follower *follower = subject;
    const json_t *status = report_add_status(follower->report, name, text);
    if (!follower->notifier->command && !follower->is_reproducing && member_exists(status, "notify"))
        follower->notifier->command = xstrdup(member_text(status, "notify")); /* from the settings file */
    if (follower->is_reproducing && member_exists(status, "gap") && !follower->kill_time)
        follower->kill_time = clock_steady();
    if (member_exists(status, "history_trouble"))
        keeper_complain(follower->keeper, member_text(status, "history_trouble"));
    if (member_exists(status, "job") && !member_is(status, "job", follower->keeper->id)) {
        keeper_join(follower->keeper, follower->report, member_text(status, "job"));
        if (follower->keeper->is_guest)
            json_object_set_new(follower->notifier->job, "id", json_string(follower->keeper->id));
    }
    if (!follower->ended_step && member_is(status, "ended_by", "hit"))
        follower->ended_step = MAX(member_int(status, "steps"), 1);
    follower->has_mail = true;
}

/* The server passes it on to the other machines. */
static void post_finding(const struct follower *follower, const json_t *status, json_t *finding)
{
    struct api api = api_clone(follower->remote->api);
    struct error ignored;
    MEMBER_FOREACH (session, follower->remote->sessions, "sessions")
        if (member_is(session, "source", "live") &&
            member_is(session, "name", member_text(status, "session")))
            json_decref(api_post(
                &api,
                json_pack("{sI,sO}", "rank", (json_int_t)member_int(status, "rank"), "finding", finding),
                &ignored, "/api/v1/sessions/%s/findings", member_text(session, "id")));
    api_disconnect(&api);
}

static void take_crashes(struct follower *follower)
{
    const char *stem;
    for (json_t *status;
         (status = crashes_find(&follower->crashes, follower->report, follower->child, &stem));
         json_decref(status)) {
        struct buffer text = { 0 };
        char *name = xformat("%s" JOB_STATUS_SUFFIX, stem);
        json_t *findings = json_incref(json_object_get(status, "findings"));
        json_object_del(status, "findings");
        text_add_json(&text, status, 0);
        ITEMS_FOREACH (finding, findings) {
            text_add_json(&text, finding, 0);
            if (!member_exists(finding, "number") && !follower->has_lost_server)
                post_finding(follower, status, finding);
        }
        keeper_write(follower->keeper, name, buffer_span(&text));
        take_status(follower, name, buffer_span(&text));
        json_decref(findings);
        buffer_free(&text);
        free(name);
    }
}

static void read_mailbox(struct follower *follower)
{
    follower->has_mail = false;
    mailbox_take(follower->mailbox, take_status, follower);
    take_crashes(follower);
    if (follower->has_mail)
        tell(follower, false);
    if (follower->ended_step && !follower->kill_time) {
        struct buffer out = { 0 };
        if (!follower->is_reproducing)
            describe_moment(&out, follower, "Stopped", follower->ended_step);
        text_print(&out, stderr);
        follower->kill_time = clock_steady() + EXIT_GRACE_SECONDS;
    }
}

/* For a job whose processes are all on other machines. Until it has said hello, the session is still that
 * of the last job of the same name. */
static bool has_replaced_predecessor(struct follower *follower)
{
    const json_t *session = follower->remote->session, *old = follower->predecessor;
    if (!session || (old && member_is(session, "id", member_text(old, "id")) &&
                     member_int(session, "graph_revision") == member_int(old, "graph_revision")))
        return false;
    json_decref(follower->predecessor);
    follower->predecessor = NULL;
    return true;
}

static bool has_new_stop(const struct follower *follower)
{
    const json_t *session = follower->remote->session;
    return remote_is(follower->remote, "waiting") &&
           member_int(session, "stops") != member_int(follower->stops, member_text(session, "name"));
}

/* Processes that train side by side have a session each. One that has just stopped comes first. */
static bool choose_session(struct follower *follower)
{
    const char *id, *chosen = NULL;
    json_t *process;
    if (!json_object_size(follower->report->job.statuses))
        return has_replaced_predecessor(follower);
    json_object_foreach (follower->report->job.statuses, id, process) {
        if (!member_exists(process, "session") || (chosen && member_exists(process, "ended")))
            continue;
        remote_choose_job(follower->remote, chosen = member_text(process, "session"));
        if (has_new_stop(follower))
            break;
    }
    return chosen && follower->remote->session;
}

static void announce_pause(const struct follower *follower)
{
    const struct remote *remote = follower->remote;
    const struct endpoint *endpoint = &remote->api->endpoint;
    struct buffer out = { 0 };
    describe_moment(&out, follower, "Paused", member_int(remote->session, "step"));
    text_add(&out, "Inspect it: http://%s%s/#/debug/%s%s%s\n", endpoint->authority, endpoint->prefix,
             remote_id(remote), *follower->keeper->id ? "?id=" : "", follower->keeper->id);
    if (follower->token_file)
        text_add(&out, "Its token is in %s.\n", follower->token_file);
    stacks_describe_awaited(&out, follower->remote);
    if (!follower->opens_prompt)
        text_add(&out, "To go on, press Continue there, or give that address to `stepscope debug`.\n");
    text_print(&out, stderr);
}

/* By rank, the names in the mailbox of the chosen session's processes. */
static json_t *list_processes(const struct follower *follower)
{
    json_t *processes = json_object(), *status;
    const char *stem;
    json_object_foreach (follower->report->job.statuses, stem, status) {
        char rank[24];
        snprintf(rank, sizeof rank, "%lld", member_int(status, "rank"));
        bool is_ours = member_is(status, "session", member_text(follower->remote->session, "name"));
        if (is_ours && !member_exists(status, "ended"))
            json_object_set_new(processes, rank, json_string(stem));
    }
    return processes;
}

/* What the prompt has told is not told again. */
static void open_prompt(struct follower *follower)
{
    struct api *api = follower->remote->api;
    const json_t *cause = find_latest_cause(follower);
    struct error ignored;
    api->patience = LONG_POLL_SECONDS;
    follower->remote->lists_no_ranks = false;
    remote_refresh(follower->remote, &ignored);
    child_take_terminal(follower->child);
    json_t *processes = list_processes(follower);
    struct told told = prompt_for_job(
        follower->remote,
        member_is(cause, "kind", "watchpoint") || member_is(cause, "kind", "hang") ? NULL : cause,
        follower->mailbox->folder, processes);
    json_decref(processes);
    follower->remote->lists_no_ranks = true;
    child_return_terminal(follower->child);
    api->patience = REPLY_SECONDS;
    json_object_set_new(follower->stops, member_text(follower->remote->identity, "name"),
                        json_integer(told.stops));
    json_array_extend(follower->told, told.findings);
    json_decref(told.findings);
}

static bool fetch_findings(struct follower *follower, struct error *err)
{
    const json_t *session = follower->remote->session;
    json_t *listed = remote_all_findings(follower->remote, err);
    if (!listed)
        return false;
    report_add_listed(follower->report, listed);
    json_decref(listed);
    follower->listed_count = member_int(session, "finding_count");
    follower->listed_revision = member_int(session, "graph_revision");
    return true;
}

/* A job that is stuck cannot pause, but whoever is at the terminal gets the prompt all the same. */
static bool is_newly_deadlocked(struct follower *follower)
{
    const json_t *cause = find_latest_cause(follower);
    bool was = follower->has_met_deadlock;
    follower->has_met_deadlock = member_is(follower->remote->session, "hang", "deadlock") &&
                                 member_is(cause, "kind", "hang") && member_is(cause, "level", "error");
    return follower->opens_prompt && follower->has_met_deadlock && !was && !follower->child->ended;
}

static bool react(struct follower *follower, struct error *err)
{
    read_mailbox(follower); /* a process writes there before it tells the server */
    if (!choose_session(follower))
        return true;
    const json_t *session = follower->remote->session;
    bool is_paused = !follower->child->ended && has_new_stop(follower);
    bool has_news = member_int(session, "finding_count") != follower->listed_count ||
                    member_int(session, "graph_revision") != follower->listed_revision;
    json_object_set(follower->report->heading, "steps", json_object_get(session, "step"));
    if (is_newly_deadlocked(follower)) {
        fputs("`stacks` shows where each rank is, and `kill` ends the job.\n", stderr);
        open_prompt(follower);
        return true;
    }
    if (!has_news && !is_paused && !follower->child->ended)
        return true;
    if (!fetch_findings(follower, err))
        return false;
    tell(follower, is_paused);
    if (!is_paused)
        return true;
    json_object_set(follower->stops, member_text(session, "name"), json_object_get(session, "stops"));
    announce_pause(follower);
    if (follower->opens_prompt)
        open_prompt(follower);
    return true;
}

/* True once `socket` is readable; false after `seconds`, or when the job's process has ended. */
static bool attend_for(struct follower *follower, double seconds, int socket)
{
    for (double end = clock_steady() + seconds;;) {
        signals_drain();
        child_attend(follower->child);
        read_mailbox(follower);
        notifier_attend(follower->notifier);
        keeper_attend(follower->keeper, follower->report);
        double now = clock_steady();
        if (follower->kill_time && now >= follower->kill_time && !follower->has_killed) {
            child_signal(follower->child, SIGTERM);
            follower->has_killed = follower->child->was_told_to_end = true;
        }
        if (follower->child->ended || now >= end)
            return false;
        struct pollfd waits[] = { { socket, POLLIN }, { signals_descriptor(), POLLIN } };
        double longest = MIN(end - now, REMOTE_PACE_SECONDS);
        if (poll(waits, COUNT_OF(waits), (int)(longest * 1000) + 1) > 0 && waits[0].revents)
            return true;
    }
}

static bool await_change(struct follower *follower, struct error *err)
{
    struct remote *remote = follower->remote;
    if (!follower->has_lost_server && !follower->child->ended) {
        if (!remote_begin_wait(remote, remote->api, err))
            return false;
        if (attend_for(follower, LONG_POLL_SECONDS, remote->api->socket))
            return remote_finish_wait(remote, remote->api, err);
        api_disconnect(remote->api);
    }
    return remote_refresh(remote, err);
}

void follow(struct follower *follower)
{
    struct error err;
    remote_choose_job(follower->remote, follower->name);
    follower->predecessor = json_incref(follower->remote->session);
    follower->remote->lists_no_ranks = true;
    follower->told = json_array();
    follower->stops = json_object();
    follower->remote->api->patience = REPLY_SECONDS;
    for (bool is_last = false; !is_last;) {
        double pace =
            MAX(REMOTE_PACE_SECONDS, (double)remote_rank_count(follower->remote) / RANKS_PER_SECOND);
        attend_for(follower, follower->has_lost_server ? RETRY_SECONDS : pace, -1);
        is_last = follower->child->ended;
        /* It is the job that tells of a lost server, and only once. */
        follower->has_lost_server = !(await_change(follower, &err) && react(follower, &err));
        if (follower->has_lost_server)
            json_object_clear(follower->stops); /* one that is restarted counts them afresh */
        is_last |= follower->has_lost_server && follower->child->ended;
    }
    read_mailbox(follower);
    tell(follower, true);
    json_decref(follower->predecessor);
    json_decref(follower->told);
    json_decref(follower->stops);
}
