/* Writes the fields of a GraphProto's NodeProto, in the dialect of imported graphs. */
#pragma once

#include "proto/graph.h"

/* Inputs name an operator by its `id`. Its scope is what precedes the last slash of `name`. */
void graph_writer_identity(struct buffer *out, uint32_t id, struct span name, struct span op_type);
void graph_writer_input(struct buffer *out, uint32_t id, bool is_control);
void graph_writer_outputs(struct buffer *out, const struct graph_slot *slots, size_t count);

/* A name or text that is too long to be shown is cut short with an ellipsis. */
void graph_writer_attribute(struct buffer *out, struct span name, struct span text);
