/* Conditions, watchpoints and hits in MindInsight's shapes. */
#pragma once

#include "base/emit.h"
#include "streams/debugger/session.h"

void emit_watchpoints(struct buffer *out, const char *key, const struct session *session);

/* The list of one tensor's hits, by watchpoint. */
void emit_tensor_hits(struct buffer *out, const char *key, const struct hits *hits, struct graph_ref leaf,
                      size_t slot);
bool tensor_has_hits(const struct hits *hits, struct graph_ref leaf, size_t slot);

/* The conditions that the session offers now. */
void emit_collections(struct buffer *out, const char *key, const struct session *session);
