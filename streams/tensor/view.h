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

/* The same elements in the same order, on as few axes as can be: a walk over it has longer runs. */
struct view view_merged(const struct view *view);

bool view_is_whole(const struct view *view, const struct shape *shape); /* in storage order */
struct view view_transposed(const struct view *view);

static inline size_t view_count(const struct view *view)
{
    return shape_count(&view->shape);
}

/* Visits a view's elements in order:
 *     for (struct walk walk = view_walk(view); walk.left; view_next(&walk)) use(walk.position); */
struct walk {
    struct view view;
    size_t left;     /* elements not yet passed, this one included */
    size_t position; /* of this element in the tensor */
    int64_t index[SHAPE_MAX_RANK];
};

/* Elements that a walk may visit in one turn, if each of them misses the cache. */
#define WALK_TURN ((size_t)64 * 1024)

struct walk view_walk(const struct view *view);
struct walk view_walk_from(const struct view *view, size_t passed); /* with that many elements behind it */

/* Moves on, and returns how many axes came to their end. */
size_t view_next(struct walk *walk);

/* How many elements from this one on lie on the last axis, and how far apart they are. */
static inline size_t view_run(const struct walk *walk, int64_t *stride)
{
    size_t rank = walk->view.shape.rank;
    *stride = rank ? walk->view.strides[rank - 1] : 1;
    return rank ? (size_t)(walk->view.shape.dims[rank - 1] - walk->index[rank - 1]) : 1;
}

/* Moves past `count` elements, from 1 up to view_run. */
void view_skip(struct walk *walk, size_t count);

/* Copies up to `most` elements of `size` bytes from `data` and moves past them. Returns how many. */
size_t view_gather(struct walk *walk, const void *data, size_t size, void *into, size_t most);

/* Does a turn's work of adding the elements to `stats`, which has the tensor's type. */
enum outcome view_add_stats(struct walk *walk, const struct tensor *tensor, struct stats *stats);
