#include "base/blob.h"

#include <sys/mman.h>

#define HUGE_PAGE (2 * MIB)

static bool is_mapped(size_t room)
{
    return room >= HUGE_PAGE;
}

/* Huge pages need an aligned address, which mmap does not promise. */
static char *map_aligned(size_t size)
{
    char *start = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t lead = -(uintptr_t)start & (HUGE_PAGE - 1);
    if (lead)
        munmap(start, lead);
    munmap(start + lead + size, HUGE_PAGE - lead);
    madvise(start + lead, size, MADV_HUGEPAGE);
    return start + lead;
}

static bool move_to_mapping(struct blob *blob, size_t room)
{
    char *home = map_aligned(room);
    if (!home)
        return false;
    if (!is_mapped(blob->room)) {
        if (blob->len)
            memcpy(home, blob->data, blob->len);
        free(blob->data);
    } else if (mremap(blob->data, blob->room, room, MREMAP_MAYMOVE | MREMAP_FIXED, home) == MAP_FAILED) {
        munmap(home, room);
        return false;
    }
    blob->data = home;
    blob->room = room;
    return true;
}

struct blob *blob_new(void)
{
    struct blob *blob = xcalloc(1, sizeof *blob);
    blob->references = 1;
    return blob;
}

struct blob *blob_copy(struct span bytes)
{
    struct blob *blob = blob_new();
    if (!blob_add(blob, bytes))
        abort();
    return blob;
}

struct blob *blob_pin(struct blob *blob)
{
    blob->references++;
    return blob;
}

void blob_release(struct blob *blob)
{
    if (!blob || --blob->references)
        return;
    if (is_mapped(blob->room))
        munmap(blob->data, blob->room);
    else
        free(blob->data);
    free(blob);
}

bool blob_reserve(struct blob *blob, size_t total)
{
    if (total <= blob->room)
        return true;
    if (is_mapped(total))
        return total < SIZE_MAX / 2 && move_to_mapping(blob, (total + HUGE_PAGE - 1) & ~(HUGE_PAGE - 1));
    char *grown = realloc(blob->data, total);
    if (grown) {
        blob->data = grown;
        blob->room = total;
    }
    return grown != NULL;
}

bool blob_add(struct blob *blob, struct span bytes)
{
    size_t total = blob->len + bytes.len;
    if (total > blob->room && !blob_reserve(blob, MAX(total, blob->room * 2)) && !blob_reserve(blob, total))
        return false;
    if (bytes.len)
        memcpy(blob->data + blob->len, bytes.ptr, bytes.len);
    blob->len = total;
    return true;
}

static void release_at(void *address)
{
    blob_release(*(struct blob **)address);
}

void blob_release_with(struct arena *arena, struct blob **address)
{
    arena_defer(arena, release_at, address);
}
