#include "base/heap.h"

static bool precedes(const struct heap *heap, uint32_t a, uint32_t b)
{
    return heap->precedes ? heap->precedes(heap->context, a, b) : a < b;
}

void heap_push(struct heap *heap, uint32_t id)
{
    size_t at = VECTOR_PUSH(&heap->ids, id);
    uint32_t *ids = heap->ids.items;
    for (; at && precedes(heap, id, ids[(at - 1) / 2]); at = (at - 1) / 2)
        ids[at] = ids[(at - 1) / 2];
    ids[at] = id;
}

uint32_t heap_pop(struct heap *heap)
{
    size_t at = 0, count = --heap->ids.count;
    uint32_t *ids = heap->ids.items, first = ids[0], last = ids[count];
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && precedes(heap, ids[child + 1], ids[child]);
        if (!precedes(heap, ids[child], last))
            break;
        ids[at] = ids[child];
    }
    ids[at] = last;
    return first;
}
