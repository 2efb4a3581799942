#include "clients/terminal/remote.h"

#include <limits.h>

#include "base/clock.h"

/* Ctrl-C waits this long for the answer to a change, or we could not tell whether it was made. */
#define POST_GRACE_SECONDS 10.0

enum { HITS_SEARCHED = 50, RANKS_LISTED = 64 };

static void find_session(struct remote *remote)
{
    remote->session = NULL;
    MEMBER_FOREACH (session, remote->sessions, "sessions")
        if (json_equal(json_object_get(session, "source"), json_object_get(remote->identity, "source")) &&
            json_equal(json_object_get(session, "name"), json_object_get(remote->identity, "name")))
            remote->session = session;
}

static void set_identity(struct remote *remote, json_t *identity)
{
    json_decref(remote->identity);
    remote->identity = identity;
    find_session(remote);
}

void remote_choose(struct remote *remote, const json_t *session)
{
    set_identity(remote, json_pack("{sO,sO}", "source", json_object_get(session, "source"), "name",
                                   json_object_get(session, "name")));
}

void remote_choose_job(struct remote *remote, const char *name)
{
    set_identity(remote, json_pack("{ss,ss}", "source", "live", "name", name));
}

void remote_free(struct remote *remote)
{
    json_decref(remote->identity);
    json_decref(remote->sessions);
    *remote = (struct remote){ 0 };
}

static bool adopt(struct remote *remote, json_t *sessions)
{
    if (!sessions)
        return false;
    json_decref(remote->sessions);
    remote->sessions = sessions;
    find_session(remote);
    return true;
}

bool remote_refresh(struct remote *remote, struct error *err)
{
    return adopt(remote, api_get(remote->api, err, "/api/v1/sessions?ranks=%d&rank=%lld",
                                 remote->lists_no_ranks ? 0 : RANKS_LISTED, remote->rank));
}

bool remote_begin_wait(const struct remote *remote, struct api *through, struct error *err)
{
    return api_begin(through, err, "/api/v1/sessions?after=%lld&ranks=%d&rank=%lld",
                     member_int(remote->sessions, "revision"), remote->lists_no_ranks ? 0 : RANKS_LISTED,
                     remote->rank);
}

bool remote_finish_wait(struct remote *remote, struct api *through, struct error *err)
{
    return adopt(remote, api_finish(through, err));
}

bool remote_is_active(const json_t *session)
{
    if (!session || member_exists(session, "ended"))
        return false;
    return member_exists(session, "name") || !member_is(session, "state", "pending");
}

bool remote_post(struct remote *remote, const char *route, json_t *body, json_t **reply, struct error *err)
{
    remote->api->heeds_signals_after = clock_steady() + POST_GRACE_SECONDS;
    json_t *answer = api_post(remote->api, body, err, "/api/v1/sessions/%s/%s", remote_id(remote), route);
    remote->api->heeds_signals_after = 0;
    bool accepted = answer != NULL;
    if (reply)
        *reply = answer;
    else
        json_decref(answer);
    return accepted;
}

bool remote_control(struct remote *remote, const char *route, struct error *err)
{
    return remote_post(remote, route, json_object(), NULL, err);
}

bool remote_continue(struct remote *remote, long long steps, struct error *err)
{
    json_t *body = steps < 0 ? json_object() : json_pack("{sI}", "steps", (json_int_t)steps);
    return remote_post(remote, "run", body, NULL, err);
}

json_t *remote_all_findings(struct remote *remote, struct error *err)
{
    json_t *reply = api_get(remote->api, err, "/api/v1/sessions/%s/findings", remote_id(remote));
    if (!reply)
        return NULL;
    json_t *findings = json_object_get(reply, "findings");
    findings = json_is_array(findings) ? json_incref(findings) : json_array();
    json_decref(reply);
    return findings;
}

json_t *remote_findings(struct remote *remote, struct error *err)
{
    json_t *findings = remote_all_findings(remote, err);
    for (size_t i = json_array_size(findings); i-- > 0;)
        if (member_is(json_array_get(findings, i), "level", "note"))
            json_array_remove(findings, i);
    return findings;
}

/* Parameters are checked after the update, so one that was hit is more often a victim than a cause. */
static json_t *first_hit_of_rank(struct remote *remote, long long rank, struct error *err)
{
    json_t *reply = api_get(remote->api, err, "/api/v1/sessions/%s/hits?rank=%lld&limit=%d",
                            remote_id(remote), rank, HITS_SEARCHED);
    json_t *first = NULL;
    MEMBER_FOREACH (hit, reply, "hits")
        if (!first ||
            (member_is(first, "node_type", "Parameter") && !member_is(hit, "node_type", "Parameter")))
            first = hit;
    json_incref(first);
    if (reply && !first)
        error_describe(err, &NO_SUCH_PATH, "the hits are gone");
    json_decref(reply);
    if (first)
        json_object_set_new(first, "node",
                            api_get(remote->api, err,
                                    "/api/v1/sessions/%s/node?rank=%lld&graph=%s&node=%s&limit=1",
                                    remote_id(remote), rank, member_text(first, "graph_name"),
                                    member_text(first, "node_name")));
    return first;
}

static long long position_of(const json_t *hit)
{
    const json_t *node = json_object_get(hit, "node");
    return member_exists(node, "position") ? member_int(node, "position") : LLONG_MAX;
}

json_t *remote_first_hit(struct remote *remote, struct error *err)
{
    json_t *earliest = NULL;
    error_describe(err, &NO_SUCH_PATH, "there are no hits");
    MEMBER_FOREACH (rank, remote->session, "ranks") {
        json_t *hit =
            member_int(rank, "hit_count") ? first_hit_of_rank(remote, member_int(rank, "rank"), err) : NULL;
        bool is_earlier = hit && (!earliest || position_of(hit) < position_of(earliest));
        json_decref(is_earlier ? earliest : hit);
        earliest = is_earlier ? hit : earliest;
    }
    return earliest;
}
