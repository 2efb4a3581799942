/* Some elements of a tensor, seen as a tensor of their own, and a walk over them. */
#pragma once

#include "streams/tensor/tensor.h"

/* Offset and strides count elements. */
struct view {
    struct shape shape;
    int64_t offset;
    int64_t strides[SHAPE_MAX_RANK];
};

struct view view_of_whole(const struct shape *shape);

static inline size_t view_count(const struct view *view)
{
    return shape_count(&view->shape);
}

/* Visits a view's elements in order:
 *     for (struct walk walk = walk_begin(view); walk.left; walk_next(&walk)) use(walk.position); */
struct walk {
    struct view view;
    size_t left;     /* elements not yet passed, this one included */
    size_t position; /* of this element in the tensor */
    int64_t index[SHAPE_MAX_RANK];
};

struct walk walk_begin(const struct view *view);

/* Moves on, and returns how many axes came to their end. */
size_t walk_next(struct walk *walk);

/* Copies up to `most` elements of `size` bytes from `data` and moves past them. Returns how many. */
size_t walk_gather(struct walk *walk, const void *data, size_t size, void *into, size_t most);

/* Does a turn's work of adding the elements to `stats`, which has the tensor's type. True when done. */
bool walk_add_stats(struct walk *walk, const struct tensor *tensor, struct stats *stats);
