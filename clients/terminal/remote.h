/* One session on a server, as a tool follows and steers it.
 *
 * It is known by its source and name rather than its id, which a restarted server may give to another. */
#pragma once

#include "clients/terminal/api.h"
#include "clients/terminal/member.h"

/* Following a running job costs the server one reply in this time. */
#define REMOTE_PACE_SECONDS 0.1

/* Set `api` and leave the rest zero. */
struct remote {
    struct api *api;
    json_t *identity; /* {"source", "name"}; NULL until one is chosen */
    json_t *sessions; /* the latest reply to /api/v1/sessions */
    json_t *session;  /* ours among them, or NULL */
    long long rank;   /* to be listed, however many come before it */
    bool lists_no_ranks;
};

void remote_choose(struct remote *remote, const json_t *session);
void remote_choose_job(struct remote *remote, const char *name);
void remote_free(struct remote *remote);

/* Fetches the sessions as they are now. */
bool remote_refresh(struct remote *remote, struct error *err);

/* A long poll on the connection `through`: begin it, and finish it once its socket is readable. */
bool remote_begin_wait(const struct remote *remote, struct api *through, struct error *err);
bool remote_finish_wait(struct remote *remote, struct api *through, struct error *err);

static inline const char *remote_id(const struct remote *remote)
{
    return member_text(remote->session, "id");
}

static inline bool remote_is(const struct remote *remote, const char *state)
{
    return member_is(remote->session, "state", state);
}

static inline size_t remote_rank_count(const struct remote *remote)
{
    return (size_t)member_int(remote->session, "rank_count");
}

/* Whether a job is connected to the session, or a dump is open in it. */
bool remote_is_active(const json_t *session);

/* Posts to a route of the session, and takes over `body`. `reply` may be NULL. */
bool remote_post(struct remote *remote, const char *route, json_t *body, json_t **reply, struct error *err);

/* The same for a route that takes and gives nothing, such as "pause". */
bool remote_control(struct remote *remote, const char *route, struct error *err);

/* With -1, until something stops it. */
bool remote_continue(struct remote *remote, long long steps, struct error *err);

/* The errors and warnings, or the notes as well. The caller owns the array. */
json_t *remote_findings(struct remote *remote, struct error *err);
json_t *remote_all_findings(struct remote *remote, struct error *err);

/* The hit that is nearest to the cause, over all ranks, with its NODE as "node". The caller owns it. */
json_t *remote_first_hit(struct remote *remote, struct error *err);
