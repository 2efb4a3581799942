/* How far a reading of whole dumps has come, and what it had to leave out. */
#pragma once

#include "streams/dumps/listing.h"

/* All zeros is the start. */
struct tally {
    bool is_done;
    size_t folders, folders_done; /* one for each rank and step */
    uint64_t tensors, bytes;
    uint64_t unreadable;
    VECTOR(char *) faults; /* the first few, in words */
};

PRINTF_LIKE(3, 4) void tally_add_faults(struct tally *tally, uint64_t count, const char *format, ...);

/* `side` tells two dumps apart, and may be empty. */
void tally_add_listing(struct tally *tally, const char *side, const struct listing *listing);
void tally_add_unreadable(struct tally *tally, const char *side, const struct listing *listing,
                          const struct dumped_tensor *tensor, const struct error *why);
void tally_free(struct tally *tally);
