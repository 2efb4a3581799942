#include "clients/terminal/debug/opening.h"

#include "streams/jobs/history.h"

bool opening_await_dump(struct remote *remote, const char *session, struct error *err)
{
    if (!remote_refresh(remote, err))
        return false;
    MEMBER_FOREACH (each, remote->sessions, "sessions")
        if (member_is(each, "id", session))
            remote_choose(remote, each);
    while (remote_is(remote, "pending") && remote_is_active(remote->session))
        if (!remote_begin_wait(remote, remote->api, err) || !remote_finish_wait(remote, remote->api, err))
            return false;
    return remote->session || error_set(err, &NO_SUCH_PATH, "the dump has been closed");
}

bool opening_find_live(struct remote *remote, const json_t *job, struct error *err)
{
    if (!remote_refresh(remote, err))
        return false;
    MEMBER_FOREACH (session, remote->sessions, "sessions")
        if (!remote->session && member_is(session, "job_id", member_text(job, "id")) &&
            remote_is_active(session))
            remote_choose(remote, session);
    return true;
}

bool opening_of_saved_step(struct remote *remote, const json_t *job, struct error *err)
{
    const json_t *saved = json_object_get(job, "saved_step");
    const char *id = member_text(job, "id");
    if (member_is(saved, "where", "host"))
        return error_set(err, &NO_SUCH_PATH, "the step of job %s is saved on %s; there, add --server private",
                         id, member_text(saved, "host"));
    if (!member_is(saved, "where", "here"))
        return error_set(err, &NO_SUCH_PATH, "job %s has no saved step: %s", id,
                         member_exists(job, "saved_step")
                             ? "it has made room for newer jobs"
                             : "only that of a PyTorch job's first error is kept");
    json_t *session =
        api_post(remote->api, json_pack("{ss+}", "dump", JOB_PREFIX, id), err, "/api/v1/sessions");
    bool ok = session && opening_await_dump(remote, member_text(session, "id"), err);
    json_decref(session);
    /* Another person may be looking at it, at a step of their choice. */
    return ok && (member_int(remote->session, "step") ||
                  (remote_post(remote, "jump", json_pack("{sO}", "step", json_object_get(saved, "step")),
                               NULL, err) &&
                   remote_refresh(remote, err)));
}
