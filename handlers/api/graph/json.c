#include "handlers/api/graph/json.h"

#include "base/emit.h"
#include "handlers/api/graph/node.h"
#include "streams/graph/builder.h"

enum { STEP_BYTES = 256 * 1024 };

/* The levels of a tree: the view's top, a graph, its scopes, a group and a leaf. */
enum { MAX_LEVELS = GRAPH_MAX_DEPTH + 4 };

struct graph_json {
    /* Writes until the effort is spent. True when the value is complete. */
    bool (*write)(struct graph_json *, struct buffer *);
    const char *key;
    bool begun;
    const struct graph_view *view;
    struct graph_marks marks;
    struct node_writer node;

    struct {
        struct graph *graph; /* NULL for the graphs of a joint view */
        struct node_list nodes;
        size_t next;
    } list;
    struct {
        struct graph_ref *scopes; /* from the parent up to the top */
        size_t count, done;
        bool in_list;
    } path;
    struct {
        struct graph_search *search;
        const struct search_item *item; /* the next to open; NULL to close `parent` */
        const struct search_item *parent;
        enum coverage *shown; /* for each open item, what its children so far add up to */
        size_t level;
    } tree;
    struct {
        const struct stack_index *index;
        size_t offset, limit;
        size_t next, files; /* the frames and files passed */
    } stacks;
};

static struct graph_json *new_writer(struct arena *arena, const char *key, const struct graph_view *view,
                                     const struct graph_marks *marks)
{
    struct graph_json *writer = ARENA_NEW(arena, struct graph_json);
    writer->key = key;
    writer->view = view;
    writer->node.joint = view && graph_set_is_joint(view);
    if (marks)
        writer->marks = *marks;
    arena_own(arena, &writer->node.text.data);
    return writer;
}

/* True the first time only. */
static bool begin(struct graph_json *writer)
{
    bool first = !writer->begun;
    writer->begun = true;
    return first;
}

enum outcome graph_json_step(struct graph_json *writer, struct buffer *out)
{
    writer->node.effort = STEP_BYTES;
    return writer->write(writer, out) ? DONE : AGAIN;
}

static enum coverage coverage_of(const struct graph_json *writer, struct graph_ref ref, bool at_creation)
{
    return leaf_set_coverage_in(writer->marks.leaves(writer->marks.context, ref.graph, at_creation),
                                ref.graph, ref.node);
}

/* ---- Listings and paths ---- */

static void start_list(struct graph_json *writer, struct graph_ref scope)
{
    writer->list.graph = scope.graph;
    writer->list.nodes = scope.graph ? node_children(scope.graph, scope.node)
                                     : (struct node_list){ NULL, writer->view->count };
    writer->list.next = 0;
}

/* The items of an open array, and its end. */
static bool write_list(struct graph_json *writer, struct buffer *out)
{
    for (; writer->list.next < writer->list.nodes.count; writer->list.next++) {
        size_t i = writer->list.next;
        struct graph_ref ref = writer->list.graph
                                   ? (struct graph_ref){ writer->list.graph, writer->list.nodes.items[i] }
                                   : (struct graph_ref){ writer->view->graphs[i], GRAPH_TOP };
        if (writer->node.effort <= 0 || !node_write(&writer->node, out, ref))
            return false;
        if (writer->marks.leaves) {
            emit_int(out, "watched", coverage_of(writer, ref, false));
            emit_bool(out, "disable", coverage_of(writer, ref, true) != COVERS_ALL);
        }
        emit_object_end(out);
    }
    emit_array_end(out);
    return true;
}

static bool write_listing(struct graph_json *writer, struct buffer *out)
{
    if (begin(writer))
        emit_array(out, writer->key);
    return write_list(writer, out);
}

struct graph_json *graph_json_listing(struct arena *arena, const char *key, const struct graph_view *view,
                                      struct graph_ref scope, const struct graph_marks *marks)
{
    struct graph_json *writer = new_writer(arena, key, view, marks);
    writer->write = write_listing;
    start_list(writer, scope);
    return writer;
}

struct graph_json *graph_json_leaves(struct arena *arena, const char *key, const struct graph_view *view,
                                     struct graph_ref scope)
{
    struct graph_json *writer = graph_json_listing(arena, key, view, scope, NULL);
    if (node_is_scope(scope.graph, scope.node))
        writer->list.nodes = node_leaves(scope.graph, scope.node);
    return writer;
}

static bool write_path(struct graph_json *writer, struct buffer *out)
{
    if (begin(writer))
        emit_object(out, writer->key);
    for (; writer->path.done < writer->path.count; writer->path.done++) {
        if (!writer->path.in_list) {
            struct graph_ref scope = writer->path.scopes[writer->path.count - 1 - writer->path.done];
            node_emit_name(out, "scope_name", scope, writer->node.joint);
            emit_array(out, "nodes");
            start_list(writer, scope);
        }
        writer->path.in_list = !write_list(writer, out);
        if (writer->path.in_list)
            return false;
        emit_object(out, "children");
    }
    for (size_t i = 0; i <= writer->path.count; i++)
        emit_object_end(out);
    return true;
}

