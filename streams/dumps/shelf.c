#include "streams/dumps/shelf.h"

static bool is_of(const struct listing *listing, const struct dump_rank *rank, int64_t iteration)
{
    return listing && listing->rank == rank && listing->iteration == iteration;
}

static struct listing *move_to_front(struct shelf *shelf, const struct dump_rank *rank, int64_t iteration)
{
    size_t at = 0;
    while (at + 1 < COUNT_OF(shelf->listings) && !is_of(shelf->listings[at], rank, iteration))
        at++;
    struct listing *listing = shelf->listings[at];
    if (!is_of(listing, rank, iteration)) {
        listing_release(listing);
        listing = listing_new(shelf->dump, rank, iteration, false);
    }
    for (; at; at--)
        shelf->listings[at] = shelf->listings[at - 1];
    return shelf->listings[0] = listing;
}

bool shelf_take(struct shelf *shelf, const struct dump_rank *rank, int64_t iteration, struct listing **held)
{
    if (!is_of(*held, rank, iteration)) {
        listing_release(*held);
        *held = listing_pin(move_to_front(shelf, rank, iteration));
    }
    return listing_is_ready(*held);
}

void shelf_clear(struct shelf *shelf)
{
    for (size_t i = 0; i < COUNT_OF(shelf->listings); i++)
        listing_release(shelf->listings[i]);
    *shelf = (struct shelf){ shelf->dump };
}
