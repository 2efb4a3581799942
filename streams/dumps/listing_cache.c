#include "streams/dumps/listing_cache.h"

static bool is_of(const struct listing *listing, const struct dump_rank *rank, int64_t iteration)
{
    return listing && listing->rank == rank && listing->iteration == iteration;
}

static struct listing *move_to_front(struct listing_cache *listings, const struct dump_rank *rank,
                                     int64_t iteration)
{
    size_t at = 0;
    while (at + 1 < COUNT_OF(listings->listings) && !is_of(listings->listings[at], rank, iteration))
        at++;
    struct listing *listing = listings->listings[at];
    if (!is_of(listing, rank, iteration)) {
        listing_release(listing);
        listing = listing_new(listings->dump, rank, iteration, false);
    }
    for (; at; at--)
        listings->listings[at] = listings->listings[at - 1];
    return listings->listings[0] = listing;
}

enum outcome listing_cache_take(struct listing_cache *listings, const struct dump_rank *rank,
                                int64_t iteration, struct listing **held)
{
    if (!is_of(*held, rank, iteration)) {
        listing_release(*held);
        *held = listing_pin(move_to_front(listings, rank, iteration));
    }
    return listing_step(*held);
}

void listing_cache_clear(struct listing_cache *listings)
{
    for (size_t i = 0; i < COUNT_OF(listings->listings); i++)
        listing_release(listings->listings[i]);
    *listings = (struct listing_cache){ listings->dump };
}
