#include "handlers/api/sessions/lookup.h"

#include <inttypes.h>

#include "streams/debugger/watchlist.h"
#include "streams/dumps/player.h"

bool lookup_session(struct request *req)
{
    const struct app *app = req->context;
    struct span text = request_capture(req, "session");
    int64_t id;
    struct session *session =
        span_to_int(text, &id) && (id || app->grpc) ? debugger_find(app->debugger, id) : NULL;
    if (!(req->subject = session))
        return error_set(&req->error, &NO_SUCH_SESSION, "there is no session '%.*s'", SPAN_ARGS(text));
    player_note_use(session);
    return true;
}

struct rank *lookup_rank(struct request *req, int64_t id)
{
    struct rank *rank = session_find_rank(session_of(req), id);
    if (!rank)
        error_set(&req->error, &DEBUGGER_BAD_VALUE, "the session has no rank %" PRId64, id);
    return rank;
}

struct rank *lookup_asked_rank(struct request *req)
{
    return parameter_is_given(req, "rank") ? lookup_rank(req, parameter_int(req, "rank"))
                                           : session_of(req)->ranks.items[0];
}

static bool no_graph(struct request *req, struct span name)
{
    if (!name.len)
        return error_set(&req->error, &DEBUGGER_NO_GRAPH, "there is no graph yet");
    return error_set(&req->error, &DEBUGGER_NO_GRAPH, "there is no graph '%.*s'", SPAN_ARGS(name));
}

const struct graph_view *lookup_view(struct request *req, const struct rank *rank, struct span graph_name)
{
    const struct graph_view *view = graph_set_view(&req->arena, &rank->graphs, graph_name);
    if (!view)
        no_graph(req, graph_name);
    return view;
}

bool lookup_in_view(struct request *req, const struct graph_view *view, struct span name,
                    const struct error_kind *unknown, struct graph_ref *found)
{
    return graph_set_view_find(view, name, found) ||
           error_set(&req->error, unknown, "there is no node '%.*s'", SPAN_ARGS(name));
}

struct watchpoint *lookup_watchpoint(struct request *req, int64_t id)
{
    struct watchpoint *watchpoint = watchlist_find(session_of(req), id);
    if (!watchpoint)
        error_set(&req->error, &DEBUGGER_BAD_VALUE, "there is no watchpoint %" PRId64, id);
    return watchpoint;
}

bool lookup_run_target(struct request *req, struct span graph_name, struct span name, struct span *full_name)
{
    const struct graph_view *view = lookup_view(req, session_of(req)->ranks.items[0], graph_name);
    struct graph_ref leaf;
    if (!view || !lookup_in_view(req, view, name, &DEBUGGER_NO_NODE, &leaf))
        return false;
    if (!leaf.graph || node_is_scope(leaf.graph, leaf.node))
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "'%.*s' is a scope, and cannot be run to",
                         SPAN_ARGS(name));
    *full_name = node_full_name(leaf.graph, leaf.node);
    return true;
}

struct span lookup_graph_name(struct request *req)
{
    const struct graph_set *set = &session_of(req)->ranks.items[0]->graphs;
    struct span name = parameter_text(req, "graph");
    return name.len || !set->graphs.count ? name : graph_name(set->graphs.items[0]);
}
