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

enum outcome profile_request_serve(struct request *req, profile_reply *reply)
{
    const struct app *app = req->context;
    struct profile_request *self = req->state;
    if (!self) {
        req->state = self = ARENA_NEW(&req->arena, struct profile_request);
        *self = (struct profile_request){
            { { &req->arena, reply_json(req), &req->error }, app->profiles, app->logdir, app->follow_links },
            &self->profile.turn,
            reply_json(req),
            req
        };
    }
    turn_begin(self->turn);
    if (reply(self))
        return DONE;
    return self->turn->is_over ? AGAIN : FAILED;
}

bool profile_request_open(struct profile_request *self, struct span run, struct span subfolder)
{
    const struct app *app = self->req->context;
    self->profile.base = roots_locate(&app->runs->roots, &self->req->arena, &run)->path;
    return profile_open(&self->profile, run, subfolder);
}
