/* Finding nodes: those that pass some tests, and the names that begin with a prefix. */
#include "handlers/inspect/node_json.h"
#include "handlers/inspect/plans.h"
#include "streams/inspect/completion.h"

enum { LEAVES_PER_CALL = 8 };

struct listing {
    struct inquiry inquiry;
    struct leaf_tests tests;
    struct selection *selection;
    int64_t offset, limit, total;
    bool is_brief;
    struct cursor cursor;
    struct nearest nearest;
};

static enum outcome find_scope(struct inquiry *inquiry)
{
    struct span name = request_query(inquiry->req, "scope");
    return name.len ? inquiry_find(inquiry, name, false, &((struct listing *)inquiry)->tests.scope) : DONE;
}

static bool read_tests(struct request *req, struct leaf_tests *tests)
{
    struct span category = request_query(req, "category");
    tests->text = request_query(req, "q");
    tests->file = request_query(req, "file");
    if (category.len && !node_category_parse(category, &tests->category))
        return error_set(&req->error, &BAD_VALUE, "there is no category '%s'", category.ptr);
    return query_pattern(req, "name_regex", &tests->name) && query_pattern(req, "type_regex", &tests->type) &&
           query_pattern(req, "dtype_regex", &tests->dtype) &&
           query_pattern(req, "exclude_regex", &tests->exclude) &&
           query_int(req, "line", 1, INT64_MAX, &tests->line) && query_bool(req, "hit", &tests->needs_hit) &&
           query_int(req, "watchpoint", 1, INT64_MAX, &tests->watchpoint) &&
           query_bool(req, "distinct", &tests->distinct);
}

static enum outcome begin_listing(struct inquiry *inquiry)
{
    struct listing *listing = (struct listing *)inquiry;
    struct request *req = inquiry->req;
    listing->limit = 100;
    if (!read_tests(req, &listing->tests) || !query_int(req, "offset", 0, INT64_MAX, &listing->offset) ||
        !query_int(req, "limit", 0, MOST_LISTED, &listing->limit) ||
        !query_bool(req, "brief", &listing->is_brief))
        return FAILED;
    listing->selection = selection_new(inquiry->arena, inquiry->view, &listing->tests);
    listing->nearest.wanted = listing->tests.text;
    emit_object(inquiry_json(inquiry), NULL);
    emit_array(inquiry_json(inquiry), "nodes");
    return DONE;
}

static void list_leaf(struct listing *listing, struct graph_ref leaf)
{
    struct buffer *out = inquiry_json(&listing->inquiry);
    int64_t place = listing->total++ - listing->offset;
    if (place < 0 || place >= listing->limit)
        return;
    if (!listing->is_brief) {
        emit_node(&listing->inquiry, NULL, leaf, AS_DECLARED);
        return;
    }
    emit_object(out, NULL);
    emit_span(out, "graph_name", graph_name(leaf.graph));
    emit_span(out, "name", node_name(leaf.graph, leaf.node));
    emit_object_end(out);
}

static enum outcome list_leaves(struct inquiry *inquiry)
{
    struct listing *listing = (struct listing *)inquiry;
    for (size_t i = 0; i < LEAVES_PER_CALL; i++) {
        struct graph_ref leaf;
        enum selection_result result = selection_next(listing->selection, &inquiry->rank->hits, &leaf);
        if (!inquiry_check_tests(inquiry, &listing->tests))
            return FAILED;
        if (result == NO_MORE_LEAVES)
            return DONE;
        if (result == LEAF_PASSED)
            list_leaf(listing, leaf);
    }
    return AGAIN;
}

static enum outcome find_nearest(struct inquiry *inquiry)
{
    struct listing *listing = (struct listing *)inquiry;
    struct graph_ref ref;
    if (listing->total || !listing->nearest.wanted.len ||
        !cursor_next_node(&listing->cursor, inquiry->view, &ref))
        return DONE;
    nearest_offer_path(&listing->nearest, node_name(ref.graph, ref.node));
    return AGAIN;
}

static void emit_texts(struct buffer *out, const char *key, const struct span *texts, size_t count)
{
    emit_array(out, key);
    for (size_t i = 0; i < count; i++)
        emit_span(out, NULL, texts[i]);
    emit_array_end(out);
}

static enum outcome end_listing(struct inquiry *inquiry)
{
    const struct listing *listing = (struct listing *)inquiry;
    struct buffer *out = inquiry_json(inquiry);
    emit_array_end(out);
    emit_int(out, "total", listing->total);
    emit_texts(out, "nearest", listing->nearest.names, listing->nearest.count);
    emit_object_end(out);
    return DONE;
}

const struct plan NODES_PLAN =
    PLAN(struct listing, begin_listing, find_scope, list_leaves, find_nearest, end_listing);

enum { MOST_COMPLETIONS = 10000 };

struct completing {
    struct inquiry inquiry;
    struct completion *completion;
};

static enum outcome gather_completions(struct inquiry *inquiry)
{
    struct completing *state = (struct completing *)inquiry;
    if (!state->completion)
        state->completion =
            completion_new(inquiry->arena, inquiry->view, request_query(inquiry->req, "prefix"));
    return done_if(completion_step(state->completion));
}

static enum outcome write_completions(struct inquiry *inquiry)
{
    const struct completion *completion = ((struct completing *)inquiry)->completion;
    struct buffer *out = inquiry_json(inquiry);
    int64_t limit = 200;
    if (!query_int(inquiry->req, "limit", 0, MOST_COMPLETIONS, &limit))
        return FAILED;
    emit_object(out, NULL);
    emit_uint(out, "total", completion->texts.count);
    emit_span(out, "common", completion->common);
    emit_texts(out, "completions", completion->texts.items, MIN(completion->texts.count, (size_t)limit));
    emit_object_end(out);
    return DONE;
}

const struct plan COMPLETIONS_PLAN = PLAN(struct completing, gather_completions, write_completions);
