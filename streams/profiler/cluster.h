/* Ranks that train together: how the work is split, their links, and which of them stand out.
 * The functions follow turn.h. */
#pragma once

#include "streams/profiler/figures.h"
#include "streams/profiler/files.h"
#include "streams/profiler/profile.h"

enum cluster_mode { DATA_PARALLEL, MODEL_PARALLEL, PIPELINE_PARALLEL, CLUSTER_MODE_COUNT };
extern const char *const CLUSTER_MODE_NAMES[CLUSTER_MODE_COUNT];

/* What the names of the analysis files say. */
struct cluster {
    enum cluster_mode mode;
    int64_t stages, size;
    struct span stem; /* such a name, up to the rank; empty if there is none */
};

const struct cluster *cluster_of(struct profile *profile);
int64_t cluster_stage_of(const struct cluster *cluster, int64_t rank); /* from 1 */

/* The rank's CLUSTER_FILE, as profile_load gives it. */
const struct parsed_file *cluster_analysis(struct profile *profile, const struct cluster *cluster,
                                           struct span rank, const struct error_kind *if_absent);

/* Finds the row of an HCCL_FILE for a step, or for 0 the means; NULL if there is none. */
bool cluster_find_step(struct turn *turn, const struct parsed_file *hccl, int64_t step,
                       const struct cell **row);

/* Appends the links in such a row to a sheet of these columns. */
enum { LINK_ENDS, LINK_TYPE, LINK_MS, LINK_KB, LINK_BANDWIDTH, LINK_WIDTH };
bool cluster_add_links(struct turn *turn, const struct cell *row, struct sheet *links);

/* A figure of a FLOPS_SUMMARY_FILE: "FLOPs" or "FLOPS". Newer files split each in two. */
double cluster_flops(const struct parsed_file *summary, const char *figure);

#define CLUSTER_SPREAD_LIMIT 0.2 /* how far one rank, link or stage may be from the mean */
#define CLUSTER_SHARE_LIMIT 0.1  /* how much of a step may go to communication */

/* The worst case of one kind, where it is over its limit. Otherwise `share` is 0. */
struct outlier {
    double share, value;
    int64_t who; /* the rank, or the stage */
};

struct slow_link {
    struct span type, source, destination;
    double share, bandwidth;
};

struct cluster_findings {
    enum cluster_mode mode;
    struct outlier step_interval, flops_per_second;
    struct outlier communication, between_stages, within_stage, stage_flops;
    struct slow_link *links;
    size_t link_count;
};

const struct cluster_findings *cluster_examine(struct profile *profile);
