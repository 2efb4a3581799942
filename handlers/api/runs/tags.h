/* A run's tags and settings, as both APIs list them. */
#pragma once

#include "handlers/api/long_reply.h"
#include "handlers/api/runs/lookup.h"
#include "streams/runs/graph_tags.h"

/* The run's tags of a kind as a list, each followed by "/KIND". */
void tags_emit(struct buffer *out, const char *key, struct run *run, enum tag_kind kind);
void tags_emit_graphs(struct buffer *out, const char *key, const struct run *run, enum graph_mode mode,
                      enum graph_offer offer, const char *favourite); /* that file goes first; may be NULL */

extern const char *const GRAPH_KIND_NAMES[GRAPH_MODES];
