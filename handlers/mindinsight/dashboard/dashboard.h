/* What the replies about runs, lineage and explanations have in common. */
#pragma once

#include "handlers/api/runs/tags.h"
#include "handlers/mindinsight/dashboard/bins.h"
#include "handlers/mindinsight/routes.h"
#include "reactor/query.h"

/* Reads `offset`, a page's number, and `limit`, and narrows the names to that page. */
bool dashboard_page(struct request *req, struct names *names);

/* As YYYY-MM-DD HH:MM:SS in this machine's zone. */
void dashboard_emit_time(struct buffer *out, const char *key, double seconds);

/* Opens a sample's object with its `wall_time` and `step`. */
void dashboard_begin_sample(struct buffer *out, int64_t step, double time);

/* [[left, width, count]] */
void dashboard_emit_bins(struct buffer *out, const char *key, const struct bins *bins, const double *counts);

/* "loss" for MindInsight's "loss/scalar". Its `ptr` is NULL for a tag of another kind. */
struct span dashboard_tag_name(struct span tag, enum tag_kind kind);

/* The tag that `train_id` and `tag` name, in MindInsight's way. */
struct tag *dashboard_tag(struct request *req, enum tag_kind kind);

/* The ids of the runs that `date_of` gives a number for, newest first. It gives NaN for the others. */
struct names dashboard_newest_runs(struct arena *arena, struct runs *runs,
                                   double (*date_of)(const struct run *));
double dashboard_date_of(const struct run *run);
