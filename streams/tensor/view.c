#include "streams/tensor/view.h"

#include "streams/tensor/kernels.h"

struct view view_of_whole(const struct shape *shape)
{
    struct view view = { .shape = *shape };
    int64_t stride = 1;
    for (size_t axis = shape->rank; axis-- > 0;) {
        view.strides[axis] = stride;
        stride *= shape->dims[axis];
    }
    return view;
}

struct view view_merged(const struct view *view)
{
    struct view merged = { .offset = view->offset };
    for (size_t axis = 0; axis < view->shape.rank; axis++) {
        int64_t size = view->shape.dims[axis], stride = view->strides[axis];
        size_t rank = merged.shape.rank;
        if (size == 1)
            continue;
        if (rank && merged.strides[rank - 1] == size * stride)
            merged.shape.dims[rank - 1] *= size;
        else
            shape_add_axis(&merged.shape, size);
        merged.strides[merged.shape.rank - 1] = stride;
    }
    return merged;
}

bool view_is_whole(const struct view *view, const struct shape *shape)
{
    struct view merged = view_merged(view);
    bool in_order = !merged.shape.rank || (merged.shape.rank == 1 && merged.strides[0] == 1);
    return in_order && view_count(view) == shape_count(shape);
}

struct view view_transposed(const struct view *view)
{
    struct view transposed = *view;
    for (size_t axis = 0, rank = view->shape.rank; axis < rank; axis++) {
        transposed.shape.dims[axis] = view->shape.dims[rank - 1 - axis];
        transposed.strides[axis] = view->strides[rank - 1 - axis];
    }
    return transposed;
}

struct walk view_walk(const struct view *view)
{
    return (struct walk){ .view = *view, .left = view_count(view), .position = (size_t)view->offset };
}

struct walk view_walk_from(const struct view *view, size_t passed)
{
    struct walk walk = view_walk(view);
    walk.left -= passed;
    shape_unravel(&view->shape, passed, walk.index);
    for (size_t axis = 0; axis < view->shape.rank; axis++)
        walk.position += (size_t)(walk.index[axis] * view->strides[axis]);
    return walk;
}

size_t view_next(struct walk *walk)
{
    size_t ended = 0;
    walk->left--;
    for (size_t axis = walk->view.shape.rank; axis-- > 0; ended++) {
        if (++walk->index[axis] < walk->view.shape.dims[axis]) {
            walk->position += (size_t)walk->view.strides[axis];
            break;
        }
        walk->position -= (size_t)((walk->index[axis] - 1) * walk->view.strides[axis]);
        walk->index[axis] = 0;
    }
    return ended;
}

void view_skip(struct walk *walk, size_t count)
{
    if (count > 1) {
        size_t last = walk->view.shape.rank - 1;
        walk->left -= count - 1;
        walk->index[last] += (int64_t)count - 1;
        walk->position += (count - 1) * (size_t)walk->view.strides[last];
    }
    view_next(walk);
}

/* Inlined for each size, so that an element's memcpy is one move. */
static inline void copy_strided(char *into, const char *from, size_t count, int64_t stride, size_t size)
{
    for (size_t i = 0; i < count; i++)
        memcpy(into + i * size, from + (int64_t)(i * size) * stride, size);
}

size_t view_gather(struct walk *walk, const void *data, size_t size, void *into, size_t most)
{
    size_t copied = 0;
    while (walk->left && copied < most) {
        int64_t stride;
        size_t run = view_run(walk, &stride), count = MIN(run, most - copied);
        const char *from = (const char *)data + walk->position * size;
        char *to = (char *)into + copied * size;
        if (stride == 1)
            memcpy(to, from, count * size);
        else if (size == 8)
            copy_strided(to, from, count, stride, 8);
        else if (size == 4)
            copy_strided(to, from, count, stride, 4);
        else if (size == 2)
            copy_strided(to, from, count, stride, 2);
        else
            copy_strided(to, from, count, stride, 1);
        view_skip(walk, count);
        copied += count;
    }
    return copied;
}

enum outcome view_add_stats(struct walk *walk, const struct tensor *tensor, struct stats *stats)
{
    uint64_t block[KERNEL_BLOCK];
    for (size_t done = 0; walk->left && done < WALK_TURN; done += KERNEL_BLOCK)
        stats_add(stats, block,
                  view_gather(walk, tensor->data->data, datatype_size(tensor->type), block, KERNEL_BLOCK));
    return walk->left ? AGAIN : DONE;
}
