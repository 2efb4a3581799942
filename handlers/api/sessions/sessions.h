/* Sessions and findings in our own shapes: docs/api/jobs.md. */
#pragma once

#include "reactor/request.h"
#include "streams/debugger/session.h"

void emit_session(struct buffer *out, const struct session *session);
void emit_session_id(struct buffer *out, const char *key, const struct session *session);

/* Into an open object. `session` finds the finding's node, and may be NULL. */
void emit_finding_members(struct buffer *out, const struct finding *finding, const struct session *session);

void emit_findings(struct buffer *out, const char *key, const struct session *session);
void emit_hit(struct buffer *out, const char *key, const struct hit *hit);

/* Serves both APIs. */
enum outcome delete_session(struct request *req);
