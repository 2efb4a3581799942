/* A ValueProto in protobuf's text form, as MindInsight shows attributes. The work is quadratic in the
 * nesting, so keep to values of at most GRAPH_MAX_SHOWN_VALUE bytes. */
#pragma once

#include "proto/graph.h"

/* False if the value is damaged at any level, or nested too deeply. One too large to show passes. */
bool graph_text_check(struct span value, enum graph_dialect dialect);

/* Appends the text of a value that passed the check. */
void graph_text_print(struct buffer *out, struct span value, enum graph_dialect dialect);
