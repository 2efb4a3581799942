/* Finding nodes: those that pass some tests, and the names that begin with a prefix. */
#include "handlers/api/inspect/node_json.h"
#include "streams/inspect/completion.h"

enum { LEAVES_PER_CALL = 8 };

struct listing {
    struct staged_request staged;
    struct leaf_tests tests;
    struct selection *selection;
    int64_t offset, limit, total;
    bool is_brief;
    struct cursor cursor;
    struct nearest nearest;
};

static enum outcome find_scope(struct staged_request *staged)
{
    struct span name = request_query(staged->req, "scope");
    return name.len ? staged_find(staged, name, false, &((struct listing *)staged)->tests.scope) : DONE;
}

static bool read_tests(struct request *req, struct leaf_tests *tests)
{
    tests->text = request_query(req, "q");
    tests->file = request_query(req, "file");
    tests->line = parameter_int(req, "line");
    tests->needs_hit = parameter_bool(req, "hit");
    tests->watchpoint = parameter_int(req, "watchpoint");
    tests->distinct = parameter_bool(req, "distinct");
    node_category_parse(parameter_text(req, "category"), &tests->category);
    return staged_pattern(req, "name_regex", &tests->name) &&
           staged_pattern(req, "type_regex", &tests->type) &&
           staged_pattern(req, "dtype_regex", &tests->dtype) &&
           staged_pattern(req, "exclude_regex", &tests->exclude);
}

static enum outcome begin_listing(struct staged_request *staged)
{
    struct listing *listing = (struct listing *)staged;
    struct request *req = staged->req;
    listing->offset = parameter_int(req, "offset");
    listing->limit = parameter_int(req, "limit");
    listing->is_brief = parameter_bool(req, "brief");
    if (!read_tests(req, &listing->tests))
        return FAILED;
    listing->selection = selection_new(staged->arena, staged->view, &listing->tests);
    listing->nearest.wanted = listing->tests.text;
    long_reply_begin(staged->req, "nodes");
    return DONE;
}

static void list_leaf(struct listing *listing, struct graph_ref leaf)
{
    struct buffer *out = staged_json(&listing->staged);
    int64_t place = listing->total++ - listing->offset;
    if (place < 0 || place >= listing->limit)
        return;
    if (!listing->is_brief) {
        node_json(&listing->staged, NULL, leaf, AS_DECLARED);
        return;
    }
    emit_object(out, NULL);
    emit_span(out, "graph_name", graph_name(leaf.graph));
    emit_span(out, "name", node_name(leaf.graph, leaf.node));
    emit_object_end(out);
}

static enum outcome list_leaves(struct staged_request *staged)
{
    struct listing *listing = (struct listing *)staged;
    for (size_t i = 0; i < LEAVES_PER_CALL; i++) {
        struct graph_ref leaf;
        enum selection_result result = selection_next(listing->selection, &staged->rank->hits, &leaf);
        if (!staged_check_tests(staged, &listing->tests))
            return FAILED;
        if (result == NO_MORE_LEAVES)
            return DONE;
        if (result == LEAF_PASSED)
            list_leaf(listing, leaf);
    }
    return AGAIN;
}

static enum outcome find_nearest(struct staged_request *staged)
{
    struct listing *listing = (struct listing *)staged;
    struct graph_ref ref;
    if (listing->total || !listing->nearest.wanted.len ||
        !cursor_next_node(&listing->cursor, staged->view, &ref))
        return DONE;
    name_offer_path(&listing->nearest, node_name(ref.graph, ref.node));
    return AGAIN;
}

static void emit_texts(struct buffer *out, const char *key, const struct span *texts, size_t count)
{
    emit_array(out, key);
    for (size_t i = 0; i < count; i++)
        emit_span(out, NULL, texts[i]);
    emit_array_end(out);
}

static enum outcome end_listing(struct staged_request *staged)
{
    const struct listing *listing = (struct listing *)staged;
    struct buffer *out = staged_json(staged);
    emit_array_end(out);
    emit_int(out, "total", listing->total);
    emit_texts(out, "nearest", listing->nearest.names, listing->nearest.count);
    return reply_end(staged->req);
}

enum { MOST_COMPLETIONS = 10000 };

struct completing {
    struct staged_request staged;
    struct completion *completion;
};

static enum outcome gather_completions(struct staged_request *staged)
{
    struct completing *state = (struct completing *)staged;
    if (!state->completion)
        state->completion = completion_new(staged->arena, staged->view, request_query(staged->req, "prefix"));
    return completion_step(state->completion);
}

static enum outcome write_completions(struct staged_request *staged)
{
    const struct completion *completion = ((struct completing *)staged)->completion;
    struct buffer *out = staged_json(staged);
    int64_t limit = parameter_int(staged->req, "limit");
    emit_object(out, NULL);
    emit_uint(out, "total", completion->texts.count);
    emit_span(out, "common", completion->common);
    emit_texts(out, "completions", completion->texts.items, MIN(completion->texts.count, (size_t)limit));
    return reply_end(staged->req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/nodes", staged_serve, "Lists the leaves that pass every test given, in execution order.",
      "nodes total nearest",
      PARAMETERS({ "q", TAKES_TEXT, NULL, "The path holds this text, in any case." }, NAME_REGEX_ROW,
                 { "type_regex", TAKES_TEXT, NULL, "The type matches." },
                 { "dtype_regex", TAKES_TEXT, NULL, "The type of some slot matches." },
                 { "exclude_regex", TAKES_TEXT, NULL, "The path does not match." },
                 { "category", TAKES_CHOICE, "tensor|parameter|weight|gradient|activation", "What kind of leaf." },
                 { "scope", TAKES_TEXT, NULL, "It is at or below this node." },
                 { "file", TAKES_TEXT, NULL, "It has a frame in a file whose path ends so." },
                 { "line", TAKES_INTEGER, NULL, "That frame is at this line.", 1 },
                 { "hit", TAKES_BOOL, "false", "It has a hit." },
                 { "watchpoint", TAKES_INTEGER, NULL, "It has a hit of this watchpoint.", 1 },
                 { "distinct", TAKES_BOOL, "false", "It is not a further copy of a parameter or constant." },
                 { "brief", TAKES_BOOL, "false", "Give only `graph_name` and `name`." },
                 OFFSET_ROW, { "limit", TAKES_INTEGER, "100", "The most nodes.", 0, MOST_LISTED }),
      PLAN(struct listing, begin_listing, find_scope, list_leaves, find_nearest, end_listing) },
    { HTTP_GET, "/completions", staged_serve, "Lists the ways to go on with a name.", "total common completions",
      PARAMETERS({ "prefix", TAKES_TEXT, NULL, "The name so far." },
                 { "limit", TAKES_INTEGER, "200", "The most completions.", 0, MOST_COMPLETIONS }),
      PLAN(struct completing, gather_completions, write_completions) },
};
/* clang-format on */

const struct route_table SEARCH_ROUTES = { SESSION_PREFIX, ROUTES(routes), "Graphs", STAGED_PARAMETERS,
                                           lookup_session };
