/* NODE and its parts, as docs/api/inspection.md has them. */
#pragma once

#include "handlers/api/inspect/staged.h"
#include "proto/stack.h"

enum node_detail { AS_DECLARED, WITH_STATISTICS };

/* Leaves the object open, for the caller to add to and end. */
void node_json_open(struct staged_request *staged, const char *key, struct graph_ref ref,
                    enum node_detail detail);

void node_json(struct staged_request *staged, const char *key, struct graph_ref ref, enum node_detail detail);

void node_json_kind(struct buffer *out, const char *key, struct graph_ref ref);
void node_json_frame(struct buffer *out, const char *key, const struct stack_frame *frame);

/* Either may be null. `slot` is NULL for no slot. */
void node_json_dtype(struct buffer *out, const char *key, const struct graph_slot *slot);
void node_json_shape(struct buffer *out, const char *key, const struct graph_slot *slot);
