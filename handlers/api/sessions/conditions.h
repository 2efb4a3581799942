/* Conditions, watchpoints and hits as JSON, both ways. */
#pragma once

#include <jansson.h>

#include "base/emit.h"
#include "streams/debugger/session.h"

/* From {"id", "params": [{"name", "value"}]}. */
bool condition_read(const json_t *condition, struct watch_spec *spec, struct error *err);

/* Into an open object: "id", "watch_condition" and perhaps "name". `hit` may be NULL. */
void emit_spec_members(struct buffer *out, const struct watch_spec *spec, const struct hit *hit);

void emit_watchpoints(struct buffer *out, const char *key, const struct session *session);
void emit_hit(struct buffer *out, const char *key, const struct hit *hit);

/* The list of one tensor's hits, by watchpoint. */
void emit_tensor_hits(struct buffer *out, const char *key, const struct hits *hits, struct graph_ref leaf,
                      size_t slot);
bool tensor_has_hits(const struct hits *hits, struct graph_ref leaf, size_t slot);

/* The conditions that the session offers now. */
void emit_collections(struct buffer *out, const char *key, const struct session *session);
