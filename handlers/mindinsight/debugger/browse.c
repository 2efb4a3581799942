/* retrieve, search and stacks: MindInsight's ways through a graph. */
#include "handlers/api/graph/json.h"
#include "handlers/mindinsight/debugger/conditions.h"
#include "handlers/mindinsight/debugger/dump_json.h"
#include "handlers/mindinsight/debugger/events.h"
#include "handlers/mindinsight/debugger/lookup.h"
#include "handlers/mindinsight/debugger/metadata.h"
#include "streams/debugger/watchlist.h"

enum { LONGEST_WORD = 255, MOST_FILES = 100 };

/* A reply whose last member is written in turns. */
struct browse {
    struct graph_json *writer;
    size_t open_objects;
    struct stack_search *stack_search;
};

static struct browse *begin(struct request *req, struct graph_json *writer, size_t open_objects)
{
    struct browse *browse = req->state = ARENA_NEW(&req->arena, struct browse);
    *browse = (struct browse){ writer, open_objects };
    return browse;
}

static enum outcome go_on(struct request *req, struct browse *browse)
{
    struct buffer *out = reply_json(req);
    if (graph_json_step(browse->writer, out) == AGAIN)
        return AGAIN;
    for (size_t i = 0; i < browse->open_objects; i++)
        emit_object_end(out);
    return DONE;
}

struct marking {
    struct graph_marks marks;
    const struct request *req;
    int64_t rank, watchpoint;
};

static const struct leaf_set *marked_leaves(void *context, const struct graph *graph, bool at_creation)
{
    const struct marking *marking = context;
    const struct watchpoint *watchpoint = watchlist_find(session_of(marking->req), marking->watchpoint);
    const struct watch_cover *cover =
        watchpoint ? watchpoint_find_cover(watchpoint, marking->rank, graph) : NULL;
    return !cover ? NULL : at_creation ? cover->at_creation : cover->leaves;
}

/* For watchpoint 0 there are no marks. */
static bool find_marks(struct request *req, const struct rank *rank, int64_t watchpoint,
                       const struct graph_marks **marks)
{
    *marks = NULL;
    if (!watchpoint)
        return true;
    struct marking *marking = ARENA_NEW(&req->arena, struct marking);
    *marking = (struct marking){ { marked_leaves, marking }, req, rank->id, watchpoint };
    *marks = &marking->marks;
    return lookup_watchpoint(req, watchpoint);
}

static void emit_devices(struct buffer *out, const struct session *session)
{
    if (player_dump(session)) {
        dump_json_devices(out, "devices", player_dump(session));
        return;
    }
    emit_array(out, "devices");
    VECTOR_FOREACH (rank, &session->ranks) {
        emit_object(out, NULL);
        emit_int(out, "rank_id", (*rank)->id);
        emit_string(out, "server_ip", (*rank)->address);
        emit_span(out, "device_id", buffer_span(&session->job.device_name));
        graph_json_names(out, "graph_names", &(*rank)->graphs);
        emit_object_end(out);
    }
    emit_array_end(out);
}

static enum outcome retrieve_all(struct request *req, struct fields params)
{
    struct session *session = session_of(req);
    if (json_object_size(params.json))
        return error_set(&req->error, &DEBUGGER_WRONG_TYPE, "the mode 'all' takes no params");
    feed_reset(&events_of(session)->feed);

    struct buffer *out = reply_begin(req);
    metadata_emit(out, session, METADATA_FULL);
    emit_devices(out, session);
    conditions_emit_watchpoints(out, "watch_points", session);
    emit_object(out, "graph");
    const struct graph_set *graphs = &session->ranks.items[0]->graphs;
    const struct graph_view *view = graph_set_view(&req->arena, graphs, SPAN(""));
    struct graph_ref top;
    if (!view || !graph_set_view_find(view, SPAN(""), &top)) {
        buffer_add(out, SPAN("}}"));
        return DONE;
    }
    graph_json_names(out, "graph_names", graphs);
    return go_on(req, begin(req, graph_json_listing(&req->arena, "nodes", view, top, NULL), 2));
}

static enum outcome retrieve_node(struct request *req, struct fields params)
{
    struct span name = SPAN(""), graph_name = SPAN("");
    int64_t watchpoint = 0;
    bool is_single = false;
    const struct rank *rank;
    const struct graph_view *view;
    const struct graph_marks *marks;
    struct graph_ref node;
    if (!field_string(params, "name", &name) || !field_string(params, "graph_name", &graph_name) ||
        !field_bool(params, "single_node", &is_single) || !lookup_watchpoint_id(params, &watchpoint) ||
        !(rank = lookup_rank_in_fields(req, params)) || !find_marks(req, rank, watchpoint, &marks) ||
        !(view = lookup_view(req, rank, graph_name)) ||
        !lookup_in_view(req, view, name, graph_set_is_joint(view) ? &DEBUGGER_NO_NODE : &DEBUGGER_NO_GRAPH,
                        &node))
        return FAILED;

