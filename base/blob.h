/* Counted bytes: built once by one owner, then shared unchanged and pinned by each reader.
 * A peer may choose the size, so growing one can fail. A large blob has a mapping of its own, which
 * grows without a copy, uses huge pages and goes straight back to the system. */
#pragma once

#include "base/arena.h"

struct blob {
    char *data; /* aligned for any element type */
    size_t len;
    size_t room;
    unsigned references;
};

struct blob *blob_new(void);
struct blob *blob_copy(struct span bytes);
struct blob *blob_pin(struct blob *blob);
void blob_release(struct blob *blob); /* accepts NULL */

/* Makes room for `total` bytes in all. `data` may move. False when memory is short. */
bool blob_reserve(struct blob *blob, size_t total);
bool blob_add(struct blob *blob, struct span bytes);

static inline struct span blob_span(const struct blob *blob)
{
    return (struct span){ blob->data ? blob->data : "", blob->len };
}

/* Releases whichever blob is at that address, if any, along with the arena. */
void blob_release_with(struct arena *arena, struct blob **address);
