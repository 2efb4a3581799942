/* The graphs in a run's files. One is built when it is asked for, and kept for a while. */
#include "handlers/api/graph/json.h"
#include "handlers/api/runs/writing.h"
#include "server/logs.h"

static const struct error_kind NO_SUCH_NODE = { 400, "50545009" };
static const struct error_kind NO_SUCH_GRAPH = { 400, "5054500C" };

/* What a route writes. `begin` gives NULL with the request's error set. */
struct graph_reply {
    struct graph_json *(*begin)(struct request *, const struct graph_view *);
    bool is_member; /* of an object that wraps it */
    enum graph_offer offer;
};

struct graph_request {
    struct graph_load *load;
    const struct graph_view *view;
    struct graph_json *writer;
};

static bool query_node(struct request *req, const struct graph_view *view, struct graph_ref *node)
{
    struct span name = request_query(req, "name");
    return graph_view_find(view, name, node) ||
           error_set(&req->error, &NO_SUCH_NODE, "the graph has no node '%.*s'", SPAN_ARGS(name));
}

static struct graph_json *begin_children(struct request *req, const struct graph_view *view)
{
    struct graph_ref node;
    return query_node(req, view, &node) ? graph_json_listing(&req->arena, "nodes", view, node, NULL) : NULL;
}

static struct graph_json *begin_leaves(struct request *req, const struct graph_view *view)
{
    struct graph_ref node;
    return query_node(req, view, &node) ? graph_json_leaves(&req->arena, "all_nodes_detail", view, node)
                                        : NULL;
}

static struct graph_json *begin_path(struct request *req, const struct graph_view *view)
{
    struct span name;
    struct graph_ref node;
    if (!query_required(req, "name", &name) || !query_node(req, view, &node))
        return NULL;
    return graph_json_path(&req->arena, NULL, view, node, NULL);
}

static struct graph_json *begin_search(struct request *req, const struct graph_view *view)
{
    int64_t page = 0, limit = 100;
    if (!query_int(req, "offset", 0, INT64_MAX, &page) || !query_int(req, "limit", 1, 1000, &limit))
        return NULL;
    struct span text = request_query(req, "search");
    struct graph_query query = {
        .name = text.ptr ? text : SPAN(""),
        .skip = (size_t)(MIN(page, INT32_MAX) * limit),
        .limit = (size_t)limit,
    };
    return graph_json_search(&req->arena, "nodes", view, query, NULL);
}

static void end_request(void *subject)
{
    graph_load_free(((struct graph_request *)subject)->load);
}

/* Finds the graph in the cache, or else begins to load it. */
static bool begin_request(struct request *req, struct graph_request *state)
{
    struct runs *runs = req->context;
    enum graph_offer offer = ((const struct graph_reply *)req->route->data)->offer;
    struct span id, mode_name = request_query(req, "mode"), name = request_query(req, "tag");
    enum graph_mode mode = span_is(mode_name, "optimize") ? GRAPH_OPTIMISED : GRAPH_PLAIN;
    if (!query_required(req, offer == OFFER_ALL ? "run" : "train_id", &id))
        return false;
    if (mode == GRAPH_PLAIN && mode_name.len && !span_is(mode_name, "normal"))
        return error_set(&req->error, &BAD_VALUE, "'mode' must be normal or optimize");
    const struct run *run = need_summaries(req, id);
    if (!run)
        return false;
    struct graph_tags tags = graph_tags_of(&req->arena, run, mode, offer);
    for (const struct graph_tag *tag = tags.items; tag < tags.items + tags.count; tag++) {
        if (name.len && !span_equal(name, tag->name))
            continue;
        struct graph *graph = graph_cache_find(&runs->graphs, tag->file->graph.serial, mode);
        if (graph)
            state->view = graph_view_of(&req->arena, graph);
        else
            state->load = graph_load_new(tag->file, mode, runs->settings.max_graph_nodes);
        return true;
    }
    return error_set(&req->error, &NO_SUCH_GRAPH, "the run '%s' has no such graph", run->id);
}

static enum outcome serve_graph(struct request *req)
{
    const struct graph_reply *reply = req->route->data;
    struct graph_request *state = req->state;
    if (!state) {
        state = req->state = ARENA_NEW(&req->arena, struct graph_request);
        arena_defer(&req->arena, end_request, state);
        if (!begin_request(req, state))
            return FAILED;
    }
    if (!state->view) {
        enum outcome loaded = graph_load_step(state->load, &req->error);
        if (loaded != DONE)
            return loaded;
        graph_cache_add(&((struct runs *)req->context)->graphs, state->load);
        state->view = graph_view_of(&req->arena, state->load->graph);
    }
    struct buffer *out = reply_json(req);
    if (!state->writer) {
        if (!(state->writer = reply->begin(req, state->view)))
            return FAILED;
        if (reply->is_member)
            emit_object(out, NULL);
    }
    if (graph_json_step(state->writer, out) == AGAIN)
        return write_on(req);
    if (reply->is_member)
        emit_object_end(out);
    return DONE;
}

static const struct route routes[] = {
    { HTTP_GET, "/graphs/nodes", serve_graph, .data = &(const struct graph_reply){ begin_children, true } },
    { HTTP_GET, "/graphs/nodes/all", serve_graph, .data = &(const struct graph_reply){ begin_leaves, true } },
    { HTTP_GET, "/graphs/nodes/names", serve_graph,
      .data = &(const struct graph_reply){ begin_search, true } },
    { HTTP_GET, "/graphs/single-node", serve_graph, .data = &(const struct graph_reply){ begin_path } },
};

const struct route_table GRAPH_LOG_ROUTES = { DASHBOARD_PREFIX, routes, COUNT_OF(routes) };

static const struct route own_routes[] = {
    { HTTP_GET, "/graph", serve_graph,
      .data = &(const struct graph_reply){ begin_children, true, OFFER_ALL } },
    { HTTP_GET, "/graph/search", serve_graph,
      .data = &(const struct graph_reply){ begin_search, true, OFFER_ALL } },
};

const struct route_table RUN_GRAPH_ROUTES = { RUNS_PREFIX, own_routes, COUNT_OF(own_routes) };
