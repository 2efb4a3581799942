/* What the replies about runs, lineage and explanations have in common. */
#pragma once

#include "base/emit.h"
#include "handlers/api/long_reply.h"
#include "handlers/api/runs/lookup.h"
#include "handlers/mindinsight/dashboard/bins.h"
#include "streams/runs/graph_tags.h"

/* Begins and ends a reply of the form {"key": [...]}. Other members may come first, by hand. */
void begin_list_reply(struct request *req, const char *key);
enum outcome end_list_reply(struct request *req);

/* Reads `offset`, a page's number, and `limit`, and narrows the names to that page. */
bool query_page(struct request *req, struct names *names);

/* The object, or {} for NULL. */
void emit_members(struct buffer *out, const char *key, const json_t *object);

/* As YYYY-MM-DD HH:MM:SS in this machine's zone. */
void emit_local_time(struct buffer *out, const char *key, double seconds);

/* Opens a sample's object with its `wall_time` and `step`. */
void emit_sample_head(struct buffer *out, int64_t step, double time);

/* [[left, width, count]] */
void emit_bins(struct buffer *out, const char *key, const struct bins *bins, const double *counts);

/* The run's tags of a kind as a list, each followed by "/KIND" if asked. */
void emit_tags(struct buffer *out, const char *key, struct run *run, enum tag_kind kind, bool with_kind);
void emit_graph_tags(struct buffer *out, const char *key, const struct run *run, enum graph_mode mode,
                     enum graph_offer offer, const char *favourite); /* that file goes first; may be NULL */

extern const char *const GRAPH_KIND_NAMES[GRAPH_MODES];
