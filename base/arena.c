#include "base/arena.h"

#include <stdalign.h>
#include <sys/mman.h>

enum { SMALLEST_BLOCK = 480, LARGEST_BLOCK = 64 * 1024 };

/* An arena that has come this far takes a huge page at a time, for one page fault in place of hundreds. */
#define HUGE_FROM (4 * MIB)
#define HUGE_BLOCK (2 * MIB - sizeof(struct arena_block))

struct arena_block {
    struct arena_block *next;
    alignas(max_align_t) char data[];
};

struct arena_cleanup {
    struct arena_cleanup *next;
    void (*run)(void *);
    void *subject;
};

static char *add_block(struct arena *arena, size_t size)
{
    size_t whole = sizeof(struct arena_block) + size;
    struct arena_block *block = size == HUGE_BLOCK ? aligned_alloc(whole, whole) : malloc(whole);
    if (!block)
        return NULL;
    if (size == HUGE_BLOCK)
        madvise(block, whole, MADV_HUGEPAGE);
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

static char *carve(struct arena *arena, size_t size, size_t alignment)
{
    size_t padding = -(uintptr_t)arena->free_at & (alignment - 1);
    if (!arena->free_at || size + padding > arena->free_len) {
        size_t block_size = MIN(MAX(arena->used, SMALLEST_BLOCK), LARGEST_BLOCK);
        if (size > block_size / 2) { /* a block of its own, so the rest of the current one is not wasted */
            arena->used += size;
            return add_block(arena, size);
        }
        if (arena->used >= HUGE_FROM)
            block_size = HUGE_BLOCK;
        char *block = add_block(arena, block_size);
        if (!block)
            return NULL;
        arena->free_at = block;
        arena->free_len = block_size;
        padding = 0;
    }
    char *memory = arena->free_at + padding;
    arena->free_at = memory + size;
    arena->free_len -= padding + size;
    arena->used += padding + size;
    return memory;
}

static void *zeroed(struct arena *arena, size_t count, size_t size, size_t limit)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > limit || arena->used > limit - total)
        return NULL;
    char *memory = carve(arena, total, alignof(max_align_t));
    return memory ? memset(memory, 0, total) : NULL;
}

void *arena_try_alloc(struct arena *arena, size_t count, size_t size)
{
    return zeroed(arena, count, size, arena->limit ? arena->limit : SIZE_MAX / 2);
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    return memory_or_abort(zeroed(arena, count, size, SIZE_MAX / 2));
}

struct span arena_copy(struct arena *arena, struct span bytes)
{
    char *copy = memory_or_abort(carve(arena, bytes.len + 1, 1));
    if (bytes.len)
        memcpy(copy, bytes.ptr, bytes.len);
    copy[bytes.len] = '\0';
    return (struct span){ copy, bytes.len };
}

struct span arena_take(struct arena *arena, struct buffer *buffer)
{
    struct span copy = arena_copy(arena, buffer_span(buffer));
    buffer_free(buffer);
    return copy;
}

struct span arena_format(struct arena *arena, const char *format, ...)
{
    struct buffer text = { 0 };
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    return arena_take(arena, &text);
}

void arena_defer(struct arena *arena, void (*cleanup)(void *), void *subject)
{
    struct arena_cleanup *entry = ARENA_NEW(arena, struct arena_cleanup);
    *entry = (struct arena_cleanup){ arena->cleanups, cleanup, subject };
    arena->cleanups = entry;
}

void arena_release(struct arena *arena)
{
    for (struct arena_cleanup *each = arena->cleanups; each; each = each->next)
        each->run(each->subject);
    struct arena_block *block = arena->blocks;
    *arena = (struct arena){ .limit = arena->limit }; /* first, since an arena may live in its own block */
    while (block) {
        struct arena_block *next = block->next;
        free(block);
        block = next;
    }
}

static void free_target(void *address_of_pointer)
{
    free(*(void **)address_of_pointer);
}

void arena_own(struct arena *arena, void *address_of_pointer)
{
    arena_defer(arena, free_target, address_of_pointer);
}