    struct buffer *out = reply_begin(req);
    if (is_single && name.len)
        return go_on(req, begin(req, graph_json_path(&req->arena, "graph", view, node, marks), 1));
    emit_object(out, "graph");
    return go_on(req, begin(req, graph_json_listing(&req->arena, "nodes", view, node, marks), 2));
}

static enum outcome retrieve_watchpoint(struct request *req, struct fields params)
{
    int64_t watchpoint = 0;
    if (!lookup_watchpoint_id(params, &watchpoint))
        return FAILED;
    if (watchpoint)
        return retrieve_node(req, params);
    conditions_emit_watchpoints(reply_begin(req), "watch_points", session_of(req));
    return reply_end(req);
}

static enum outcome retrieve(struct request *req)
{
    static const struct {
        const char *name;
        enum outcome (*retrieve)(struct request *, struct fields params);
    } modes[] = { { "all", retrieve_all }, { "node", retrieve_node }, { "watchpoint", retrieve_watchpoint } };

    if (req->state)
        return go_on(req, req->state);
    struct fields body = { req->parsed_body, &DEBUGGER_WRONG_TYPE, &req->error }, params;
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (!span_is(field_span(json_object_get(body.json, "mode")), modes[i].name))
            continue;
        if (session_of(req)->state == STATE_PENDING)
            return metadata_reply(req, METADATA_FULL);
        if (!field_object(body, "params", &params))
            return FAILED;
        params.wrong_type = &DEBUGGER_BAD_VALUE;
        return modes[i].retrieve(req, params);
    }
    return error_set(&req->error, &DEBUGGER_BAD_VALUE, "'mode' must be all, node or watchpoint");
}

static bool read_word(struct request *req, const char *name, struct span *word)
{
    *word = request_query(req, name);
    size_t characters = 0;
    for (size_t i = 0; i < word->len; i++)
        characters += (word->ptr[i] & 0xc0) != 0x80;
    return characters <= LONGEST_WORD ||
           error_set(&req->error, &DEBUGGER_BAD_VALUE, "'%s' has over %d characters", name, LONGEST_WORD);
}

static enum outcome search(struct request *req)
{
    if (req->state)
        return go_on(req, req->state);
    struct graph_query query = { .name = request_query(req, "name") };
    int64_t watchpoint = 0;
    const struct rank *rank;
    const struct graph_view *view;
    const struct graph_marks *marks;
    if (!query_int(req, "watch_point_id", INT64_MIN, INT64_MAX, &watchpoint) ||
        !(rank = lookup_rank_in_query(req, "rank_id")) ||
        !read_word(req, "stack_info_key_word", &query.stack_word) ||
        !find_marks(req, rank, watchpoint, &marks) ||
        !lookup_category(req, request_query(req, "node_category"), &query) ||
        !(view = lookup_view(req, rank, request_query(req, "graph_name"))))
        return FAILED;
    emit_object(reply_json(req), NULL);
    return go_on(req, begin(req, graph_json_search(&req->arena, "nodes", view, query, marks), 1));
}

static enum outcome stacks(struct request *req)
{
    static const struct graph_view no_graphs = { 0 };
    struct browse *browse = req->state;
    if (browse && browse->writer)
        return go_on(req, browse);
    int64_t limit = 10, offset = 0;
    struct span word;
    if (!query_int(req, "limit", INT64_MIN, INT64_MAX, &limit) ||
        !query_int(req, "offset", INT64_MIN, INT64_MAX, &offset) || !read_word(req, "key_word", &word))
        return FAILED;
    if (!browse) {
        const struct graph_view *view =
            graph_set_view(&req->arena, &session_of(req)->ranks.items[0]->graphs, SPAN(""));
        browse = begin(req, NULL, 0);
        browse->stack_search = stack_search_new(&req->arena, view ? view : &no_graphs, word);
    }
    const struct stack_index *index;
    if (stack_search_step(browse->stack_search, &index) == AGAIN)
        return AGAIN;
    if (limit < 0 || limit > MOST_FILES || offset < 0 || (uint64_t)offset > index->distinct)
        return error_set(&req->error, &DEBUGGER_WRONG_TYPE,
                         "'limit' must be from 0 to %d, and 'offset' from 0 to %zu", MOST_FILES,
                         index->distinct);
    browse->writer = graph_json_stacks(&req->arena, NULL, index, (size_t)offset, (size_t)limit);
    return go_on(req, browse);
}

static const struct route routes[] = {
    { HTTP_POST, "/retrieve", retrieve, "Metadata, a scope of the graph, or the watchpoints.",
      .needs = NEEDS_BODY },
    { HTTP_GET, "/search", search, "Nodes by name, category or source line." },
    { HTTP_GET, "/stacks", stacks, "The source lines in the graphs." },
};

const struct route_table PEER_BROWSE_ROUTES = { MINDINSIGHT_SESSION, ROUTES(routes),
                                                .prepare = lookup_peer_session };
