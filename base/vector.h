/* A growable array of any type. All zeros is an empty one; pointers into it last until it next grows. */
#pragma once

#include <string.h>

#include "base/memory.h"

#define VECTOR(type)  \
    struct {          \
        type *items;  \
        size_t count; \
        size_t room;  \
    }

static inline void *vector_grown(void *items, size_t *room, size_t wanted, size_t item_size)
{
    if (items && wanted <= *room)
        return items;
    *room = MAX(wanted, MAX(*room * 2, 4));
    return xrealloc(items, *room, item_size);
}

#define VECTOR_RESERVE(v, wanted) \
    ((v)->items = vector_grown((v)->items, &(v)->room, (wanted), sizeof *(v)->items))

/* Appends the value, which must not be read from the vector itself. */
#define VECTOR_PUSH(v, ...) \
    (VECTOR_RESERVE(v, (v)->count + 1), (v)->items[(v)->count] = (__VA_ARGS__), (v)->count++)

/* Appends a zeroed item and gives its address. */
#define VECTOR_ADD(v)                   \
    (VECTOR_RESERVE(v, (v)->count + 1), \
     (__typeof__((v)->items))memset(&(v)->items[(v)->count++], 0, sizeof *(v)->items))

#define VECTOR_REMOVE(v, index) \
    ((v)->count--,              \
     memmove(&(v)->items[index], &(v)->items[(index) + 1], ((v)->count - (index)) * sizeof *(v)->items))

/* qsort may not be given the NULL of an empty vector. */
#define VECTOR_SORT(v, compare) \
    ((v)->count ? qsort((v)->items, (v)->count, sizeof *(v)->items, compare) : (void)0)

#define VECTOR_LAST(v) (&(v)->items[(v)->count - 1])
#define VECTOR_FREE(v) (free((v)->items), (v)->items = NULL, (v)->count = (v)->room = 0)

// NOLINTBEGIN(bugprone-macro-parentheses): `i` and `item` are declared here
/* The first `i` from `first` for which the test fails, or `end`. It must fail for all later ones too. */
#define BISECT(i, first, end, comes_before)                \
    ({                                                     \
        size_t i##_low = (first), i##_high = (end);        \
        while (i##_low < i##_high) {                       \
            size_t i = i##_low + (i##_high - i##_low) / 2; \
            if (comes_before)                              \
                i##_low = i + 1;                           \
            else                                           \
                i##_high = i;                              \
        }                                                  \
        i##_low;                                           \
    })

/* `item` points at each item in turn. */
#define VECTOR_FOREACH(item, v) \
    for (__auto_type item = (v)->items; item && item < (v)->items + (v)->count; item++)

/* The address of the first item that passes, or NULL. The second gives the item, a pointer. */
#define VECTOR_FIND(item, v, test)                    \
    ({                                                \
        __auto_type item = (v)->items;                \
        size_t item##_left = (v)->count;              \
        for (; item##_left && !(test); item##_left--) \
            item++;                                   \
        item##_left ? item : NULL;                    \
    })
#define VECTOR_FIND_POINTER(item, v, test)                  \
    ({                                                      \
        __auto_type item##_at = VECTOR_FIND(item, v, test); \
        item##_at ? *item##_at : NULL;                      \
    })
#define VECTOR_ANY(item, v, test) (VECTOR_FIND(item, v, test) != NULL)

/* Frees a vector of pointers, after giving each of them to `release`. */
#define VECTOR_RELEASE(v, release)   \
    do {                             \
        VECTOR_FOREACH (released, v) \
            release(*released);      \
        VECTOR_FREE(v);              \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)
