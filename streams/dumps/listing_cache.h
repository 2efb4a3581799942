/* The few listings that a session has used last. */
#pragma once

#include "streams/dumps/listing.h"

/* All zeros but for the dump is empty. */
struct listing_cache {
    const struct dump *dump;
    struct listing *listings[8]; /* the latest first */
};

/* Makes `*held`, which is NULL or the caller's reference, the listing of that iteration. */
enum outcome listing_cache_take(struct listing_cache *listings, const struct dump_rank *rank,
                                int64_t iteration, struct listing **held);
void listing_cache_clear(struct listing_cache *listings);
