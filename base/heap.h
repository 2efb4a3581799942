/* Gives back numbers in order, one at a time: a sort that can stop half way. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

/* All zeros is an empty heap that gives the least number first. */
struct heap {
    VECTOR(uint32_t) ids;
    bool (*precedes)(void *context, uint32_t a, uint32_t b); /* for another order */
    void *context;
};

void heap_push(struct heap *heap, uint32_t id);
uint32_t heap_pop(struct heap *heap); /* it must not be empty */

static inline void heap_free(struct heap *heap)
{
    VECTOR_FREE(&heap->ids);
}
