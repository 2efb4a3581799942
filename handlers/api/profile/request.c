#include "handlers/api/profile/request.h"

#include "handlers/app.h"
#include "streams/runs/runs.h"

bool profile_request_is_relative(struct span path)
{
    bool climbs = false;
    for (struct span rest = path; rest.ptr;)
        climbs |= span_is(span_cut(&rest, '/'), "..");
    return path.ptr && path.len && path.ptr[0] != '/' && !climbs && !memchr(path.ptr, '\0', path.len);
}

struct profile profile_request_begin(struct request *req, struct buffer *out)
{
    const struct app *app = req->context;
    return (
        struct profile){ { &req->arena, out, &req->error }, app->profiles, app->logdir, app->follow_links };
}

enum outcome profile_request_serve(struct request *req, profile_reply *reply)
{
    struct profile_request *self = req->state;
    if (!self) {
        req->state = self = ARENA_NEW(&req->arena, struct profile_request);
        *self = (struct profile_request){ profile_request_begin(req, reply_json(req)), &self->profile.turn,
                                          reply_json(req), req };
    }
    turn_begin(self->turn);
    if (reply(self))
        return DONE;
    return self->turn->is_over ? AGAIN : FAILED;
}

bool profile_request_object(struct profile_request *self, profile_reply *members)
{
    if (!self->out->len)
        emit_object(self->out, NULL);
    if (!members(self))
        return false;
    emit_object_end(self->out);
    return true;
}

struct span profile_request_locate(struct request *req, struct profile *profile, struct span run)
{
    const struct app *app = req->context;
    profile->base = roots_locate(&app->runs->roots, &req->arena, &run)->path;
    return run;
}
