#include "streams/inspect/probe.h"

#include <inttypes.h>

#include "streams/dumps/player.h"
#include "streams/inspect/errors.h"

enum outcome probe_statistics(struct session *session, struct rank *rank, struct graph *graph,
                              struct node_list leaves, bool with_past)
{
    VECTOR(struct tensor_key) keys = { 0 };
    for (size_t i = 0; i < leaves.count; i++) {
        struct graph_ref ref = { graph, leaves.items[i] };
        for (size_t slot = 0; slot < node_slot_count(graph, ref.node); slot++) {
            VECTOR_PUSH(&keys, (struct tensor_key){ ref, slot });
            if (with_past && cache_has_past(&rank->cache, ref))
                VECTOR_PUSH(&keys, (struct tensor_key){ ref, slot, .is_previous = true });
        }
    }
    enum outcome result = views_fetch(session, rank, LEVEL_STATISTICS, keys.items, keys.count);
    VECTOR_FREE(&keys);
    return result;
}

const struct stats *probe_find_statistics(struct rank *rank, struct tensor_key key)
{
    const struct tensor_entry *entry = cache_find(&rank->cache, key);
    return entry && entry->has_stats ? &entry->stats : NULL;
}

bool probe_has_past(const struct session *session, struct rank *rank, struct tensor_key key)
{
    const struct dump *dump = player_dump(session);
    int64_t before = rank->cache.step - 2; /* as an iteration */
    if (dump && (before < 0 || dump_next_iteration(dump_find_rank(dump, rank->id), before) != before))
        return false;
    if (node_kind(key.ref.graph, key.ref.node) != NODE_OPERATOR)
        return cache_has_past(&rank->cache, key.ref);
    key.is_previous = true;
    const struct tensor_entry *entry = cache_find(&rank->cache, key);
    return (entry && entry->values) || dump;
}

/* A job says that it has no value by sending no bytes, so only the graph can tell that a tensor is empty. */
static struct tensor *make_if_empty(struct tensor_key key)
{
    struct graph_slot slot;
    struct error ignored;
    node_slot(key.ref.graph, key.ref.node, key.slot, &slot);
    return tensor_new(slot.dtype, &slot.shape, blob_new(), NULL, &ignored);
}

struct tensor *probe_take_values(struct arena *arena, struct rank *rank, struct tensor_key key,
                                 struct error *err)
{
    const struct tensor_entry *entry = cache_find(&rank->cache, key);
    struct span name = node_name(key.ref.graph, key.ref.node);
    struct tensor *values = entry && entry->values ? tensor_pin(entry->values) : make_if_empty(key);
    if (values) {
        tensor_pin_in(arena, values);
        tensor_release(values);
    } else if (entry && (entry->status == TENSOR_OVERSIZE || entry->status == TENSOR_UNCACHED)) {
        error_describe(err, &TOO_LARGE, "%.*s:%zu has %" PRIu64 " bytes, too many to fetch", SPAN_ARGS(name),
                       key.slot, entry->bytes);
    } else if (entry && entry->is_no_tensor) {
        error_describe(err, &NO_VALUE,
                       "%.*s is a constant that is no tensor; its value is among its attributes",
                       SPAN_ARGS(name));
    } else {
        error_describe(err, key.is_previous ? &NO_PREVIOUS : &NO_VALUE,
                       "%.*s:%zu has no value at step %" PRId64, SPAN_ARGS(name), key.slot,
                       rank->cache.step - key.is_previous);
    }
    return values;
}
