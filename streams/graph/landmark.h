/* Knows an operator again in the graph of an edited program.
 *
 * The number that ends an operator's name counts through the step, so one added operator changes all later
 * names. A landmark describes the operator in several ways, of which an edit seldom spoils more than a few.
 */
#pragma once

#include "streams/graph/graph.h"

/* Each is among the operators of one stem, and all but the last among those of one type. */
enum landmark_way {
    BY_CODE_AND_NEIGHBOURS,
    BY_CODE,
    BY_NEIGHBOURS,
    BY_USERS,
    BY_INPUTS,
    BY_STEM,
    LANDMARK_WAYS,
};

/* It is saved, so neither the ways nor their checksums may change. All zeros is none. */
struct landmark {
    struct landmark_place {
        uint32_t checksum; /* of the description */
        uint32_t index;    /* in the order of execution, */
        uint32_t count;    /* among this many operators that fit it */
    } places[LANDMARK_WAYS];
};

static inline bool landmark_exists(const struct landmark *landmark)
{
    return landmark->places[BY_STEM].count;
}

/* The operators of one graph by their descriptions. A scope is taken in when it is first asked about. */
struct landmark_index;

struct landmark_index *landmark_index_new(const struct graph *graph); /* which must outlive it */
void landmark_index_free(struct landmark_index *index);               /* accepts NULL */

struct landmark landmark_of(struct landmark_index *index, node_id node);

/* The operator that was called `name`, or NO_NODE. With no landmark, it must be the only one of its stem. */
node_id landmark_find(struct landmark_index *index, struct span name, const struct landmark *landmark);
