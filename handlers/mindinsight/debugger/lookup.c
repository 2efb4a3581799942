#include "handlers/mindinsight/debugger/lookup.h"

bool lookup_peer_session(struct request *req)
{
    if (!lookup_session(req))
        return false;
    const struct session *session = session_of(req);
    if (req->route->needs & NEEDS_WAITING && session->state != STATE_WAITING)
        return error_set(&req->error, req->route->data, "the job is %s, not waiting",
                         state_name(session->state));
    return !(req->route->needs & NEEDS_BODY) || request_object(req, &BAD_VALUE);
}

struct rank *lookup_rank_in_query(struct request *req, const char *name)
{
    int64_t id = session_of(req)->ranks.items[0]->id;
    return query_int(req, name, INT64_MIN, INT64_MAX, &id) ? lookup_rank(req, id) : NULL;
}

struct rank *lookup_rank_in_fields(struct request *req, struct fields from)
{
    int64_t id = session_of(req)->ranks.items[0]->id;
    const json_t *given = json_object_get(from.json, "rank_id");
    if (json_is_string(given) && from.wrong_type != &DEBUGGER_WRONG_TYPE) {
        if (span_to_int(field_span(given), &id))
            return lookup_rank(req, id);
        from.wrong_type = &WRONG_TYPE;
    }
    return field_int(from, "rank_id", &id) ? lookup_rank(req, id) : NULL;
}

bool lookup_tensor(struct request *req, const struct rank *rank, struct span graph_name, struct span name,
                   const struct error_kind *unknown, struct tensor_key *key)
{
    struct span node, slot_text;
    int64_t slot;
    if (!span_split_last(name, ':', &node, &slot_text))
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "a tensor's name is NODE:SLOT, not '%.*s'",
                         SPAN_ARGS(name));
    const struct graph_view *view = lookup_view(req, rank, graph_name);
    if (!view)
        return false;
    *key = (struct tensor_key){ .ref.node = NO_NODE };
    for (size_t i = 0; node.len && i < view->count && key->ref.node == NO_NODE; i++)
        key->ref = (struct graph_ref){ view->graphs[i], graph_find(view->graphs[i], node) };
    if (key->ref.node == NO_NODE)
        return error_set(&req->error, unknown, "there is no node '%.*s'", SPAN_ARGS(node));
    if (node_is_scope(key->ref.graph, key->ref.node))
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "'%.*s' is a scope, and has no tensor",
                         SPAN_ARGS(node));
    key->slot = span_to_int(slot_text, &slot) ? (size_t)slot : SIZE_MAX;
    return true;
}

bool lookup_watchpoint_id(struct fields from, int64_t *id)
{
    from.wrong_type = &DEBUGGER_WRONG_TYPE;
    return field_int(from, "watch_point_id", id);
}

bool lookup_category(struct request *req, struct span name, struct graph_query *query)
{
    query->has_category = name.len;
    return !name.len || node_category_parse(name, &query->category) ||
           error_set(&req->error, &DEBUGGER_BAD_VALUE, "there is no category '%.*s'", SPAN_ARGS(name));
}
