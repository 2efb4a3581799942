/* NODE and its parts, as docs/api/inspection.md has them. */
#pragma once

#include "handlers/api/inspect/staged.h"
#include "proto/stack.h"

enum node_detail { AS_DECLARED, WITH_STATISTICS };

/* Leaves the object open, for the caller to add to and end. */
void emit_node_members(struct staged_request *staged, const char *key, struct graph_ref ref,
                       enum node_detail detail);

void emit_node(struct staged_request *staged, const char *key, struct graph_ref ref, enum node_detail detail);

void emit_node_kind(struct buffer *out, const char *key, struct graph_ref ref);
void emit_source_frame(struct buffer *out, const char *key, const struct stack_frame *frame);

/* Either may be null. `slot` is NULL for no slot. */
void emit_slot_dtype(struct buffer *out, const char *key, const struct graph_slot *slot);
void emit_slot_shape(struct buffer *out, const char *key, const struct graph_slot *slot);
