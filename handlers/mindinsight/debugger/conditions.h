/* Conditions, watchpoints and hits in MindInsight's shapes. */
#pragma once

#include "base/emit.h"
#include "streams/debugger/session.h"

void conditions_emit_watchpoints(struct buffer *out, const char *key, const struct session *session);

/* The list of one tensor's hits, by watchpoint. */
void conditions_emit_hits(struct buffer *out, const char *key, const struct hits *hits, struct graph_ref leaf,
                          size_t slot);
bool conditions_were_hit(const struct hits *hits, struct graph_ref leaf, size_t slot);

/* The conditions that the session offers now. */
void conditions_emit_collections(struct buffer *out, const char *key, const struct session *session);
