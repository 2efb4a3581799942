/* A request about a profile. Its profile_reply is a function of streams/profiler/turn.h, which writes to
 * `out`. */
#pragma once

#include "base/emit.h"
#include "handlers/api/cells.h"
#include "reactor/request.h"
#include "streams/profiler/figures.h"
#include "streams/profiler/files.h"
#include "streams/profiler/profile.h"

struct profile_request {
    struct profile profile;
    struct turn *turn; /* the profile's */
    struct buffer *out;
    struct request *req;
    json_t *body;
    struct span run, subfolder, device;
    const struct recordings *recordings; /* on our own routes */
};

typedef bool profile_reply(struct profile_request *);

enum outcome profile_request_serve(struct request *req, profile_reply *reply);

/* Writes the reply's outer braces, and lets `members` write what is between them. */
bool profile_request_object(struct profile_request *self, profile_reply *members);

/* A profile that is yet to be opened, whose turn writes to `out`. */
struct profile profile_request_begin(struct request *req, struct buffer *out);

/* Makes the log folder that the run lies in the profile's base, and gives the run's path there. */
struct span profile_request_locate(struct request *req, struct profile *profile, struct span run);

/* Whether a run's path stays inside the base folder. */
bool profile_request_is_relative(struct span path);

#define profile_request_fail(self, ...) error_set((self)->turn->err, __VA_ARGS__)

/* The device's file of this kind, as profile_load gives it. */
static inline const struct parsed_file *profile_request_load(struct profile_request *self,
                                                             const struct file_kind *kind,
                                                             const struct error_kind *if_absent)
{
    return profile_load(&self->profile, kind, self->device, if_absent);
}

/* A whole reply, or some members of one. Always true. */
static inline bool profile_request_reply(struct profile_request *self, const char *json)
{
    emit_raw(self->out, NULL, span_of(json));
    return true;
}
