/* From a request of MindInsight's to its session, rank and tensor. */
#pragma once

#include "handlers/api/sessions/lookup.h"
#include "handlers/mindinsight/routes.h"
#include "reactor/query.h"

enum session_needs {
    NEEDS_WAITING = 1, /* the row's `data` is the kind of error in any other state */
    NEEDS_BODY = 2,
};

/* A table's `prepare`: lookup_session, and then what the row needs. */
bool lookup_peer_session(struct request *req);

/* The members of the body, where the row has NEEDS_BODY. */
static inline struct fields lookup_fields(struct request *req)
{
    return (struct fields){ req->parsed_body, &DEBUGGER_BAD_VALUE, &req->error };
}

/* Each of these gives NULL or false with the request's error set. */

struct rank *lookup_rank_in_query(struct request *req, const char *name);    /* by default the lowest */
struct rank *lookup_rank_in_fields(struct request *req, struct fields from); /* "rank_id", likewise */

/* "NODE:SLOT", unprefixed, in the graph of that name or in each in turn. The graph is pinned for the
 * request. The slot may be one that the node has not. */
bool lookup_tensor(struct request *req, const struct rank *rank, struct span graph_name, struct span name,
                   const struct error_kind *unknown, struct tensor_key *key);

/* "watch_point_id", which stays as it is if that is absent. */
bool lookup_watchpoint_id(struct fields from, int64_t *id);

/* Adds a "node_category", which may be empty, to a search. */
bool lookup_category(struct request *req, struct span name, struct graph_query *query);
