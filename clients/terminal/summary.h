/* The lines that sum up a job's report. */
#pragma once

#include "clients/terminal/text.h"

/* "watched 20 steps: 1 error, 2 notes." */
void summary_describe_counts(struct buffer *out, const json_t *report);

/* What was not watched or not checked, a line for each. */
void summary_describe_gaps(struct buffer *out, const json_t *report);

/* Both, with a line for each error and warning between them. */
void summary_describe(struct buffer *out, const json_t *report);
