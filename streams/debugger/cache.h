/* What one rank has told us of its tensors, by name and step. Values are kept within a budget. */
#pragma once

#include <sys/queue.h>

#include "base/map.h"
#include "streams/graph/set.h"
#include "streams/tensor/tensor.h"

#define TENSOR_OVERSIZE_BYTES GIB

/* How much is asked of a tensor. The numbers are those on the wire. */
enum view_level { LEVEL_VALUES, LEVEL_STATISTICS, LEVEL_BASE };

enum tensor_status {
    TENSOR_EMPTY,    /* it is missing, or has no bytes */
    TENSOR_UNCACHED, /* type and shape are known, and perhaps statistics */
    TENSOR_CACHED,
    TENSOR_OVERSIZE, /* too large to keep */
};

/* One output of a leaf, at the rank's step or the one before. */
struct tensor_key {
    struct graph_ref ref;
    size_t slot;
    bool is_previous;
};

struct tensor_entry {
    enum tensor_status status;
    enum datatype type;
    struct shape shape;
    uint64_t bytes;
    int64_t step;
    struct tensor *values; /* if it is cached, and is a tensor or a number */
    bool has_stats;
    struct stats stats;

    bool is_from_graph; /* a constant's own value */
    bool is_no_tensor;  /* such a value that is a number, a text, a type or a list */
    bool was_refused;   /* its content did not fit its shape, so it is worth asking again */
    unsigned asked;     /* a bit for each level at which the job has had its chance */

    /* The cache's own. */
    bool is_parameter;
    struct span key;
    TAILQ_ENTRY(tensor_entry) by_age;
};

/* Shared by caches. The values that came first go first. */
struct tensor_budget {
    size_t limit;
    size_t used;
    size_t arriving; /* of `used`: promised to values that are on their way */
    TAILQ_HEAD(, tensor_entry) holders;
};

struct tensor_cache {
    struct tensor_budget *budget;
    int64_t step;
    struct map entries;
};

void cache_init_budget(struct tensor_budget *budget, size_t limit);

/* Makes room for values that are on their way. False if there cannot be room. */
bool cache_reserve(struct tensor_budget *budget, size_t bytes);
void cache_unreserve(struct tensor_budget *budget, size_t bytes);

/* NULL if nothing is known. An entry lasts until the end of the turn; pin its values to keep them. */
const struct tensor_entry *cache_find(struct tensor_cache *cache, struct tensor_key key);

/* Each of these returns whether it changed what a client would see. */

/* `stats` may be NULL. With no bytes, the tensor is empty. Cached values stay. */
bool cache_put_description(struct tensor_cache *cache, struct tensor_key key, enum datatype type,
                           const struct shape *shape, uint64_t bytes, const struct stats *stats);
bool cache_put_values(struct tensor_cache *cache, struct tensor_key key, struct tensor *values);
bool cache_put_missing(struct tensor_cache *cache, struct tensor_key key, bool was_refused);

/* Notes that the job has been asked. If it told nothing, the tensor is missing. */
void cache_mark_asked(struct tensor_cache *cache, struct tensor_key key, enum view_level level);

/* Drops the parameters, which have changed, and all from before the previous step. */
void cache_move_to(struct tensor_cache *cache, int64_t step);
void cache_clear(struct tensor_cache *cache);

/* Whether there is a previous step to ask for. */
static inline bool cache_has_past(const struct tensor_cache *cache, struct graph_ref ref)
{
    return cache->step > 0 && node_kind(ref.graph, ref.node) == NODE_PARAMETER;
}
