/* MindInsight's routes for the graphs in a run's files. */
#include "handlers/api/runs/graphs.h"
#include "handlers/mindinsight/dashboard/dashboard.h"

static struct graph_json *begin_leaves(struct request *req, const struct graph_view *view)
{
    struct graph_ref node;
    return graphs_find_node(req, view, &node) ? graph_json_leaves(&req->arena, "all_nodes_detail", view, node)
                                              : NULL;
}

static struct graph_json *begin_path(struct request *req, const struct graph_view *view)
{
    struct span name;
    struct graph_ref node;
    if (!query_required(req, "name", &name) || !graphs_find_node(req, view, &node))
        return NULL;
    return graph_json_path(&req->arena, NULL, view, node, NULL);
}

static const struct route routes[] = {
    { HTTP_GET, "/graphs/nodes", graphs_serve, "A scope of a logged graph.",
      .data = &(const struct graph_reply){ graphs_children, true } },
    { HTTP_GET, "/graphs/nodes/all", graphs_serve, "All its leaves.",
      .data = &(const struct graph_reply){ begin_leaves, true } },
    { HTTP_GET, "/graphs/nodes/names", graphs_serve, "A search of it.",
      .data = &(const struct graph_reply){ graphs_search, true } },
    { HTTP_GET, "/graphs/single-node", graphs_serve, "The path to one node.",
      .data = &(const struct graph_reply){ begin_path } },
};

const struct route_table PEER_GRAPH_ROUTES = { DASHBOARD_PREFIX, ROUTES(routes) };
