/* The parsed files of all profiles, shared between requests and kept within a budget. */
#pragma once

#include "base/map.h"
#include "streams/profiler/parsed_file.h"

#define STORE_CACHE_BYTES (256 * MIB) /* the least recently used go first, but the latest always stays */
#define STORE_MAX_BYTES (2 * GIB)     /* with those in use; past it, reading fails */

/* All zeros is an empty store. It must not move. */
struct store {
    struct map files;
    TAILQ_HEAD(, parsed_file) by_age;
    size_t bytes;
};

/* The file for this kind and path, pinned. One whose stamp differs is replaced by a new one, which has a
 * NULL `name` and is for the caller to set up. */
struct parsed_file *store_acquire(struct store *store, const struct file_kind *kind, const char *path,
                                  uint64_t stamp);
void store_release(struct parsed_file *parsed); /* accepts NULL */

/* Call it after each turn of reading. It sets the file's error if there is no room. */
void store_account(struct parsed_file *parsed);

/* Forgets every parsed. Those that are pinned live on until they are released. */
void store_clear(struct store *store);
