/* What each watchpoint covers. */
#include "handlers/api/sessions/lookup.h"

enum { MOST_NAMED = 1000 };

struct coverage_listing {
    size_t next;
};

static struct watch_cover *cover_for(const struct watchpoint *watchpoint, const struct rank *rank,
                                     const struct watch_edit *edit)
{
    const struct graph *graph = edit->is_watched ? graph_set_find(&rank->graphs, edit->graph_name) : NULL;
    return graph ? watchpoint_find_cover(watchpoint, rank->id, graph) : NULL;
}

/* The nodes that were added to it by name: those that it still covers, or those that the graph lacks. */
static void emit_named(struct buffer *out, const struct watchpoint *watchpoint, const struct rank *rank,
                       bool wants_missing)
{
    emit_array(out, wants_missing ? "missing" : "named");
    size_t count = watchpoint->edits.count;
    for (size_t i = count - MIN(count, MOST_NAMED); i < count; i++) {
        const struct watch_edit *edit = &watchpoint->edits.items[i];
        struct watch_cover *cover = cover_for(watchpoint, rank, edit);
        node_id node = cover ? watchpoint_edit_node(edit, cover) : NO_NODE;
        if (!cover || (node == NO_NODE) != wants_missing ||
            (node != NO_NODE && watchpoint_coverage(watchpoint, cover, node) != COVERS_ALL))
            continue;
        emit_object(out, NULL);
        emit_span(out, "graph_name", edit->graph_name);
        emit_span(out, "name", wants_missing ? edit->node : node_name(cover->leaves->graph, node));
        emit_object_end(out);
    }
    emit_array_end(out);
}

static void emit_coverage(struct buffer *out, const struct watchpoint *watchpoint, const struct rank *rank,
                          struct graph_ref at)
{
    static const char *const shares[] = {
        [COVERS_NONE] = "none", [COVERS_SOME] = "some", [COVERS_ALL] = "all"
    };
    size_t leaves = 0;
    bool is_whole = true;
    const char *share = NULL;
    VECTOR_FOREACH (cover, &watchpoint->covers) {
        if (cover->rank != rank->id)
            continue;
        leaves += leaf_set_count(cover->leaves);
        is_whole = is_whole && leaf_set_equal(cover->leaves, cover->at_creation);
        if (cover->leaves->graph == at.graph)
            share = shares[MAX(watchpoint_coverage(watchpoint, cover, at.node), COVERS_NONE)];
    }
    emit_object(out, NULL);
    emit_int(out, "id", watchpoint->spec->id);
    emit_uint(out, "leaves", leaves);
    emit_bool(out, "whole", is_whole);
    emit_named(out, watchpoint, rank, false);
    emit_named(out, watchpoint, rank, true);
    emit_string(out, "at_node", share);
    emit_object_end(out);
}

static struct graph_ref find_node(struct request *req, const struct rank *rank)
{
    struct span name = request_query(req, "node");
    struct graph *graph = graph_set_find(&rank->graphs, request_query(req, "graph"));
    node_id node = graph && name.len ? graph_find(graph, name) : NO_NODE;
    return (struct graph_ref){ node == NO_NODE ? NULL : graph, node };
}

/* One watchpoint a turn. */
static enum outcome list_coverage(struct request *req)
{
    const struct session *session = session_of(req);
    const struct rank *rank = lookup_asked_rank(req);
    if (!rank)
        return FAILED;
    struct buffer *out = reply_json(req);
    struct coverage_listing *listing = req->state;
    if (!listing) {
        req->state = listing = ARENA_NEW(&req->arena, struct coverage_listing);
        long_reply_begin(req, "watchpoints");
    }
    if (listing->next < session->watchpoints.count) {
        emit_coverage(out, session->watchpoints.items[listing->next++], rank, find_node(req, rank));
        return AGAIN;
    }
    return long_reply_end(req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/watchpoints", list_coverage, "Says what each watchpoint covers on one rank.", "watchpoints",
      PARAMETERS(RANK_ROW, { "node", TAKES_TEXT, NULL, "The path that `at_node` is about." },
                 { "graph", TAKES_TEXT, NULL, "The name of that node's graph." }) },
};
/* clang-format on */

const struct route_table COVERAGE_ROUTES = { SESSION_PREFIX, ROUTES(routes), "Watchpoints",
                                             .prepare = lookup_session };
