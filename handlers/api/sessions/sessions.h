/* Sessions and findings in our own shapes: docs/api/jobs.md. */
#pragma once

#include "reactor/request.h"
#include "streams/debugger/session.h"

/* As lookup_session found it. */
static inline struct session *session_of(const struct request *req)
{
    return req->subject;
}

void session_emit(struct buffer *out, const struct session *session);
void session_emit_rank(struct buffer *out, const struct session *session, const struct rank *rank);
void session_emit_id(struct buffer *out, const char *key, const struct session *session);

/* Into an open object. `session` finds the finding's node, and may be NULL. */
void session_emit_finding(struct buffer *out, const struct finding *finding, const struct session *session);

void session_emit_findings(struct buffer *out, const char *key, const struct session *session);
void session_emit_hit(struct buffer *out, const char *key, const struct hit *hit);

/* Serves both APIs. */
enum outcome session_delete(struct request *req);
