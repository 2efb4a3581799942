#include "handlers/api/sessions/lookup.h"

#include <inttypes.h>

#include "streams/debugger/watchlist.h"

bool lookup_session(struct request *req)
{
    const struct app *app = req->context;
    struct span text = request_capture(req, "session");
    int64_t id;
    struct session *session =
        span_to_int(text, &id) && (id || app->grpc) ? debugger_find(app->debugger, id) : NULL;
    if (!(req->subject = session))
        return error_set(&req->error, &NO_SUCH_SESSION, "there is no session '%.*s'", SPAN_ARGS(text));
    if (req->route->needs & NEEDS_WAITING && session->state != STATE_WAITING)
        return error_set(&req->error, req->route->data, "the job is %s, not waiting",
                         state_name(session->state));
    return !(req->route->needs & NEEDS_BODY) || body_object(req, &BAD_VALUE);
}

struct rank *lookup_rank(struct request *req, int64_t id)
{
    struct rank *rank = session_find_rank(request_session(req), id);
    if (!rank)
        error_set(&req->error, &DEBUGGER_BAD_VALUE, "the session has no rank %" PRId64, id);
    return rank;
}

struct rank *lookup_rank_in_query(struct request *req, const char *name)
{
    int64_t id = request_session(req)->ranks.items[0]->id;
    return query_int(req, name, INT64_MIN, INT64_MAX, &id) ? lookup_rank(req, id) : NULL;
}

struct rank *lookup_rank_in_fields(struct request *req, struct fields from)
{
    int64_t id = request_session(req)->ranks.items[0]->id;
    const json_t *given = json_object_get(from.json, "rank_id");
    if (json_is_string(given) && from.wrong_type != &DEBUGGER_WRONG_TYPE) {
        if (span_to_int(span_of_json(given), &id))
            return lookup_rank(req, id);
        from.wrong_type = &WRONG_TYPE;
    }
    return field_int(from, "rank_id", &id) ? lookup_rank(req, id) : NULL;
}

static bool no_graph(struct request *req, struct span name)
{
    if (!name.len)
        return error_set(&req->error, &DEBUGGER_NO_GRAPH, "there is no graph yet");
    return error_set(&req->error, &DEBUGGER_NO_GRAPH, "there is no graph '%.*s'", SPAN_ARGS(name));
}

static bool no_node(struct request *req, const struct error_kind *kind, struct span name)
{
    return error_set(&req->error, kind, "there is no node '%.*s'", SPAN_ARGS(name));
}

const struct graph_view *lookup_view(struct request *req, const struct rank *rank, struct span graph_name)
{
    const struct graph_view *view = graph_view_open(&req->arena, &rank->graphs, graph_name);
    if (!view)
        no_graph(req, graph_name);
    return view;
}

bool lookup_in_view(struct request *req, const struct graph_view *view, struct span name,
                    const struct error_kind *unknown, struct graph_ref *found)
{
    return graph_view_find(view, name, found) || no_node(req, unknown, name);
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
        return no_node(req, unknown, node);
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

struct watchpoint *lookup_watchpoint(struct request *req, int64_t id)
{
    struct watchpoint *watchpoint = watchlist_find(request_session(req), id);
    if (!watchpoint)
        error_set(&req->error, &DEBUGGER_BAD_VALUE, "there is no watchpoint %" PRId64, id);
    return watchpoint;
}

bool lookup_category(struct request *req, struct span name, struct graph_query *query)
{
    query->has_category = name.len;
    return !name.len || node_category_parse(name, &query->category) ||
           error_set(&req->error, &DEBUGGER_BAD_VALUE, "there is no category '%.*s'", SPAN_ARGS(name));
}
