/* MindInsight's routes for hits. */
#include "handlers/mindinsight/debugger/conditions.h"
#include "handlers/mindinsight/debugger/lookup.h"
#include "handlers/mindinsight/debugger/metadata.h"

enum { ROWS_SCANNED_PER_TURN = 32768, ROWS_WRITTEN_PER_TURN = 256 };

/* A search goes over the rows twice: to count those that are kept, then to write a page of them. It keeps
 * indices alone, since the hits may change between turns. */
struct hit_search {
    int64_t rank, limit, page, watchpoint;
    struct span graph_name, focus_graph, focus_node;
    bool is_writing;
    size_t graph, row;
    size_t kept;  /* before the row at hand */
    size_t first; /* of the page, among the rows that are kept */
};

static bool read_search(struct request *req, struct hit_search *search)
{
    struct fields body = { req->parsed_body, &DEBUGGER_WRONG_TYPE, &req->error }, group, focus;
    const struct rank *rank;
    if (!field_object(body, "group_condition", &group))
        return false;
    if (!group.json)
        return error_set(&req->error, &DEBUGGER_WRONG_TYPE, "'group_condition' must be an object");
    if (!(rank = lookup_rank_in_fields(req, group)))
        return false;
    search->rank = rank->id;
    group.wrong_type = &DEBUGGER_BAD_VALUE;
    if (!field_int(group, "limit", &search->limit) || !field_int(group, "offset", &search->page) ||
        !field_int(group, "watchpoint_id", &search->watchpoint) ||
        !field_string(group, "graph_id", &search->graph_name) ||
        !field_object(group, "focused_node", &focus) ||
        !field_string(focus, "graph_name", &search->focus_graph) ||
        !field_string(focus, "node_name", &search->focus_node))
        return false;
    return (search->limit > 0 && search->page >= 0) ||
           error_set(&req->error, &DEBUGGER_BAD_VALUE, "'limit' must be above 0, and 'offset' not below");
}

static bool has_watchpoint(const struct hits *hits, const struct hit *hit, int64_t watchpoint)
{
    while (hit && watchpoint && hit->spec->id != watchpoint)
        hit = hits_next_of(hits, hit);
    return hit;
}

/* The first hit of the next row that is kept, or NULL at the end or when the effort is spent. Rows before
 * number `skip_to` may be passed in bulk. */
static const struct hit *next_row(struct hit_search *search, const struct hits *hits, size_t skip_to,
                                  size_t *effort)
{
    for (; search->graph < hits->graphs.count; search->graph++, search->row = 0) {
        const struct graph_hits *graph = &hits->graphs.items[search->graph];
        if (search->graph_name.len && !span_equal(search->graph_name, graph_name(graph->graph)))
            continue;
        if (!search->watchpoint && search->kept < skip_to && search->row < graph->rows.count) {
            size_t passed = MIN(skip_to - search->kept, graph->rows.count - search->row);
            search->kept += passed;
            search->row += passed;
        }
        while (search->row < graph->rows.count) {
            if (!*effort)
                return NULL;
            --*effort;
            const struct hit *first = &hits->all.items[graph->rows.items[search->row++].first];
            if (has_watchpoint(hits, first, search->watchpoint))
                return first;
        }
    }
    return NULL;
}

static bool is_focus(const struct hit_search *search, struct graph_ref ref)
{
    return search->focus_node.len && span_equal(search->focus_node, node_name(ref.graph, ref.node)) &&
           (!search->focus_graph.len || span_equal(search->focus_graph, graph_name(ref.graph)));
}

static bool count_rows(struct hit_search *search, const struct hits *hits)
{
    size_t effort = ROWS_SCANNED_PER_TURN;
    for (const struct hit *hit;
         (hit = next_row(search, hits, search->focus_node.len ? 0 : SIZE_MAX, &effort)); search->kept++) {
        if (is_focus(search, hit->ref)) {
            search->page = (int64_t)search->kept / search->limit;
            search->focus_node.len = 0;
        }
    }
    return search->graph >= hits->graphs.count;
}

static bool opens_its_slot(const struct hits *hits, const struct hit *first, const struct hit *hit)
{
    while (first->slot != hit->slot)
        first = hits_next_of(hits, first);
    return first == hit;
}

