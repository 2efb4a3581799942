/* How far a reading of whole dumps has come, and what it had to leave out. */
#pragma once

#include "streams/dumps/listing.h"

/* All zeros is the start. */
struct progress {
    bool is_done;
    size_t folders, folders_done; /* one for each rank and step */
    uint64_t tensors, bytes;
    uint64_t unreadable;
    uint64_t missing;      /* they were not dumped, where others like them were */
    VECTOR(char *) faults; /* the first few, in words */
};

/* Adds to `unreadable` or `missing`, with the reason. */
PRINTF_LIKE(4, 5)
void progress_add(struct progress *progress, uint64_t *total, uint64_t count, const char *format, ...);

/* `side` tells two dumps apart, and may be empty. */
void progress_add_listing(struct progress *progress, const char *side, const struct listing *listing);
void progress_add_unreadable(struct progress *progress, const char *side, const struct listing *listing,
                             const struct dumped_tensor *tensor, const struct error *why);
void progress_free(struct progress *progress);
