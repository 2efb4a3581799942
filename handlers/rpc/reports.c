/* stepscope.Job: a rank tells its findings, its samples and how far it has come, and hears whether to stop.
 */
#include <inttypes.h>

#include "handlers/rpc/rpc.h"
#include "streams/debugger/control.h"
#include "streams/debugger/saved.h"
#include "streams/debugger/target.h"

static struct span checked_json(struct arena *arena, const char *text, json_type type)
{
    json_t *value = *text && strlen(text) <= FINDING_MAX_TEXT ? json_loads(text, 0, NULL) : NULL;
    struct span checked = finding_json(arena, value, type);
    json_decref(value);
    return checked;
}

static void add_finding(const struct sender *sender, const Stepscope__Finding *sent)
{
    struct arena scratch = { 0 };
    struct finding finding = {
        .kind = span_of(sent->kind),
        .step = sent->step,
        .rank = sender->rank->id,
        .name = span_of(sent->name),
        .file = span_of(sent->file),
        .line = sent->line,
        .message = span_of(sent->message),
        .headline = span_of(sent->headline),
        .code = span_of(sent->code),
        .detail = span_of(sent->detail),
        .advice = span_of(sent->advice),
        .related = checked_json(&scratch, sent->related, JSON_ARRAY),
        .evidence = checked_json(&scratch, sent->evidence, JSON_OBJECT),
        .blamed = checked_json(&scratch, sent->blamed, JSON_ARRAY),
        .level = finding_level_named(span_of(sent->level)),
        .count = sent->count,
        .number = sent->number,
        .is_secondhand = sent->secondhand,
    };
    target_add_finding(sender->session, finding);
    arena_release(&scratch);
}

static struct span span_of_bytes(ProtobufCBinaryData bytes)
{
    return (struct span){ (const char *)bytes.data, bytes.len };
}

static bool record(struct rank *rank, const Stepscope__Report *report, struct error *err)
{
    size_t known = report->repeats_series ? shared_series_count(&rank->series, &rank->recorder) : 0;
    for (size_t i = known; i < report->n_new_series; i++)
        if (!shared_series_add(&rank->series, &rank->recorder, span_of(report->new_series[i]), err))
            return false;
    for (size_t i = 0; i < report->n_samples; i++) {
        const Stepscope__Sample *sample = report->samples[i];
        if (!shared_series_add_sample(&rank->series, &rank->recorder, sample->step,
                                      span_of_bytes(sample->values), err))
            return false;
    }
    return true;
}

static bool compare(const struct sender *sender, const Stepscope__Report *report, Stepscope__Reply *answer,
                    struct call *call)
{
    struct digests *digests = &sender->session->digests;
    for (size_t i = 0; i < report->n_digests; i++) {
        const Stepscope__Digest *sent = report->digests[i];
        struct rank_digest digest = { span_of(sent->name), sent->step, sent->moment, sender->rank->id,
                                      sent->value };
        if (!digests_add(digests, digest, sender->session->ranks.count, &call->error))
            return false;
    }
    answer->comparisons = arena_alloc(&call->arena, DIGESTS_MAX_NAMES, sizeof(Stepscope__Comparison *));
    VECTOR_FOREACH (found, &digests->comparisons) {
        Stepscope__Comparison *told = ARENA_NEW(&call->arena, Stepscope__Comparison);
        *told = (Stepscope__Comparison){
            PROTOBUF_C_MESSAGE_INIT(&stepscope__comparison__descriptor),
            .name = found->name,
            .equal_steps = found->equal_steps,
            .is_equal = found->is_equal,
            .since_step = found->since_step,
            .streak = found->streak,
            .last_step = found->last_step,
            .rank = found->rank,
        };
        answer->comparisons[answer->n_comparisons++] = told;
    }
    return true;
}

enum outcome rpc_reply(struct call *call, const Stepscope__Reply *message)
{
    char *end = buffer_reserve(&call->reply, stepscope__reply__get_packed_size(message));
    call->reply.len += stepscope__reply__pack(message, (uint8_t *)end);
    return DONE;
}

enum outcome rpc_send_report(struct call *call)
{
    struct sender sender;
    const Stepscope__Report *report =
        sender_unpack(call, &call->arena, &stepscope__report__descriptor, call->message);
    if (!report || !sender_find(&sender, call))
        return FAILED;
    if (report->n_findings > FINDINGS_MAX)
        return error_set(&call->error, &OVER_LIMIT, "a report has at most %d findings", FINDINGS_MAX);
    for (size_t i = 0; i < report->n_findings; i++)
        add_finding(&sender, report->findings[i]);
    if (report->passed_step && sender.rank->process)
        target_pass(sender.session, sender.rank, report->passed_step);
    if (report->stay && rank_is_present(sender.rank))
        stay_take(&sender.rank->stay, report->stay->step, span_of(report->stay->frames),
                  report->stay->skip_obstacle, &sender.session->host->frames_bytes);
    if (report->stop)
        target_add_hits(sender.session, sender.rank, &(struct hits){ 0 });
    if (report->pause || report->terminate)
        target_pause(sender.session, report->terminate);
    if (report->alone)
        target_stop_waiting_for_others(sender.session);
    if (report->resume && sender.session->state == STATE_WAITING)
        control_continue(sender.session, (struct run_plan){ RUN_STEP, RUN_FOREVER }, &call->error);
    if (!record(sender.rank, report, &call->error))
        return FAILED;

    const struct app *app = call->context;
    Stepscope__Reply answer = STEPSCOPE__REPLY__INIT;
    if (!compare(&sender, report, &answer, call) || !rpc_exchange_progress(call, &sender, report, &answer))
        return FAILED;
    if (sender.rank->process) {
        answer.is_stop_wanted = target_wants_stop(sender.session, sender.rank);
        answer.page =
            (char *)arena_format(&call->arena, ":%u%s/#/debug/%" PRId64 "%s%.*s", app->http_address.port,
                                 app->url_path_prefix, sender.session->id,
                                 sender.caller.job_id.len ? "?id=" : "", SPAN_ARGS(sender.caller.job_id))
                .ptr;
    }
    return rpc_reply(call, &answer);
}

enum outcome rpc_ask_for_watchpoints(struct call *call)
{
    struct sender sender;
    if (!sender_read(&sender, call))
        return FAILED;
    Stepscope__Reply answer = STEPSCOPE__REPLY__INIT;
    const struct app *app = call->context;
    answer.is_stop_wanted =
        sender.job_name.ptr && saved_await_job(app->debugger, app->workspace, sender.job_name);
    answer.page =
        (char *)arena_format(&call->arena, ":%u%s/", app->http_address.port, app->url_path_prefix).ptr;
    return rpc_reply(call, &answer);
}
