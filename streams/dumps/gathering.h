/* Fills a listing from the disk. For listing.c alone. */
#pragma once

#include "streams/dumps/listing.h"

struct gathering *gathering_new(struct listing *listing);
bool gathering_step(struct gathering *gathering); /* true while there is more to do */
void gathering_free(struct gathering *gathering); /* accepts NULL */

/* A tensor's key in `by_slot` is its own first two fields. */
static inline struct span slot_key(const struct dumped_tensor *tensor)
{
    return (struct span){ (const char *)tensor, offsetof(struct dumped_tensor, root) };
}
