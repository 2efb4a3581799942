#include "handlers/api/inspect/node_json.h"

#include "handlers/api/values.h"

void node_json_kind(struct buffer *out, const char *key, struct graph_ref ref)
{
    static const char *const names[] = {
        [NODE_OPERATOR] = "operator", [NODE_PARAMETER] = "parameter",     [NODE_CONSTANT] = "constant",
        [NODE_NAME_SCOPE] = "scope",  [NODE_AGGREGATION_SCOPE] = "scope",
    };
    emit_string(out, key, names[node_kind(ref.graph, ref.node)]);
}

void node_json_frame(struct buffer *out, const char *key, const struct stack_frame *frame)
{
    emit_object(out, key);
    EMIT_IF(frame->path.len, emit_span, out, "file", frame->path);
    emit_uint(out, "line", frame->line);
    emit_span(out, "code", frame->code);
    emit_object_end(out);
}

void node_json_dtype(struct buffer *out, const char *key, const struct graph_slot *slot)
{
    emit_string(out, key, slot ? DATATYPES[slot->dtype].short_name : NULL);
}

void node_json_shape(struct buffer *out, const char *key, const struct graph_slot *slot)
{
    if (slot)
        values_emit_dims(out, key, slot->shape.dims, slot->shape.rank);
    else
        emit_null(out, key);
}

static void emit_fetched_members(struct staged_request *staged, struct tensor_key key,
                                 struct graph_slot *slot)
{
    struct buffer *out = staged_json(staged);
    const struct tensor_entry *entry = cache_find(&staged->rank->cache, key);
    bool has_value = entry && entry->status != TENSOR_EMPTY;
    if (has_value && datatype_size(entry->type))
        *slot = (struct graph_slot){ entry->type, entry->shape };
    if (has_value && entry->has_stats && datatype_size(entry->type))
        values_emit_statistics(out, "statistics", &entry->stats);
    else
        emit_null(out, "statistics");
    emit_string(out, "status", has_value ? "ok" : entry ? "missing" : "not_paused");
}

static void emit_slots(struct staged_request *staged, struct graph_ref ref, enum node_detail detail)
{
    struct buffer *out = staged_json(staged);
    struct graph_slot slot;
    emit_array(out, "slots");
    for (size_t i = 0; node_slot(ref.graph, ref.node, i, &slot); i++) {
        emit_object(out, NULL);
        if (detail == WITH_STATISTICS)
            emit_fetched_members(staged, (struct tensor_key){ ref, i }, &slot);
        node_json_dtype(out, "dtype", &slot);
        node_json_shape(out, "shape", &slot);
        emit_object_end(out);
    }
    emit_array_end(out);
}

void node_json_open(struct staged_request *staged, const char *key, struct graph_ref ref,
                    enum node_detail detail)
{
    struct buffer *out = staged_json(staged);
    struct stack_frame source;
    emit_object(out, key);
    emit_span(out, "graph_name", graph_name(ref.graph));
    emit_span(out, "name", node_name(ref.graph, ref.node));
    emit_span(out, "full_name", node_full_name(ref.graph, ref.node));
    emit_span(out, "type", node_type(ref.graph, ref.node));
    node_json_kind(out, "kind", ref);
    EMIT_IF(node_kind(ref.graph, ref.node) == NODE_OPERATOR, emit_uint, out, "position",
            node_position(ref.graph, ref.node));
    emit_uint(out, "hits", hits_count_at(&staged->rank->hits, ref));
    if (stack_find_source(node_stack(ref.graph, ref.node), &source))
        node_json_frame(out, "source", &source);
    else
        emit_null(out, "source");
    emit_slots(staged, ref, detail);
}

void node_json(struct staged_request *staged, const char *key, struct graph_ref ref, enum node_detail detail)
{
    node_json_open(staged, key, ref, detail);
    emit_object_end(staged_json(staged));
}
