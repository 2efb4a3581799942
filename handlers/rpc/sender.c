#include "handlers/rpc/sender.h"

#include <inttypes.h>

#include "reactor/url.h"
#include "streams/jobs/history.h"

#define UNPACKED_BYTES (64 * MIB)

static bool read_number(struct call *call, const char *key, int64_t least, int64_t most, int64_t *value)
{
    struct span text = request_find_value(&call->metadata, key);
    return !text.ptr || (span_to_int(text, value) && *value >= least && *value <= most) ||
           error_set(&call->error, &BAD_VALUE, "%s must be from %" PRId64 " to %" PRId64, key, least, most);
}

static bool read_name(struct sender *sender, struct call *call, struct span encoded)
{
    struct arena scratch = { 0 };
    struct span name = url_decode(&scratch, encoded, false);
    bool is_fit = name.len && name.len < sizeof sender->name_text && !memchr(name.ptr, 0, name.len);
    if (is_fit)
        sender->job_name = (struct span){ memcpy(sender->name_text, name.ptr, name.len), name.len };
    arena_release(&scratch);
    return is_fit || error_set(&call->error, &BAD_VALUE, "a job's name must have 1 to %zu bytes, and no NUL",
                               sizeof sender->name_text - 1);
}

bool sender_read(struct sender *sender, struct call *call)
{
    struct caller *caller = &sender->caller;
    struct span name = request_find_value(&call->metadata, "stepscope-job");
    *sender = (struct sender){
        .caller = { .world_size = 1, .connection = call->connection, .address = sender->address.text }
    };
    sender->address = address_with_port(call->peer);
    if (!name.ptr) {
        sender->session = debugger_find(sender_debugger(call), 0);
        return true;
    }
    if (!read_name(sender, call, name) ||
        !read_number(call, "stepscope-world-size", 1, MAX_WORLD_SIZE, &caller->world_size) ||
        !read_number(call, "stepscope-process", 1, INT64_MAX, &caller->process) ||
        !read_number(call, "stepscope-launch", 1, INT64_MAX, &caller->launch) ||
        !read_number(call, "stepscope-rank", 0, caller->world_size - 1, &caller->rank))
        return false;
    struct span id = request_find_value(&call->metadata, "stepscope-id");
    caller->job_id = history_is_id(id) ? id : SPAN("");
    caller->starts_running = span_is(request_find_value(&call->metadata, "stepscope-start"), "run");
    sender->session = debugger_find_named(sender_debugger(call), &SESSION_NAMED, sender->job_name);
    return true;
}

bool sender_find(struct sender *sender, struct call *call)
{
    if (!sender_read(sender, call))
        return false;
    if (!sender->session)
        return error_set(&call->error, &DEBUGGER_BAD_VALUE, "the job must say hello first");
    return (sender->rank = presence_find_rank(sender->session, &sender->caller, &call->error));
}

bool sender_follow(struct sender *sender, struct call *call, struct sender_mark *mark)
{
    if (!mark->is_set) {
        if (!sender_find(sender, call))
            return false;
        *mark =
            (struct sender_mark){ sender->session->id, sender->rank->id, sender->session->job_serial, true };
        return true;
    }
    sender->session = debugger_find(sender_debugger(call), mark->session);
    if (!sender->session || sender->session->job_serial != mark->job_serial)
        return error_set(&call->error, &DEBUGGER_BAD_VALUE,
                         "the job has ended or been replaced, and must say hello again");
    sender->rank = session_find_rank(sender->session, mark->rank);
    return true;
}

void *sender_unpack(struct call *call, struct arena *arena, const ProtobufCMessageDescriptor *type,
                    struct span message)
{
    if (!message.ptr)
        return error_null(&call->error, &BAD_VALUE, "the call has no message");
    arena->limit = arena->used + UNPACKED_BYTES;
    return wire_unpack(arena, type, message, &call->error);
}

void *sender_state(struct call *call, size_t size, void (*cleanup)(void *))
{
    if (!call->state) {
        call->state = arena_alloc(&call->arena, 1, size);
        arena_defer(&call->arena, cleanup, call->state);
    }
    return call->state;
}
