#include "handlers/api/runs/graphs.h"

#include "reactor/query.h"

static const struct error_kind NO_SUCH_NODE = { 400, "50545009" };
static const struct error_kind NO_SUCH_GRAPH = { 400, "5054500C" };

struct graph_request {
    struct graph_load *load;
    const struct graph_view *view;
    struct graph_json *writer;
};

bool graphs_find_node(struct request *req, const struct graph_view *view, struct graph_ref *node)
{
    struct span name = request_query(req, "name");
    return graph_set_view_find(view, name, node) ||
           error_set(&req->error, &NO_SUCH_NODE, "the graph has no node '%.*s'", SPAN_ARGS(name));
}

struct graph_json *graphs_children(struct request *req, const struct graph_view *view)
{
    struct graph_ref node;
    return graphs_find_node(req, view, &node) ? graph_json_listing(&req->arena, "nodes", view, node, NULL)
                                              : NULL;
}

struct graph_json *graphs_search(struct request *req, const struct graph_view *view)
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
    const struct run *run = lookup_summaries(req, id);
    if (!run)
        return false;
    struct graph_tags tags = graph_tags_of(&req->arena, run, mode, offer);
    for (const struct graph_tag *tag = tags.items; tag < tags.items + tags.count; tag++) {
        if (name.len && !span_equal(name, tag->name))
            continue;
        struct graph *graph = graph_load_find_cached(&runs->graphs, tag->file->graph.serial, mode);
        if (graph)
            state->view = graph_set_view_of(&req->arena, graph);
        else
            state->load = graph_load_new(tag->file, mode, runs->settings.max_graph_nodes);
        arena_defer(&req->arena, graph_load_free, state->load);
        return true;
    }
    return error_set(&req->error, &NO_SUCH_GRAPH, "the run '%s' has no such graph", run->id);
}

enum outcome graphs_serve(struct request *req)
{
    const struct graph_reply *reply = req->route->data;
    struct graph_request *state = req->state;
    if (!state) {
        state = req->state = ARENA_NEW(&req->arena, struct graph_request);
        if (!begin_request(req, state))
            return FAILED;
    }
    if (!state->view) {
        enum outcome loaded = graph_load_step(state->load, &req->error);
        if (loaded != DONE)
            return loaded;
        graph_load_keep(&((struct runs *)req->context)->graphs, state->load);
        state->view = graph_set_view_of(&req->arena, state->load->graph);
    }
    struct buffer *out = reply_json(req);
    if (!state->writer) {
        if (!(state->writer = reply->begin(req, state->view)))
            return FAILED;
        if (reply->is_member)
            emit_object(out, NULL);
    }
    if (graph_json_step(state->writer, out) == AGAIN)
        return long_reply_again(req);
    if (reply->is_member)
        emit_object_end(out);
    return DONE;
}

/* clang-format off */
static const struct parameter graph_rows[] = {
    RUN_ROW,
    { "mode", TAKES_CHOICE, "normal|optimize", "The second hides what is not the forward computation." },
    { "tag", TAKES_TEXT, NULL, "One of the run's `tags.graph` or `tags.optimized_graph`; by default the first." },
    { 0 },
};

static const struct route routes[] = {
    { HTTP_GET, "/graph", graphs_serve, "Lists what one scope of a logged graph holds.", "nodes",
      PARAMETERS({ "name", TAKES_TEXT, NULL, "The scope; by default the top." }),
      .data = &(const struct graph_reply){ graphs_children, true, OFFER_ALL } },
    { HTTP_GET, "/graph/search", graphs_serve, "Finds a logged graph's nodes, under their scopes.", "nodes",
      PARAMETERS({ "search", TAKES_TEXT, NULL, "Text in their names, in any case." },
                 { "offset", TAKES_INTEGER, "0", "The page." },
                 { "limit", TAKES_INTEGER, "100", "The size of a page.", 1, 1000 }),
      .data = &(const struct graph_reply){ graphs_search, true, OFFER_ALL } },
};
/* clang-format on */

const struct route_table GRAPH_ROUTES = { RUNS_PREFIX, ROUTES(routes), "Runs", graph_rows };
