/* From a request to its session, rank, graphs and watchpoint. */
#pragma once

#include "handlers/api/long_reply.h"
#include "handlers/api/routes.h"
#include "handlers/api/sessions/sessions.h"
#include "streams/debugger/debugger.h"
#include "streams/graph/search.h"

/* A table's `prepare`, for a prefix with ":session". The session is found anew in each turn. */
bool lookup_session(struct request *req);

/* Each of these gives NULL or false with the request's error set. */

struct rank *lookup_rank(struct request *req, int64_t id);
struct rank *lookup_asked_rank(struct request *req); /* for a route with RANK_ROW */

const struct graph_view *lookup_view(struct request *req, const struct rank *rank, struct span graph_name);

/* A node by the name that the view shows; `unknown` is the kind of error if there is none. */
bool lookup_in_view(struct request *req, const struct graph_view *view, struct span name,
                    const struct error_kind *unknown, struct graph_ref *found);

struct watchpoint *lookup_watchpoint(struct request *req, int64_t id);

bool lookup_run_target(struct request *req, struct span graph_name, struct span name, struct span *full_name);

struct span lookup_graph_name(struct request *req); /* for a route with GRAPH_ROW */
