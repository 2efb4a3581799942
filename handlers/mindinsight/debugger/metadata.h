/* A session's metadata in MindInsight's shapes, and the events that carry it. */
#pragma once

#include "base/emit.h"
#include "reactor/request.h"
#include "streams/debugger/session.h"

/* Which members to write. */
enum metadata_parts {
    METADATA_STATE = 1,
    METADATA_STEP = 2,
    METADATA_RECHECK = 4,
    METADATA_VERSION = 8,
    METADATA_REST = 16,
    METADATA_SHORT = METADATA_STATE | METADATA_RECHECK,
    METADATA_FULL = 31,
};

void metadata_emit_members(struct buffer *out, const struct session *session, unsigned parts);

/* The member "metadata". */
void metadata_emit(struct buffer *out, const struct session *session, unsigned parts);

/* Replies with an object that has only that member. */
enum outcome metadata_reply(struct request *req, unsigned parts);
