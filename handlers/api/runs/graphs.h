/* The graphs in a run's files, for both APIs. One is built when it is asked for, and kept for a while. */
#pragma once

#include "handlers/api/graph/json.h"
#include "handlers/api/runs/tags.h"

/* What a route writes. `begin` gives NULL with the request's error set. */
struct graph_reply {
    struct graph_json *(*begin)(struct request *, const struct graph_view *);
    bool is_member; /* of an object that wraps it */
    enum graph_offer offer;
};

/* The handler of a row whose `data` is such a reply. */
enum outcome graphs_serve(struct request *req);

bool graphs_find_node(struct request *req, const struct graph_view *view,
                      struct graph_ref *node); /* by `name` */
struct graph_json *graphs_children(struct request *req, const struct graph_view *view);
struct graph_json *graphs_search(struct request *req, const struct graph_view *view);
