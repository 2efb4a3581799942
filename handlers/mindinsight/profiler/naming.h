/* How MindInsight's profile routes name their folder and device. */
#pragma once

#include "handlers/api/profile/request.h"
#include "reactor/query.h"
#include "reactor/route.h"

/* A route's needs: one of the first four, for how it names its folder, and any of the rest. */
enum {
    BY_PROFILE,  /* train_id and profile */
    BY_DEFAULT,  /* train_id, whose folder is "profiler" */
    BY_TRAIN_ID, /* train_id, whose last profile folder is meant */
    BY_DIR,      /* the same under another name */
    NAMING_MASK = 7,

    WITH_DEVICE = 1 << 3,
    WITH_NAMED_DEVICE = 1 << 4 | WITH_DEVICE, /* it has no default */
    WITH_TEXT_DEVICE = 1 << 5 | WITH_DEVICE,  /* in a body, it may not be a number */
    NAMED_IN_BODY = 1 << 6,
    OPENS_LATER = 1 << 7, /* the profile_reply calls naming_open, once it has checked the body */

    /* Without either of these, the profile_reply writes the members of the reply's object. */
    WRITES_WHOLE = 1 << 8,
    FOR_EACH_DEVICE = 1 << 9, /* see naming_each_device */
};

/* The handler of every route. The row's `data` points at an profile_reply pointer. */
enum outcome naming_serve(struct request *req);

bool naming_open(struct profile_request *self);

/* Leaves `value` alone if the parameter is absent. */
static inline bool naming_int(struct profile_request *self, const char *name, int64_t *value)
{
    return query_int(self->req, name, INT64_MIN, INT64_MAX, value);
}

/* A list of integers joined by commas, without repeats, as text. */
const struct names *naming_ids(struct profile_request *self, const char *name);

/* Whether `device_type` is gpu. The other choice, and the default, is ascend. */
bool naming_device_type(struct profile_request *self, struct span type, bool *is_gpu);

#define HETEROGENEOUS_MEMBER "\"is_heterogeneous\":true"

/* An integer, or its text. */
bool naming_integer(const json_t *json, int64_t *value);

/* The key "deviceN". */
void naming_emit_device(struct buffer *out, struct span device);

/* Writes such a member for each device, whose value `emit_one` writes with that device as the request's. */
bool naming_each_device(struct profile_request *self, profile_reply *emit_one);
