#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"

void *memory_or_abort(void *memory)
{
    if (!memory) {
        log_error("out of memory");
        abort();
    }
    return memory;
}

#define HUGE_PAGE (2 * MIB)

/* Linux aligns a mapping for huge pages only if its length is a multiple of theirs. Malloc adds a header. */
static size_t filling_huge_pages(size_t size)
{
    enum { HEADER = 64 };
    return size < HUGE_PAGE ? size : ((size + HEADER - 1) | (HUGE_PAGE - 1)) + 1 - HEADER;
}

/* A large block is filled with a few page faults in place of thousands. The whole of its mapping is advised,
 * since realloc could not move one that was split. */
static void *with_huge_pages(void *memory, size_t size)
{
    if (size >= HUGE_PAGE) {
        size_t lead = (uintptr_t)memory % (size_t)getpagesize();
        madvise((char *)memory - lead, lead + malloc_usable_size(memory), MADV_HUGEPAGE);
    }
    return memory;
}

void *xmalloc(size_t size)
{
    return memory_or_abort(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
    return memory_or_abort(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xrealloc(void *old, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 4)
        memory_or_abort(NULL);
    return with_huge_pages(memory_or_abort(realloc(old, filling_huge_pages(MAX(total, 1)))), total);
}

char *xstrdup(const char *text)
{
    return memory_or_abort(strdup(text));
}

char *xformat(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return memory_or_abort(length < 0 ? NULL : text);
}

void memory_prefer_mappings(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, MIB); /* which glibc would otherwise raise to 32 MiB as it goes */
    mallopt(M_TRIM_THRESHOLD, 2 * MIB);
#endif
}

void memory_trim(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
