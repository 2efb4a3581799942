/* What each watchpoint covers. */
#include "handlers/api/sessions/lookup.h"

enum { MOST_NAMED = 1000 };

struct coverage_listing {
    size_t next;
};

/* The nodes that were added to it by name, and that it still covers. */
static void emit_named(struct buffer *out, const struct watchpoint *watchpoint, const struct rank *rank)
{
    emit_array(out, "named");
    size_t count = watchpoint->edits.count;
    for (size_t i = count - MIN(count, MOST_NAMED); i < count; i++) {
        const struct watch_edit *edit = &watchpoint->edits.items[i];
        const struct graph *graph = graph_set_find(&rank->graphs, edit->graph_name);
        const struct watch_cover *cover = graph ? watchpoint_find_cover(watchpoint, rank->id, graph) : NULL;
        node_id node = cover && edit->is_watched ? watchpoint_edit_node(edit, graph) : NO_NODE;
        if (node == NO_NODE || leaf_set_coverage(cover->leaves, node) != COVERS_ALL)
            continue;
        emit_object(out, NULL);
        emit_span(out, "graph_name", edit->graph_name);
        emit_span(out, "name", node_name(graph, node));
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
            share = shares[MAX(leaf_set_coverage(cover->leaves, at.node), COVERS_NONE)];
    }
    emit_object(out, NULL);
    emit_int(out, "id", watchpoint->spec->id);
    emit_uint(out, "leaves", leaves);
    emit_bool(out, "whole", is_whole);
    emit_named(out, watchpoint, rank);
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
