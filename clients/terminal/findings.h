/* Findings, as people read them. Their JSON is described in docs/api/jobs.md. */
#pragma once

#include "clients/terminal/text.h"

/* What the reader cannot tell from the lines around a finding. */
enum { FINDING_SHOW_STEP = 1, FINDING_SHOW_RANK = 2 };

/*     error[inf]: Inf first appears in the backward of sqrt, train.py:20 (step 7, rank 1)
 *         distance = (a - b).pow(2).sum(1).sqrt()
 *     Its input is finite, and has 1 zero at [13].                                          */
void finding_describe(struct buffer *out, const json_t *finding, unsigned show);
void finding_describe_head(struct buffer *out, const json_t *finding, unsigned show); /* the first line */

/* Whether it only caught a fault from another rank, which an earlier one of `findings` tells of. */
bool finding_is_echo(const json_t *findings, const json_t *finding);

/* Each finding of an array, with blank lines between. */
void findings_describe(struct buffer *out, const json_t *findings, unsigned show);

/* The first few, close together. `step` is the one that the reader has just been told, or 0. */
void findings_describe_news(struct buffer *out, const json_t *findings, long long step, bool has_ranks);

/* "FILE:LINE", with a file below the current folder named from there. */
void finding_describe_source(struct buffer *out, const char *file, long long line);

/* "tensor_too_large: max_gt 1 (was 4.5)", for a watchpoint or for the "watchpoint" of a hit. Not escaped. */
void finding_describe_watchpoint(struct buffer *plain, const json_t *watchpoint);

/* Those of `findings` that are not among `known`. The caller owns the array. */
json_t *findings_without(const json_t *findings, const json_t *known);
