#include "clients/terminal/debug/call.h"
#include "base/field.h"

#define FETCH_PATIENCE_SECONDS 130.0 /* the server gives a job two minutes */

const struct error_kind WRONG_USAGE = { 400, "" };

struct call call_begin(struct console *console)
{
    struct call call = { .console = console, .remote = console->remote };
    call.graph = console->graph ? arena_copy(&call.arena, span_of(console->graph)).ptr : NULL;
    return call;
}

void call_end(struct call *call)
{
    VECTOR_FREE(&call->operands);
    buffer_free(&call->out);
    json_decref(call->result);
    arena_release(&call->arena);
}

bool call_require_stop(struct call *call)
{
    struct remote *remote = call->remote;
    if (remote_is(remote, "waiting"))
        return true;
    if (!remote_is_active(remote->session))
        return error_set(&call->err, &BAD_VALUE, "the job has ended");
    if (remote_is(remote, "running") || remote_is(remote, "sending"))
        return error_set(&call->err, &BAD_VALUE, "the job is running; `pause` stops it");
    return error_set(&call->err, &BAD_VALUE, "the job has not stopped yet: its state is %s",
                     member_text(remote->session, "state"));
}

bool call_operand_int(struct call *call, size_t index, const char *what, long long *value)
{
    int64_t number;
    if (!span_to_int(span_of(call_operand(call, index)), &number) || number < 0 || number > INT32_MAX)
        return error_set(&call->err, &WRONG_USAGE, "'%s' is not the number of %s", call_operand(call, index),
                         what);
    *value = number;
    return true;
}

json_t *call_keep(struct call *call, json_t *json)
{
    return field_keep(&call->arena, json);
}

struct buffer call_target(const struct call *call, const char *route)
{
    struct buffer target = { 0 };
    endpoint_format(&target, "/api/v1/sessions/%s/", remote_id(call->remote));
    buffer_add(&target, span_of(route));
    endpoint_format(&target, "?rank=%lld&graph=%s", call->console->rank, call->graph);
    return target;
}

json_t *call_get_target(struct call *call, struct buffer *target)
{
    struct api *api = call->remote->api;
    double patience = api->patience;
    api->patience = FETCH_PATIENCE_SECONDS;
    json_t *reply = api_get_target(api, target, &call->err);
    api->patience = patience;
    return call_keep(call, reply);
}

json_t *call_get(struct call *call, const char *route, const char *more, ...)
{
    struct buffer target = call_target(call, route);
    va_list arguments;
    va_start(arguments, more);
    endpoint_vformat(&target, more, arguments);
    va_end(arguments);
    return call_get_target(call, &target);
}

json_t *call_get_hits(struct call *call, long long rank, long long watchpoint, long long limit)
{
    struct buffer target = { 0 };
    endpoint_format(&target, "/api/v1/sessions/%s/hits?rank=%lld&limit=%lld", remote_id(call->remote), rank,
                    limit);
    if (watchpoint)
        endpoint_format(&target, "&watchpoint=%lld", watchpoint);
    return call_get_target(call, &target);
}

bool call_answer(struct call *call, json_t *json)
{
    json_incref(json);
    json_decref(call->result);
    call->result = json;
    return json != NULL;
}

long long call_row_limit(const struct call *call, bool wants_all)
{
    return call->is_for_screen && !wants_all ? call->console->config.max_rows : ALL_ROWS;
}

void call_note_cut(struct call *call, long long shown, long long total)
{
    if (shown < total)
        text_styled(&call->out, STYLE_FAINT, "... and %lld more%s\n", total - shown,
                    shown < ALL_ROWS ? "; -a lists all" : "");
}

const char *call_path(struct call *call, const char *typed)
{
    struct span rest = span_of(typed);
    if (!getenv("HOME") || !span_skip(&rest, SPAN("~/")))
        return typed;
    return arena_format(&call->arena, "%s/%s", getenv("HOME"), rest.ptr).ptr;
}