struct graph_json *graph_json_path(struct arena *arena, const char *key, const struct graph_view *view,
                                   struct graph_ref node, const struct graph_marks *marks)
{
    struct graph_json *writer = new_writer(arena, key, view, marks);
    struct graph_ref *scopes = arena_alloc(arena, MAX_LEVELS, sizeof *scopes);
    size_t count = 0;
    while (node.node != GRAPH_TOP) {
        node.node = node_parent(node.graph, node.node);
        scopes[count++] = node;
    }
    if (writer->node.joint || !count)
        scopes[count++] = (struct graph_ref){ writer->node.joint ? NULL : node.graph, GRAPH_TOP };
    writer->write = write_path;
    writer->path.scopes = scopes;
    writer->path.count = count;
    return writer;
}

/* ---- Search trees ---- */

static void open_item(struct graph_json *writer, struct buffer *out)
{
    const struct search_item *item = writer->tree.item;
    node_emit_head(out, item->ref, writer->node.joint);
    emit_array(out, "nodes");
    writer->tree.shown[++writer->tree.level] = COVERS_NO_CANDIDATE;
    writer->tree.parent = item;
    writer->tree.item = item->first_child;
}

static void close_item(struct graph_json *writer, struct buffer *out)
{
    const struct search_item *item = writer->tree.parent;
    enum coverage own = writer->tree.shown[writer->tree.level--],
                  *outer = &writer->tree.shown[writer->tree.level];
    emit_array_end(out);
    if (writer->marks.leaves) {
        if (!item->first_child)
            own = coverage_of(writer, item->ref, false);
        if (own != COVERS_NO_CANDIDATE)
            *outer = *outer == COVERS_NO_CANDIDATE || *outer == own ? own : COVERS_SOME;
        emit_int(out, "watched", own);
        emit_bool(out, "disable", own != COVERS_ALL);
    }
    emit_object_end(out);
    writer->tree.parent = item->parent;
    writer->tree.item = item->next_sibling;
}

static bool write_tree(struct graph_json *writer, struct buffer *out)
{
    if (!writer->begun && graph_search_step(writer->tree.search) == AGAIN)
        return false;
    if (begin(writer)) {
        emit_array(out, writer->key);
        writer->tree.item = graph_search_root(writer->tree.search)->first_child;
    }
    for (size_t start = out->len; writer->tree.item || writer->tree.level;) {
        if (out->len - start > STEP_BYTES)
            return false;
        (writer->tree.item ? open_item : close_item)(writer, out);
    }
    emit_array_end(out);
    return true;
}

struct graph_json *graph_json_search(struct arena *arena, const char *key, const struct graph_view *view,
                                     struct graph_query query, const struct graph_marks *marks)
{
    struct graph_json *writer = new_writer(arena, key, view, marks);
    writer->write = write_tree;
    writer->tree.search = graph_search_new(arena, view, query);
    writer->tree.shown = arena_alloc(arena, MAX_LEVELS, sizeof *writer->tree.shown);
    return writer;
}

/* ---- Stacks ---- */

static void write_frame(struct graph_json *writer, struct buffer *out)
{
    const struct stack_index *index = writer->stacks.index;
    size_t at = writer->stacks.next++, limit = writer->stacks.limit;
    const struct stack_frame *frame = &index->frames[at];
    bool opens_file = !at || !span_equal(frame[-1].path, frame->path);
    writer->stacks.files += opens_file;
    if (limit && (writer->stacks.files - 1) / limit != writer->stacks.offset)
        return;
    if (opens_file) {
        emit_object(out, NULL);
        emit_span(out, "file_path", frame->path);
        emit_array(out, "items");
    }
    node_emit_frame(out, frame);
    if (at + 1 == index->count || !span_equal(frame[1].path, frame->path))
        buffer_add(out, SPAN("]}"));
}

static bool write_stacks(struct graph_json *writer, struct buffer *out)
{
    const struct stack_index *index = writer->stacks.index;
    if (begin(writer)) {
        emit_object(out, writer->key);
        if (!index->count || (!writer->stacks.limit && writer->stacks.offset)) {
            emit_object_end(out);
            return true;
        }
        emit_uint(out, "total", index->files);
        emit_uint(out, "offset", writer->stacks.offset);
        emit_array(out, "stack_infos");
    }
    while (writer->stacks.next < index->count) {
        size_t before = out->len;
        if (writer->node.effort <= 0)
            return false;
        write_frame(writer, out);
        writer->node.effort -= 50 + (ptrdiff_t)(out->len - before);
    }
    buffer_add(out, SPAN("]}"));
    return true;
}

struct graph_json *graph_json_stacks(struct arena *arena, const char *key, const struct stack_index *index,
                                     size_t offset, size_t limit)
{
    struct graph_json *writer = new_writer(arena, key, NULL, NULL);
    writer->write = write_stacks;
    writer->stacks.index = index;
    writer->stacks.offset = offset;
    writer->stacks.limit = limit;
    return writer;
}

void graph_json_names(struct buffer *out, const char *key, const struct graph_set *set)
{
    emit_array(out, key);
    VECTOR_FOREACH (graph, &set->graphs)
        emit_span(out, NULL, graph_name(*graph));
    emit_array_end(out);
}