static void emit_row(struct buffer *out, const struct hits *hits, const struct hit *first)
{
    struct graph_ref ref = first->ref;
    emit_object(out, NULL);
    emit_span(out, "node_name", node_name(ref.graph, ref.node));
    emit_span(out, "graph_name", graph_name(ref.graph));
    emit_span(out, "graph_id", graph_name(ref.graph));
    emit_array(out, "watchpoint_id");
    for (const struct hit *hit = first; hit; hit = hits_next_of(hits, hit))
        for (const struct hit *same = opens_its_slot(hits, first, hit) ? hit : NULL; same;
             same = hits_next_of(hits, same))
            if (same->slot == hit->slot)
                emit_int(out, NULL, same->spec->id);
    emit_array_end(out);
    emit_array(out, "tensors");
    for (const struct hit *hit = first; hit; hit = hits_next_of(hits, hit)) {
        if (opens_its_slot(hits, first, hit)) {
            emit_object(out, NULL);
            emit_format(out, "slot", "%u", hit->slot);
            conditions_emit_hits(out, "watch_points", hits, ref, hit->slot);
            emit_object_end(out);
        }
    }
    emit_array_end(out);
    emit_object_end(out);
}

static enum outcome write_rows(struct buffer *out, struct hit_search *search, const struct hits *hits)
{
    size_t effort = ROWS_SCANNED_PER_TURN, end = search->first + (size_t)search->limit, written = 0;
    for (const struct hit *hit;
         search->kept < end && (hit = next_row(search, hits, search->first, &effort));) {
        if (search->kept++ < search->first)
            continue;
        emit_row(out, hits, hit);
        if (++written == ROWS_WRITTEN_PER_TURN)
            return AGAIN;
    }
    if (search->kept < end && search->graph < hits->graphs.count)
        return AGAIN;
    buffer_add(out, SPAN("]}"));
    return DONE;
}

static enum outcome begin_page(struct request *req, struct hit_search *search, const struct hits *hits)
{
    size_t total = search->kept;
    struct buffer *out = reply_begin(req);
    emit_bool(out, "outdated", session_of(req)->job.watchpoints_outdated);
    if (!total) {
        emit_object_end(out);
        return DONE;
    }
    if ((uint64_t)search->page > (total - 1) / (uint64_t)search->limit)
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "the page is past the last of %zu rows", total);
    emit_int(out, "offset", search->page);
    emit_uint(out, "total", total);
    emit_array(out, "watch_point_hits");
    search->is_writing = true;
    search->first = (size_t)(search->page * search->limit);
    search->graph = search->row = search->kept = 0;
    return write_rows(out, search, hits);
}

static enum outcome search_hits(struct request *req)
{
    struct hit_search *search = req->state;
    if (!search) {
        if (session_of(req)->state == STATE_PENDING)
            return metadata_reply(req, METADATA_FULL);
        req->state = search = ARENA_NEW(&req->arena, struct hit_search);
        if (!read_search(req, search))
            return FAILED;
    }
    const struct rank *rank = lookup_rank(req, search->rank);
    if (!rank)
        return FAILED;
    if (search->is_writing)
        return write_rows(reply_json(req), search, &rank->hits);
    return count_rows(search, &rank->hits) ? begin_page(req, search, &rank->hits) : AGAIN;
}

static enum outcome tensor_hits(struct request *req)
{
    const struct rank *rank = lookup_rank_in_query(req, "rank_id");
    struct tensor_key key;
    if (!rank || !lookup_tensor(req, rank, request_query(req, "graph_name"),
                                request_query(req, "tensor_name"), &DEBUGGER_NO_NODE, &key))
        return FAILED;
    conditions_emit_hits(reply_begin(req), "watch_points", &rank->hits, key.ref, key.slot);
    return reply_end(req);
}

static const struct route routes[] = {
    { HTTP_POST, "/search-watchpoint-hits", search_hits, "A page of hits.", .needs = NEEDS_BODY },
    { HTTP_GET, "/tensor-hits", tensor_hits, "One tensor's hits.", .needs = NEEDS_WAITING,
      .data = &CANNOT_SHOW_TENSOR_HITS },
};

const struct route_table PEER_HIT_ROUTES = { MINDINSIGHT_SESSION, ROUTES(routes),
                                             .prepare = lookup_peer_session };
