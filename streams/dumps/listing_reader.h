/* Fills a listing from the disk. For listing.c alone. */
#pragma once

#include "streams/dumps/listing.h"

struct listing_reader *listing_reader_new(struct listing *listing);
enum outcome listing_reader_step(struct listing_reader *reader);
void listing_reader_free(struct listing_reader *reader); /* accepts NULL */

/* A tensor's key in `by_slot` is its own first two fields. */
static inline struct span listing_reader_key(const struct dumped_tensor *tensor)
{
    return (struct span){ (const char *)tensor, offsetof(struct dumped_tensor, root) };
}
