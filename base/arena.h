/* Memory with one lifetime and one release. All zeros is an empty arena with no limit. */
#pragma once

#include "base/buffer.h"

struct arena {
    size_t limit; /* the most that arena_try_alloc lets `used` reach; 0 for no limit */
    size_t used;
    struct arena_block *blocks;
    struct arena_cleanup *cleanups;
    char *free_at;
    size_t free_len;
};

/* Zeroed and aligned. Use the second where a peer chooses the size: it gives NULL past the limit. */
NEVER_NULL void *arena_alloc(struct arena *arena, size_t count, size_t size);
void *arena_try_alloc(struct arena *arena, size_t count, size_t size);

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))

/* These results are followed by a NUL, so `ptr` is a C string too. */
struct span arena_copy(struct arena *arena, struct span bytes);
struct span arena_take(struct arena *arena, struct buffer *buffer); /* a copy; it frees the buffer */
PRINTF_LIKE(2, 3) struct span arena_format(struct arena *arena, const char *format, ...);

/* Runs `cleanup(subject)` at release, the latest first. */
void arena_defer(struct arena *arena, void (*cleanup)(void *), void *subject);

/* Frees whatever the pointer at that address then points to, such as a vector's items or a buffer's data. */
void arena_own(struct arena *arena, void *address_of_pointer);

/* Frees everything. The arena keeps its limit and can be used again. */
void arena_release(struct arena *arena);
