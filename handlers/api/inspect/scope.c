/* A scope's children as a table by columns, and the edges between them. */
#include "handlers/api/inspect/node_json.h"

enum { ITEMS_PER_CALL = 64, LEAVES_PER_CALL = 4096 };

enum column { NAME, TYPE, KIND, CHILDREN, LEAVES, HITS, DTYPE, SHAPE, COLUMN_COUNT };

static const char *const COLUMN_KEYS[COLUMN_COUNT] = { "name",   "type", "kind",  "children",
                                                       "leaves", "hits", "dtype", "shape" };

struct scope_page {
    struct staged_request staged;
    struct node_list children;
    size_t first, end;
    enum column column;
    uint32_t *places;    /* by node: a child's index */
    uint32_t *consumers; /* by child: the last one that it was seen to feed, plus 1 */
    size_t edge, leaf;
    uint32_t earliest; /* the least position of a child's leaves before `leaf` */
    bool takes_control;
};

static enum outcome find_scope(struct staged_request *staged)
{
    staged->node = (struct graph_ref){ staged->view->graphs[0], GRAPH_TOP };
    return request_query(staged->req, "node").len ? staged_find_node(staged) : DONE;
}

static enum outcome begin_page(struct staged_request *staged)
{
    struct scope_page *page = (struct scope_page *)staged;
    struct graph_ref scope = staged->node;
    int64_t offset = parameter_int(staged->req, "offset"), limit = parameter_int(staged->req, "limit");
    page->children = node_children(scope.graph, scope.node);
    page->first = MIN((size_t)offset, page->children.count);
    page->end = MIN(page->first + (size_t)limit, page->children.count);
    page->places = arena_alloc(staged->arena, graph_node_count(scope.graph), sizeof *page->places);
    for (uint32_t i = 0; i < page->children.count; i++)
        page->places[page->children.items[i]] = i;
    struct buffer *out = staged_json(staged);
    emit_object(out, NULL);
    emit_span(out, "graph_name", graph_name(scope.graph));
    emit_span(out, "name", node_name(scope.graph, scope.node));
    emit_uint(out, "total", page->children.count);
    emit_object(out, "children");
    return DONE;
}

static void emit_cell(struct staged_request *staged, enum column column, struct graph_ref child)
{
    struct buffer *out = staged_json(staged);
    struct span name = node_name(child.graph, child.node);
    struct graph_slot slot;
    switch (column) {
    case NAME:
        if (staged->node.node != GRAPH_TOP)
            span_take(&name, node_name(child.graph, staged->node.node).len + 1);
        emit_span(out, NULL, name);
        break;
    case TYPE:
        emit_span(out, NULL, node_type(child.graph, child.node));
        break;
    case KIND:
        node_json_kind(out, NULL, child);
        break;
    case CHILDREN:
    case LEAVES:
        emit_uint(out, NULL, (column == LEAVES ? node_leaves : node_children)(child.graph, child.node).count);
        break;
    case HITS:
        emit_uint(out, NULL, hits_count_at(&staged->rank->hits, child));
        break;
    default:
        (column == DTYPE ? node_json_dtype : node_json_shape)(
            out, NULL, node_slot(child.graph, child.node, 0, &slot) ? &slot : NULL);
    }
}

static enum outcome write_columns(struct staged_request *staged)
{
    struct scope_page *page = (struct scope_page *)staged;
    struct buffer *out = staged_json(staged);
    size_t count = page->end - page->first;
    if (!staged->at)
        emit_array(out, COLUMN_KEYS[page->column]);
    for (size_t end = MIN(staged->at + ITEMS_PER_CALL, count); staged->at < end; staged->at++)
        emit_cell(staged, page->column,
                  (struct graph_ref){ staged->node.graph, page->children.items[page->first + staged->at] });
    if (staged->at < count)
        return AGAIN;
    emit_array_end(out);
    staged->at = 0;
    if (++page->column < COLUMN_COUNT)
        return AGAIN;
    emit_array(out, "position");
    return DONE;
}

/* Apart from the other columns, since one cell may have to look at a million leaves. */
static enum outcome write_positions(struct staged_request *staged)
{
    struct scope_page *page = (struct scope_page *)staged;
    const struct graph *graph = staged->node.graph;
    struct buffer *out = staged_json(staged);
    for (size_t work = 0; page->first + staged->at < page->end; staged->at++, page->leaf = 0) {
        struct node_list leaves = node_leaves(graph, page->children.items[page->first + staged->at]);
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
    return long_reply_end(staged->req);
}

static enum outcome begin_edges(struct staged_request *staged)
{
    struct scope_page *page = (struct scope_page *)staged;
    page->consumers = arena_alloc(staged->arena, page->children.count + 1, sizeof *page->consumers);
    emit_array(staged_json(staged), page->takes_control ? "control_edges" : "edges");
    return DONE;
}

static void write_edge(struct scope_page *page, size_t consumer, struct graph_edge edge)
{
    struct graph_ref scope = page->staged.node;
    node_id sibling = edge.producer;
    while (sibling != NO_NODE && node_parent(scope.graph, sibling) != scope.node)
        sibling = node_parent(scope.graph, sibling);
    if (sibling == NO_NODE || page->consumers[page->places[sibling]] == consumer + 1)
        return;
    page->consumers[page->places[sibling]] = (uint32_t)consumer + 1;
    emit_uint(staged_json(&page->staged), NULL, page->places[sibling]);
    emit_uint(staged_json(&page->staged), NULL, consumer);
}

static enum outcome write_edges(struct staged_request *staged)
{
    struct scope_page *page = (struct scope_page *)staged;
    const struct graph *graph = staged->node.graph;
    for (size_t i = 0; i < ITEMS_PER_CALL && page->first + staged->at < page->end; i++) {
        node_id child = page->children.items[page->first + staged->at];
        if (page->edge == node_edge_count(graph, child, EDGE_INPUT)) {
            page->edge = 0;
            staged->at++;
            continue;
        }
        struct graph_edge edge = node_edge(graph, child, EDGE_INPUT, page->edge++);
        if (edge.is_control == page->takes_control)
            write_edge(page, page->first + staged->at, edge);
    }
    if (page->first + staged->at < page->end)
        return AGAIN;
    emit_array_end(staged_json(staged));
    if (page->takes_control)
        emit_object_end(staged_json(staged));
    page->takes_control = true;
    return DONE;
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/scope", staged_serve, "Gives a scope's children, and the edges between them.",
      "graph_name name total children edges control_edges",
      PARAMETERS({ "node", TAKES_TEXT, NULL, "The scope; by default the top of the graph." },
                 OFFSET_ROW, { "limit", TAKES_INTEGER, "5000", "The most children.", 0, MOST_LISTED }),
      PLAN(struct scope_page, find_scope, begin_page, write_columns, write_positions, begin_edges, write_edges,
           begin_edges, write_edges) },
};
/* clang-format on */

const struct route_table SCOPE_ROUTES = { SESSION_PREFIX, ROUTES(routes), "Graphs", STAGED_PARAMETERS,
                                          lookup_session };
