/* Groups the ranks that do the same thing at the same place. docs/api/jobs.md has the JSON. */
#pragma once

#include "base/buffer.h"
#include "streams/jobs/world.h"

/* Rising ranks as text, such as "0, 2-511". All zeros is empty. */
struct rank_list {
    struct buffer text;
    size_t count, ranges;
    size_t first, range_first, last;
};

void stacks_list_rank(struct rank_list *list, size_t id);

/* Writes "ranks", "count" and "rank", which is the first, into an open object. Frees the list. */
void stacks_emit_ranks(struct buffer *out, struct rank_list *list);

/* Writes "groups" and "group_count" into an open object. The culprits of a hang come first, and then the
 * smallest groups, but the largest is always among the `most`. A rank's stack is shown if it came with its
 * last report, or after `since`. */
void stacks_emit(struct buffer *out, const struct world *world, double since, size_t most);
