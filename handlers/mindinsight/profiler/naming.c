#include "handlers/mindinsight/profiler/naming.h"

#include <inttypes.h>

#include "streams/profiler/recordings.h"

bool naming_integer(const json_t *json, int64_t *value)
{
    *value = json_integer_value(json);
    return json_is_integer(json) || span_to_int(span_trim(field_span(json)), value);
}

static bool read_path(struct profile_request *self, const char *name, const struct error_kind *if_bad,
                      struct span *path)
{
    bool is_in_body = self->req->route->needs & NAMED_IN_BODY;
    *path = is_in_body ? field_span(json_object_get(self->body, name)) : request_query(self->req, name);
    return profile_request_is_relative(*path) ||
           profile_request_fail(self, if_bad, "'%s' must be a path inside the base folder", name);
}

static bool read_names(struct profile_request *self)
{
    static const struct {
        const char *parameter;
        const struct error_kind *if_bad;
    } namings[] = {
        [BY_PROFILE] = { "train_id", &BAD_VALUE },
        [BY_DEFAULT] = { "train_id", &BAD_VALUE },
        [BY_TRAIN_ID] = { "train_id", &PROFILE_BAD_PARAMETER },
        [BY_DIR] = { "dir", &PROFILE_BAD_PARAMETER },
    };
    unsigned naming = self->req->route->needs & NAMING_MASK;
    if (naming == BY_DEFAULT)
        self->subfolder = SPAN("profiler");
    return read_path(self, namings[naming].parameter, namings[naming].if_bad, &self->run) &&
           (naming != BY_PROFILE || read_path(self, "profile", &BAD_VALUE, &self->subfolder));
}

static bool read_body(struct profile_request *self)
{
    if (self->req->method != HTTP_POST || (self->body = request_object(self->req, &BAD_VALUE)))
        return true;
    json_t *other = json_loadb(self->req->body.ptr, self->req->body.len, JSON_DECODE_ANY, NULL);
    if (other)
        self->turn->err->kind = &PROFILE_BAD_BODY;
    json_decref(other);
    return false;
}

static bool read_device(struct profile_request *self)
{
    unsigned needs = self->req->route->needs;
    const json_t *member = json_object_get(self->body, "device_id");
    if (!(needs & WITH_DEVICE))
        return true;
    if (member && !json_is_string(member) && (needs & WITH_TEXT_DEVICE) == WITH_TEXT_DEVICE)
        return profile_request_fail(self, &PROFILE_BAD_DEVICE, "'device_id' must be a string");
    self->device = self->body ? field_span(member) : request_query(self->req, "device_id");
    if (json_is_integer(member))
        self->device = arena_format(self->turn->arena, "%" PRId64, (int64_t)json_integer_value(member));
    if (!member && !self->device.ptr && (needs & WITH_NAMED_DEVICE) != WITH_NAMED_DEVICE)
        self->device = SPAN("0");
    int64_t number;
    return span_to_int(self->device, &number) ||
           profile_request_fail(self, &WRONG_TYPE, "'device_id' must be an integer");
}

bool naming_open(struct profile_request *self)
{
    struct span run = profile_request_locate(self->req, &self->profile, self->run);
    /* Our page adds this, since most of these routes have no way to name one of several recordings. */
    struct span recording = request_query(self->req, "recording");
    if (recording.len)
        return recordings_open(&self->profile, run, recording) != NULL;
    return recordings_open_folder(&self->profile, run, self->subfolder);
}

bool naming_each_device(struct profile_request *self, profile_reply *emit_one)
{
    const struct names *devices = profile_device_list(&self->profile);
    if (!devices)
        return false;
    TURN_FOR (self->turn, i, devices->list.count, return false) {
        naming_emit_device(self->out, self->device = devices->list.items[i]);
        if (!emit_one(self))
            return false;
    }
    return true;
}

static bool write_reply(struct profile_request *self)
{
    profile_reply *reply = *(profile_reply *const *)self->req->route->data;
    return self->req->route->needs & FOR_EACH_DEVICE ? naming_each_device(self, reply) : reply(self);
}

/* MindInsight's clients see which fault is found first. */
static bool run(struct profile_request *self)
{
    const struct route *route = self->req->route;
    return (!(route->needs & NAMED_IN_BODY) || read_body(self)) && read_names(self) &&
           (route->needs & OPENS_LATER || naming_open(self)) && read_body(self) && read_device(self) &&
           (route->needs & WRITES_WHOLE ? write_reply(self) : profile_request_object(self, write_reply));
}

enum outcome naming_serve(struct request *req)
{
    return profile_request_serve(req, run);
}

const struct names *naming_ids(struct profile_request *self, const char *name)
{
    struct names *ids = profile_names(self->turn);
    struct sheet *seen = sheet_for_turn(self->turn, 1);
    struct span *rest = TURN_STATE(self->turn, struct span);
    if (!ids->list.count && request_query(self->req, name).len)
        *rest = request_query(self->req, name);
    TURN_WHILE (self->turn, i, rest->ptr, return NULL) {
        int64_t number;
        if (!span_to_int(span_trim(span_cut(rest, ',')), &number))
            return error_null(self->turn->err, &WRONG_TYPE, "'%s' must be integers joined by commas", name);
        struct span id = arena_format(self->turn->arena, "%" PRId64, number);
        if (!sheet_find(seen, id))
            VECTOR_PUSH(&ids->list, cell_span(*sheet_row(seen, id)));
    }
    return ids;
}

bool naming_device_type(struct profile_request *self, struct span type, bool *is_gpu)
{
    *is_gpu = span_is(type, "gpu");
    return *is_gpu || !type.ptr || span_is(type, "ascend") ||
           profile_request_fail(self, &BAD_VALUE, "'device_type' must be ascend or gpu");
}

void naming_emit_device(struct buffer *out, struct span device)
{
    emit_format(out, NULL, "device%.*s", SPAN_ARGS(device));
    buffer_add_byte(out, ':');
}
