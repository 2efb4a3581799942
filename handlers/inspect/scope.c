/* A scope's children as a table by columns, and the edges between them. */
#include "handlers/inspect/node_json.h"
#include "handlers/inspect/plans.h"

enum { ITEMS_PER_CALL = 64, LEAVES_PER_CALL = 4096 };

enum column { NAME, TYPE, KIND, CHILDREN, LEAVES, HITS, DTYPE, SHAPE, COLUMN_COUNT };

static const char *const COLUMN_KEYS[COLUMN_COUNT] = { "name",   "type", "kind",  "children",
                                                       "leaves", "hits", "dtype", "shape" };

struct scope_page {
    struct inquiry inquiry;
    struct node_list children;
    size_t first, end;
    enum column column;
    uint32_t *places;    /* by node: a child's index */
    uint32_t *consumers; /* by child: the last one that it was seen to feed, plus 1 */
    size_t edge, leaf;
    uint32_t earliest; /* the least position of a child's leaves before `leaf` */
    bool takes_control;
};

static enum outcome find_scope(struct inquiry *inquiry)
{
    inquiry->node = (struct graph_ref){ inquiry->view->graphs[0], GRAPH_TOP };
    return request_query(inquiry->req, "node").len ? stage_find_node(inquiry) : DONE;
}

static enum outcome begin_page(struct inquiry *inquiry)
{
    struct scope_page *page = (struct scope_page *)inquiry;
    struct graph_ref scope = inquiry->node;
    int64_t offset = 0, limit = 5000;
    if (!query_int(inquiry->req, "offset", 0, INT64_MAX, &offset) ||
        !query_int(inquiry->req, "limit", 0, MOST_LISTED, &limit))
        return FAILED;
    page->children = node_children(scope.graph, scope.node);
    page->first = MIN((size_t)offset, page->children.count);
    page->end = MIN(page->first + (size_t)limit, page->children.count);
    page->places = arena_alloc(inquiry->arena, graph_node_count(scope.graph), sizeof *page->places);
    for (uint32_t i = 0; i < page->children.count; i++)
        page->places[page->children.items[i]] = i;
    struct buffer *out = inquiry_json(inquiry);
    emit_object(out, NULL);
    emit_span(out, "graph_name", graph_name(scope.graph));
    emit_span(out, "name", node_name(scope.graph, scope.node));
    emit_uint(out, "total", page->children.count);
    emit_object(out, "children");
    return DONE;
}

static void emit_cell(struct inquiry *inquiry, enum column column, struct graph_ref child)
{
    struct buffer *out = inquiry_json(inquiry);
    struct span name = node_name(child.graph, child.node);
    struct graph_slot slot;
    switch (column) {
    case NAME:
        if (inquiry->node.node != GRAPH_TOP)
            span_take(&name, node_name(child.graph, inquiry->node.node).len + 1);
        emit_span(out, NULL, name);
        break;
    case TYPE:
        emit_span(out, NULL, node_type(child.graph, child.node));
        break;
    case KIND:
        emit_node_kind(out, NULL, child);
        break;
    case CHILDREN:
    case LEAVES:
        emit_uint(out, NULL, (column == LEAVES ? node_leaves : node_children)(child.graph, child.node).count);
        break;
    case HITS:
        emit_uint(out, NULL, hits_count_at(&inquiry->rank->hits, child));
        break;
    default:
        (column == DTYPE ? emit_slot_dtype : emit_slot_shape)(
            out, NULL, node_slot(child.graph, child.node, 0, &slot) ? &slot : NULL);
    }
}

static enum outcome write_columns(struct inquiry *inquiry)
{
    struct scope_page *page = (struct scope_page *)inquiry;
    struct buffer *out = inquiry_json(inquiry);
    size_t count = page->end - page->first;
    if (!inquiry->at)
        emit_array(out, COLUMN_KEYS[page->column]);
    for (size_t end = MIN(inquiry->at + ITEMS_PER_CALL, count); inquiry->at < end; inquiry->at++)
        emit_cell(inquiry, page->column,
                  (struct graph_ref){ inquiry->node.graph, page->children.items[page->first + inquiry->at] });
    if (inquiry->at < count)
        return AGAIN;
    emit_array_end(out);
    inquiry->at = 0;
    if (++page->column < COLUMN_COUNT)
        return AGAIN;
    emit_array(out, "position");
    return DONE;
}

/* Apart from the other columns, since one cell may have to look at a million leaves. */
static enum outcome write_positions(struct inquiry *inquiry)
{
    struct scope_page *page = (struct scope_page *)inquiry;
    const struct graph *graph = inquiry->node.graph;
    struct buffer *out = inquiry_json(inquiry);
    for (size_t work = 0; page->first + inquiry->at < page->end; inquiry->at++, page->leaf = 0) {
        struct node_list leaves = node_leaves(graph, page->children.items[page->first + inquiry->at]);
        if (!page->leaf)
            page->earliest = NO_NODE;
        for (; page->leaf < leaves.count; page->leaf++) {
            if (work++ == LEAVES_PER_CALL)
                return AGAIN;
            page->earliest = MIN(page->earliest, node_position(graph, leaves.items[page->leaf]));
        }
        if (page->earliest == NO_NODE)
            emit_null(out, NULL);
        else
            emit_uint(out, NULL, page->earliest);
    }
    emit_array_end(out);
    emit_object_end(out);
    return DONE;
}

static enum outcome begin_edges(struct inquiry *inquiry)
{
    struct scope_page *page = (struct scope_page *)inquiry;
    page->consumers = arena_alloc(inquiry->arena, page->children.count + 1, sizeof *page->consumers);
    emit_array(inquiry_json(inquiry), page->takes_control ? "control_edges" : "edges");
    return DONE;
}

static void write_edge(struct scope_page *page, size_t consumer, struct graph_edge edge)
{
    struct graph_ref scope = page->inquiry.node;
    node_id sibling = edge.producer;
    while (sibling != NO_NODE && node_parent(scope.graph, sibling) != scope.node)
        sibling = node_parent(scope.graph, sibling);
    if (sibling == NO_NODE || page->consumers[page->places[sibling]] == consumer + 1)
        return;
    page->consumers[page->places[sibling]] = (uint32_t)consumer + 1;
    emit_uint(inquiry_json(&page->inquiry), NULL, page->places[sibling]);
    emit_uint(inquiry_json(&page->inquiry), NULL, consumer);
}

static enum outcome write_edges(struct inquiry *inquiry)
{
    struct scope_page *page = (struct scope_page *)inquiry;
    const struct graph *graph = inquiry->node.graph;
    for (size_t i = 0; i < ITEMS_PER_CALL && page->first + inquiry->at < page->end; i++) {
        node_id child = page->children.items[page->first + inquiry->at];
        if (page->edge == node_edge_count(graph, child, EDGE_INPUT)) {
            page->edge = 0;
            inquiry->at++;
            continue;
        }
        struct graph_edge edge = node_edge(graph, child, EDGE_INPUT, page->edge++);
        if (edge.is_control == page->takes_control)
            write_edge(page, page->first + inquiry->at, edge);
    }
    if (page->first + inquiry->at < page->end)
        return AGAIN;
    emit_array_end(inquiry_json(inquiry));
    if (page->takes_control)
        emit_object_end(inquiry_json(inquiry));
    page->takes_control = true;
    return DONE;
}

const struct plan SCOPE_PLAN = PLAN(struct scope_page, find_scope, begin_page, write_columns, write_positions,
                                    begin_edges, write_edges, begin_edges, write_edges);
