/* stepscope.Job: a process offers its files of the history, and sends them if we cannot see them. */
#include <inttypes.h>

#include "base/log.h"
#include "handlers/rpc/rpc.h"
#include "streams/jobs/mirror.h"

enum { MOST_PARTS = 8 };

/* Trouble with our disk must not cost the job its connection, so it is only logged, and no more is wanted. */
enum outcome rpc_send_history(struct call *call)
{
    struct mirror *mirror = ((const struct app *)call->context)->mirror;
    const Stepscope__History *sent =
        sender_unpack(call, &call->arena, &stepscope__history__descriptor, call->message);
    if (!sent)
        return FAILED;
    if (sent->n_parts > MOST_PARTS)
        return error_set(&call->error, &OVER_LIMIT, "a job's history comes in at most %d parts at a time",
                         MOST_PARTS);
    const char *status =
        arena_format(&call->arena, "%" PRIx64 JOB_STATUS_SUFFIX, (uint64_t)sent->process).ptr;
    Stepscope__Reply answer = STEPSCOPE__REPLY__INIT;
    answer.wants_history =
        mirror_wants(mirror, span_of(sent->job), JOB_LOCK_FILE) ||
        (sent->process && mirror_wants(mirror, span_of(sent->job), sent->has_sent ? NULL : status));
    for (size_t i = 0; i < sent->n_parts && answer.wants_history; i++) {
        const Stepscope__FilePart *part = sent->parts[i];
        struct span content = { (const char *)part->content.data, part->content.len };
        struct error err;
        if (!mirror_write(mirror, span_of(sent->job), span_of(part->name), part->offset, content, &err)) {
            log_warning("the rest of job %s is not kept: %s", sent->job, err.message);
            answer.wants_history = false;
        }
    }
    if (!sent->n_parts)
        mirror_trim(mirror);
    return rpc_reply(call, &answer);
}
