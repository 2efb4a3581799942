/* A request about a profile. Its profile_reply is a function of streams/profiler/turn.h, which writes to
 * `out`. */
#pragma once

#include "base/emit.h"
#include "handlers/api/cells.h"
#include "streams/profiler/figures.h"
#include "streams/profiler/files.h"
#include "streams/profiler/profile.h"

/* A route's needs: one of the first five, for how it names its folder, and any of the rest. */
enum {
    BY_PROFILE,  /* train_id and profile */
    BY_DEFAULT,  /* train_id, whose folder is "profiler" */
    BY_TRAIN_ID, /* train_id, whose last profile folder is meant */
    BY_DIR,      /* the same under another name */
    BY_RUN,      /* and another, for our own routes */
    NAMING_MASK = 7,

    WITH_DEVICE = 1 << 3,
    WITH_NAMED_DEVICE = 1 << 4 | WITH_DEVICE, /* it has no default */
    WITH_TEXT_DEVICE = 1 << 5 | WITH_DEVICE,  /* in a body, it may not be a number */
    NAMED_IN_BODY = 1 << 6,
    OPENS_LATER = 1 << 7, /* the profile_reply calls profile_request_open, once it has checked the body */
};

struct profile_request {
    struct profile profile;
    struct turn *turn; /* the profile's */
    struct buffer *out;
    struct request *req;
    json_t *body;
    struct span run, subfolder, device;
};

typedef bool profile_reply(struct profile_request *);

/* The handler of every route. The row's `data` points at an profile_reply pointer. */
enum outcome profile_request_handle(struct request *req);

bool profile_request_open(struct profile_request *self);

#define profile_request_fail(self, ...) error_set((self)->turn->err, __VA_ARGS__)

/* Leaves `value` alone if the parameter is absent. */
static inline bool profile_request_int(struct profile_request *self, const char *name, int64_t *value)
{
    return query_int(self->req, name, INT64_MIN, INT64_MAX, value);
}

/* A list of integers joined by commas, without repeats, as text. */
const struct names *profile_request_ids(struct profile_request *self, const char *name);

/* Whether `device_type` is gpu. The other choice, and the default, is ascend. */
bool profile_request_device_type(struct profile_request *self, struct span type, bool *is_gpu);

/* The device's file of this kind, as profile_load gives it. */
static inline const struct parsed_file *profile_request_load(struct profile_request *self,
                                                             const struct file_kind *kind,
                                                             const struct error_kind *if_absent)
{
    return profile_load(&self->profile, kind, self->device, if_absent);
}

/* A whole reply. Always true. */
static inline bool profile_request_reply(struct profile_request *self, const char *json)
{
    emit_raw(self->out, NULL, span_of(json));
    return true;
}

#define HETEROGENEOUS_REPLY "{\"is_heterogeneous\":true}"

/* An integer, or its text. */
bool integer_of_json(const json_t *json, int64_t *value);

/* NaN and the infinities are null. */
static inline void emit_figure(struct buffer *out, const char *key, double value)
{
    emit_double_as(out, key, value, NONFINITE_AS_NULL);
}

void emit_cells(struct buffer *out, const char *key, const struct cell *cells, size_t count);

/* As json_index_emit, over as many turns as the value's size calls for. `if_absent` is JSON. */
bool emit_document(struct turn *turn, const char *key, const struct json_node *node, const char *if_absent);

/* An object's members but one, without its braces. */
bool emit_members_except(struct turn *turn, const struct json_node *object, const char *unwanted);

/* The key "deviceN". */
void emit_device_key(struct buffer *out, struct span device);
