/* A job says hello, asks for commands, shows that it is alive, and says goodbye. */
#include "handlers/rpc/event_reply.h"
#include "handlers/rpc/rpc.h"
#include "proto/debugger.pb-c.h"
#include "streams/debugger/admission.h"
#include "streams/debugger/ending.h"
#include "streams/debugger/saved.h"

enum { LONGEST_METADATA = 16 * 1024 };

static bool read_report(struct call *call, struct job_report *report, bool *is_done)
{
    if (call->message.len > LONGEST_METADATA)
        return error_set(&call->error, &OVER_LIMIT, "a job's metadata has at most %d bytes",
                         LONGEST_METADATA);
    const Debugger__Metadata *metadata =
        sender_unpack(call, &call->arena, &debugger__metadata__descriptor, call->message);
    if (!metadata)
        return false;
    *is_done = metadata->training_done;
    *report = (struct job_report){
        .device_name = span_of(metadata->device_name),
        .backend = span_of(metadata->backend),
        .node = span_of(metadata->cur_node),
        .version = span_of(metadata->ms_version),
        .step = metadata->cur_step,
        .is_draft = span_is(request_find_value(&call->metadata, "stepscope-draft"), "1"),
    };
    return true;
}

static enum outcome say_goodbye(struct call *call)
{
    struct sender sender;
    if (!sender_find(&sender, call))
        return FAILED;
    ending_of_rank(sender.session, sender.rank, ENDED_DONE);
    return DONE;
}

enum outcome rpc_send_metadata(struct call *call)
{
    struct sender sender;
    struct job_report report;
    bool is_done;
    if (!read_report(call, &report, &is_done))
        return FAILED;
    if (is_done)
        return say_goodbye(call);
    if (!sender_read(&sender, call))
        return FAILED;
    const struct app *app = call->context;
    const struct session *launch = admission_find_launch(app->debugger, &sender.caller);
    if ((launch && launch != sender.session) ||
        (sender.session && presence_is_taken(sender.session, &sender.caller))) {
        event_reply_status(&call->reply, EVENT_REPLY_PENDING);
        return DONE;
    }
    if (!admission_make_room(app->debugger, sender.session, &sender.caller, &call->error))
        return FAILED;
    if (!sender.session) {
        if (!call->state)
            call->state = saved_reader_new(&call->arena, app->workspace, sender.job_name);
        while (saved_reader_step(call->state) == AGAIN)
            if (!task_has_time())
                return AGAIN;
        if (!(sender.session = debugger_add(app->debugger, &SESSION_NAMED, sender.job_name, &call->error)))
            return FAILED;
        saved_hand_over(call->state, sender.session);
    }
    while (presence_make_way(sender.session, &sender.caller) == AGAIN)
        if (!task_has_time())
            return AGAIN;
    event_reply_version(&call->reply, presence_hello(sender.session, &sender.caller, &report));
    return DONE;
}

enum outcome rpc_send_heartbeat(struct call *call)
{
    struct sender sender;
    const Debugger__Heartbeat *heartbeat =
        sender_unpack(call, &call->arena, &debugger__heartbeat__descriptor, call->message);
    if (!heartbeat || !sender_read(&sender, call))
        return FAILED;
    if (!sender.session)
        return error_set(&call->error, &DEBUGGER_BAD_VALUE, "the job must say hello first");
    struct error err;
    if (presence_heartbeat(sender.session, &sender.caller, heartbeat->period, &err))
        return DONE;
    call->error = err;
    return FAILED;
}

struct wait {
    struct sender_mark mark;
    uint64_t stop_count;
    struct command_writer writer;
};

static void free_wait(void *wait)
{
    command_release(((struct wait *)wait)->writer.command);
}

static bool report_stop(struct call *call, struct wait *wait, const struct sender *sender)
{
    struct job_report report;
    bool is_done;
    if (!read_report(call, &report, &is_done) ||
        !target_stop(sender->session, sender->rank, &report, &call->error))
        return false;
    wait->stop_count = sender->rank->stop_count;
    return true;
}

enum outcome rpc_wait_command(struct call *call)
{
    struct wait *wait = sender_state(call, sizeof *wait, free_wait);
    if (!wait->writer.command) {
        struct sender sender;
        if (!sender_follow(&sender, call, &wait->mark) ||
            (!wait->stop_count && !report_stop(call, wait, &sender)))
            return FAILED;
        if (wait->stop_count != sender.rank->stop_count || !rank_is_present(sender.rank))
            return error_set(&call->error, &DEBUGGER_BAD_VALUE,
                             "the job has left, or is asking in a later call");
        if (!(wait->writer.command = target_next_command(sender.session, sender.rank))) {
            if (!target_send_back(sender.session, sender.rank))
                return call_park(call, &sender.rank->idle);
            event_reply_status(&call->reply, EVENT_REPLY_PENDING);
            return DONE;
        }
    }
    return event_reply_command(&call->reply, &wait->writer);
}
