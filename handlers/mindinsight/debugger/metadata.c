#include "handlers/mindinsight/debugger/metadata.h"

#include "handlers/mindinsight/debugger/feed.h"
#include "handlers/mindinsight/debugger/lookup.h"

#define MINDINSIGHT_VERSION "2.3.0" /* whose protocol this is */

static void emit_versions(struct buffer *out, const struct session *session)
{
    const struct job_metadata *job = &session->job;
    if (job->has_greeted) {
        EMIT_IF(job->version.len || !session->traits->is_recorded, emit_span, out, "ms",
                buffer_span(&job->version));
        emit_string(out, "mi", MINDINSIGHT_VERSION);
    }
}

void metadata_emit_members(struct buffer *out, const struct session *session, unsigned parts)
{
    const struct job_metadata *job = &session->job;
    if (parts & METADATA_STATE)
        emit_string(out, "state", state_name(session->state));
    if (parts & METADATA_STEP)
        emit_int(out, "step", job->step);
    if (parts & METADATA_RECHECK)
        emit_bool(out, "enable_recheck", session_can_recheck(session));
    if (parts & METADATA_VERSION) {
        emit_object(out, "debugger_version");
        emit_versions(out, session);
        emit_object_end(out);
    }
    if (parts & METADATA_REST) {
        emit_span(out, "device_name", buffer_span(&job->device_name));
        emit_string(out, "ip", job->has_greeted ? session->ranks.items[0]->address : "");
        emit_span(out, "node_name", buffer_span(&job->node_name));
        emit_span(out, "backend", buffer_span(&job->backend));
        emit_span(out, "graph_name", buffer_span(&job->graph_name));
        emit_bool(out, "recommendation_confirmed", job->recommendation_confirmed);
        bool has_dump = session->traits->is_recorded && job->has_greeted;
        if (has_dump)
            emit_int(out, "total_step_num", job->total_steps);
        emit_object(out, "data_version");
        if (has_dump) {
            emit_bool(out, "state", true);
            emit_versions(out, session);
        }
        emit_object_end(out);
    }
}

void metadata_emit(struct buffer *out, const struct session *session, unsigned parts)
{
    emit_object(out, "metadata");
    metadata_emit_members(out, session, parts);
    if (parts == METADATA_FULL)
        emit_string(out, "pos", feed_position_of(0).text);
    emit_object_end(out);
}

enum outcome metadata_reply(struct request *req, unsigned parts)
{
    metadata_emit(reply_begin(req), session_of(req), parts);
    return reply_end(req);
}
