/* From a request to its session, rank, graphs and tensor. */
#pragma once

#include "handlers/api/params.h"
#include "handlers/app.h"
#include "streams/debugger/debugger.h"
#include "streams/graph/search.h"

#define MINDINSIGHT_SESSIONS "/v1/mindinsight/debugger/sessions"
#define MINDINSIGHT_SESSION MINDINSIGHT_SESSIONS "/:session"
#define OUR_SESSION "/api/v1/sessions/:session"

enum session_needs {
    NEEDS_WAITING = 1, /* the row's `data` is the kind of error in any other state */
    NEEDS_BODY = 2,
};

/* A table's `prepare`, for a prefix with ":session". The session is found anew in each turn. */
bool lookup_session(struct request *req);

#define SESSION_ROUTES(prefix, rows)                 \
    {                                                \
        prefix, rows, COUNT_OF(rows), lookup_session \
    }

static inline struct session *request_session(const struct request *req)
{
    return req->subject;
}

/* The members of the body, where the row has NEEDS_BODY. */
static inline struct fields request_fields(struct request *req)
{
    return (struct fields){ req->parsed_body, &DEBUGGER_BAD_VALUE, &req->error };
}

/* Each of these gives NULL or false with the request's error set. */

struct rank *lookup_rank(struct request *req, int64_t id);
struct rank *lookup_rank_in_query(struct request *req, const char *name);    /* by default the lowest */
struct rank *lookup_rank_in_fields(struct request *req, struct fields from); /* "rank_id", likewise */

const struct graph_view *lookup_view(struct request *req, const struct rank *rank, struct span graph_name);

/* A node by the name that the view shows; `unknown` is the kind of error if there is none. */
bool lookup_in_view(struct request *req, const struct graph_view *view, struct span name,
                    const struct error_kind *unknown, struct graph_ref *found);

/* "NODE:SLOT", unprefixed, in the graph of that name or in each in turn. The graph is pinned for the
 * request. The slot may be one that the node has not. */
bool lookup_tensor(struct request *req, const struct rank *rank, struct span graph_name, struct span name,
                   const struct error_kind *unknown, struct tensor_key *key);

/* "watch_point_id", which stays as it is if that is absent. */
bool lookup_watchpoint_id(struct fields from, int64_t *id);
struct watchpoint *lookup_watchpoint(struct request *req, int64_t id);

/* Adds a "node_category", which may be empty, to a search. */
bool lookup_category(struct request *req, struct span name, struct graph_query *query);
