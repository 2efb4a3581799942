/* A tensor's values: built once, never changed, and pinned by each reader. */
#pragma once

#include "base/blob.h"
#include "proto/shape.h"
#include "streams/tensor/stats.h"

struct tensor {
    enum datatype type;
    struct shape shape;
    struct blob *data;
    struct stats stats; /* of all elements; `stats.count` is their number */
    unsigned references;
};

/* Takes over the caller's reference to `data`, on failure too. `so_far` is what stats_follow or stats_add
 * has gathered from the front of it; the rest is gathered here, so pass NULL only for little data.
 * NULL with BAD_VALUE if the type is no element type, or the data has not the size that the shape needs. */
struct tensor *tensor_new(enum datatype type, const struct shape *shape, struct blob *data,
                          const struct stats *so_far, struct error *err);

struct tensor *tensor_pin(struct tensor *tensor);
void tensor_release(struct tensor *tensor); /* accepts NULL */

/* Pins it until the arena is released. */
struct arena;
struct tensor *tensor_pin_in(struct arena *arena, struct tensor *tensor);

static inline const void *tensor_address(const struct tensor *tensor, size_t position)
{
    return blob_span(tensor->data).ptr + position * datatype_size(tensor->type);
}

static inline long double tensor_element(const struct tensor *tensor, size_t position)
{
    return datatype_read(tensor->type, tensor->data->data, position);
}

/* Makes what follows the header in the tensor's .npy file: its own data, or for bfloat16 a widened copy.
 * Begin with `*data` NULL and call it, once a turn, until it is not AGAIN. The caller releases
 * `*data`, whatever the result. */
enum outcome tensor_export(const struct tensor *tensor, struct blob **data);
