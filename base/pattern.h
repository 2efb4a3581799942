/* Regular expressions, in PCRE2's dialect, over bytes. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct pattern;

/* NULL with BAD_VALUE if the text is no regular expression. */
struct pattern *pattern_compile(struct span text, struct error *err);
void pattern_free(struct pattern *pattern); /* accepts NULL */

/* Appends the subject with each match replaced, where $1 is a group. False if that was too costly. */
bool pattern_replace(struct pattern *pattern, struct span subject, const char *replacement,
                     struct buffer *out);

enum pattern_result { PATTERN_ABSENT, PATTERN_FOUND, PATTERN_TOO_COSTLY };

/* Looks for the first match at or after `from`. `match` may be NULL. The work is bounded, so a pattern that
 * backtracks without end costs a fraction of a millisecond. */
enum pattern_result pattern_find(struct pattern *pattern, struct span subject, size_t from,
                                 struct span *match);
