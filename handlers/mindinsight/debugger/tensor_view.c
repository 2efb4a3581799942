#include "handlers/mindinsight/debugger/tensor_view.h"

#include "handlers/mindinsight/debugger/lookup.h"
#include "handlers/mindinsight/statistics.h"
#include "streams/debugger/views.h"

enum { DUMP_READ_SECONDS = 120 };

static bool is_lacking(struct rank *rank, struct tensor_key key, enum view_level level)
{
    const struct tensor_entry *entry = cache_find(&rank->cache, key);
    if (!entry || entry->status == TENSOR_CACHED)
        return !entry;
    if (level == LEVEL_BASE)
        return entry->status == TENSOR_EMPTY;
    if (level == LEVEL_STATISTICS)
        return !entry->has_stats && entry->status != TENSOR_OVERSIZE;
    return entry->status != TENSOR_EMPTY || entry->was_refused;
}

void tensor_view_add(struct tensor_view *asking, struct graph_ref leaf, size_t slot)
{
    struct tensor_key now = { leaf, slot }, before = { leaf, slot, true };
    if (is_lacking(asking->rank, now, asking->level))
        VECTOR_PUSH(&asking->keys, now);
    if (cache_has_past(&asking->rank->cache, leaf) && is_lacking(asking->rank, before, asking->level))
        VECTOR_PUSH(&asking->keys, before);
}

enum outcome tensor_view_ask(struct request *req, struct tensor_view *asking)
{
    struct session *session = session_of(req);
    enum outcome outcome = DONE;
    if (!session->traits->is_recorded)
        outcome = views_ask(asking->rank, asking->level, asking->keys.items, asking->keys.count,
                            buffer_span(&asking->origin), &req->error);
    else if (!req->timed_out && views_fetch(session, asking->rank, asking->level, asking->keys.items,
                                            asking->keys.count) == PARKED)
        outcome = request_park(req, &session->viewers, DUMP_READ_SECONDS);
    VECTOR_FREE(&asking->keys);
    buffer_free(&asking->origin);
    return outcome;
}

const struct tensor_entry *tensor_view_entry(struct rank *rank, struct tensor_key key)
{
    static const struct tensor_entry no_value = { .status = TENSOR_EMPTY, .is_from_graph = true };
    const struct tensor_entry *entry = cache_find(&rank->cache, key);
    return entry || node_kind(key.ref.graph, key.ref.node) != NODE_CONSTANT || key.slot ? entry : &no_value;
}

bool tensor_view_has_previous(const struct session *session, struct rank *rank, struct tensor_key key,
                              enum view_level level)
{
    struct tensor_key now = { key.ref, key.slot }, before = { key.ref, key.slot, true };
    level = session->traits->is_recorded ? LEVEL_BASE : level; /* there it is enough that both exist */
    return !key.is_previous && cache_has_past(&rank->cache, key.ref) && !is_lacking(rank, now, level) &&
           !is_lacking(rank, before, level);
}

void tensor_view_emit_shape(struct buffer *out, const struct tensor_entry *entry)
{
    bool is_placeholder = entry->shape.rank == 1 && entry->shape.dims[0] == 0; /* a job's way to say none */
    values_emit_dims(out, "shape", entry->shape.dims, is_placeholder ? 0 : entry->shape.rank);
}

void tensor_view_emit(struct buffer *out, struct tensor_key key, const struct tensor_entry *entry)
{
    static const char *const statuses[] = {
        [TENSOR_EMPTY] = "empty",
        [TENSOR_UNCACHED] = "uncached",
        [TENSOR_CACHED] = "cached",
        [TENSOR_OVERSIZE] = "oversize",
    };
    const struct graph *graph = key.ref.graph;
    values_emit_name(
        out, "full_name",
        entry->is_from_graph ? node_key(graph, key.ref.node) : node_full_name(graph, key.ref.node), key.slot);
    emit_int(out, "step", entry->step);
    emit_string(out, "dtype", datatype_name(entry->type));
    tensor_view_emit_shape(out, entry);
    emit_uint(out, "bytes", entry->status == TENSOR_EMPTY ? 0 : entry->bytes + NPY_HEADER_BYTES);
    emit_string(out, "tensor_status", statuses[entry->status]);
}

void tensor_view_emit_statistics(struct buffer *out, const char *key, const struct stats *stats)
{
    emit_object(out, key);
    if (stats)
        statistics_emit_overall(out, stats);
    emit_object_end(out);
}
