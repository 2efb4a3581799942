/* The pieces that several commands print. The JSON is that of docs/api/inspection.md. */
#pragma once

#include "clients/terminal/text.h"

/* "[32, 120]"; a size that is not known is "?". */
void describe_shape(struct buffer *out, const json_t *shape);

/* "float32 [32, 120]", for anything that has "dtype" and "shape". */
void describe_type(struct buffer *out, const json_t *slot);

/* "16 NaN, 3 zero, finite from -1.2 to 0.9, mean 0.01". */
void describe_statistics(struct buffer *out, const json_t *statistics);

/* A slot's type, and its statistics if they were fetched. */
void describe_slot(struct buffer *out, const json_t *slot);

/* "[MatMul] Default/fc/MatMul-op7", marked if it has hits. */
void describe_node(struct buffer *out, const json_t *node, bool with_type);

/* A node and each of its slots, on lines of their own. */
void describe_node_slots(struct buffer *out, int indent, const json_t *node);

/* "net.py:41" and the code below it. Nothing for a null frame. */
void describe_frame(struct buffer *out, int indent, const json_t *frame);

void describe_watchpoint(struct buffer *out, const json_t *watchpoint);

/* One line: the tensor, and the watchpoint that it hit. */
void describe_hit(struct buffer *out, const json_t *hit, bool with_id);

/* One element's value, with as many digits as tell it from the next of its type. */
void describe_exactly(struct buffer *out, const json_t *value, const char *dtype);

/* What the graph declares; negative if a size is not known. */
double describe_slot_bytes(const json_t *slot);
