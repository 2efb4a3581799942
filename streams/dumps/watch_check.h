/* Evaluates a rank's watchpoints at one step: each watched tensor in one pass over its file. */
#pragma once

#include "streams/debugger/command.h"
#include "streams/debugger/hits.h"
#include "streams/dumps/listing_cache.h"
#include "streams/dumps/reading.h"
#include "streams/tensor/check.h"

typedef VECTOR(struct command *) watch_sets; /* by id */

/* Begin with the first four fields set. */
struct watch_check {
    struct listing_cache *listings;
    const struct dump_rank *rank;
    const watch_sets *sets;
    int64_t iteration;

    struct hits hits; /* in the order that the tensors were made */

    struct listing *listing, *previous_listing;
    size_t next;                      /* the tensor at hand */
    VECTOR(struct command *) applied; /* the sets that cover it */
    struct check *check;
    struct reading current, previous;
};

enum outcome watch_check_step(struct watch_check *watch);
void watch_check_free(struct watch_check *watch);
