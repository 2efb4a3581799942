#include "streams/tensor/tensor.h"

#include <inttypes.h>

#include "base/arena.h"
#include "streams/tensor/kernels.h"

static bool check_size(enum datatype type, const struct shape *shape, size_t size, struct error *err)
{
    uint64_t needed;
    if (!datatype_size(type))
        return error_set(err, &BAD_VALUE, "a tensor's elements cannot be %s", datatype_name(type));
    if (!shape_bytes(shape, type, &needed))
        return error_set(err, &BAD_VALUE, "a tensor's shape has a negative size, or is too large");
    if (needed != size)
        return error_set(err, &BAD_VALUE, "a tensor has %zu bytes where its shape needs %" PRIu64, size,
                         needed);
    return true;
}

struct tensor *tensor_new(enum datatype type, const struct shape *shape, struct blob *data,
                          const struct stats *so_far, struct error *err)
{
    if (!check_size(type, shape, data->len, err)) {
        blob_release(data);
        return NULL;
    }
    struct tensor *tensor = xmalloc(sizeof *tensor);
    *tensor = (struct tensor){ type, *shape, data, .stats = { .type = type }, .references = 1 };
    size_t count = shape_count(shape);
    if (so_far && so_far->type == type && so_far->count <= count)
        tensor->stats = *so_far;
    stats_add(&tensor->stats, tensor_address(tensor, tensor->stats.count), count - tensor->stats.count);
    return tensor;
}

struct tensor *tensor_pin(struct tensor *tensor)
{
    tensor->references++;
    return tensor;
}

void tensor_release(struct tensor *tensor)
{
    if (!tensor || --tensor->references)
        return;
    blob_release(tensor->data);
    free(tensor);
}

static void release_pinned(void *tensor)
{
    tensor_release(tensor);
}

struct tensor *tensor_pin_in(struct arena *arena, struct tensor *tensor)
{
    arena_defer(arena, release_pinned, tensor_pin(tensor));
    return tensor;
}

enum outcome tensor_export(const struct tensor *tensor, struct blob **data)
{
    if (tensor->type != DT_BFLOAT16 || !tensor->stats.count) {
        *data = blob_pin(tensor->data);
        return DONE;
    }
    if (!*data)
        *data = blob_new();
    if (!blob_reserve(*data, tensor->stats.count * sizeof(float)))
        return FAILED;
    const uint16_t *narrow = tensor_address(tensor, 0);
    float *wide = (void *)(*data)->data;
    size_t start = (*data)->len / sizeof(float), end = MIN(start + KERNEL_TURN, tensor->stats.count);
    for (size_t at = start; at < end; at++)
        wide[at] = datatype_widen_bfloat16(narrow[at]);
    (*data)->len = end * sizeof(float);
    return end == tensor->stats.count ? DONE : AGAIN;
}
