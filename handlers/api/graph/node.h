/* One Node in JSON, written in parts since its edges can be many. For handlers/graph/ alone. */
#pragma once

#include "handlers/api/graph/json.h"

enum node_part {
    PART_HEAD,
    PART_INPUT,
    PART_OUTPUT,
    PART_PROXY_INPUT,
    PART_PROXY_OUTPUT,
    PART_END,
};

/* All zeros but for `joint` is a writer at the start of a node. */
struct node_writer {
    bool joint;
    enum node_part part;
    size_t edge;
    node_id last_proxy;
    ptrdiff_t effort;   /* what the caller still allows, in bytes written or so */
    struct buffer text; /* scratch, which the caller frees */
};

/* Goes on until the effort is spent, or the node is written but for its closing brace. Then it is true, and
 * ready for the next node. */
bool node_write(struct node_writer *writer, struct buffer *out, struct graph_ref ref);

/* Opens a node's object with its name, type and is_dynamic_shape_node. */
void node_emit_head(struct buffer *out, struct graph_ref ref, bool joint);

/* A node's name as the view shows it. */
void node_emit_name(struct buffer *out, const char *key, struct graph_ref ref, bool joint);

void node_emit_frame(struct buffer *out, const struct stack_frame *frame);
