/* The routes that create, change and delete watchpoints. A change that cannot be saved is taken back. */
#include "handlers/api/sessions/conditions.h"
#include "handlers/api/sessions/lookup.h"
#include "handlers/api/sessions/saved.h"
#include "handlers/mindinsight/debugger/metadata.h"
#include "handlers/mindinsight/debugger/routes.h"
#include "streams/debugger/watchlist.h"

enum { NAMES_PER_TURN = 1024 };

static bool save(struct request *req, int64_t except)
{
    return saved_watchpoints_write(req->context, request_session(req), except, &req->error);
}

/* Keeps the first `count` watchpoints. */
static enum outcome take_back(struct session *session, size_t count)
{
    while (session->watchpoints.count > count)
        watchlist_delete(session, *VECTOR_LAST(&session->watchpoints));
    return FAILED;
}

static enum outcome condition_collections(struct request *req)
{
    emit_collections(reply_json(req), NULL, request_session(req));
    return DONE;
}

static enum outcome create_watchpoint(struct request *req)
{
    struct session *session = request_session(req);
    struct watch_spec spec;
    if (!condition_read(json_object_get(req->parsed_body, "condition"), &spec, &req->error))
        return FAILED;
    if (!watchlist_is_available(session, spec.entry)) {
        bool is_wrong_device = spec.entry->kind == CONDITION_OPERATOR_OVERFLOW &&
                               span_is(buffer_span(&session->job.backend), "GPU");
        return error_set(&req->error, is_wrong_device ? &DEBUGGER_BAD_VALUE : &CONDITION_UNAVAILABLE,
                         "%s is not available on this device at this step", spec.entry->id);
    }
    size_t before = session->watchpoints.count;
    struct watchpoint *watchpoint = watchlist_add(session, spec, &req->error);
    if (!watchpoint || !save(req, SAVE_ALL))
        return take_back(session, before);
    watchlist_note_change(session, watchpoint);
    watchlist_enable_recheck(session);

    struct buffer *out = reply_json(req);
    emit_object(out, NULL);
    emit_metadata(out, session, METADATA_SHORT);
    emit_int(out, "id", watchpoint->spec->id);
    emit_object_end(out);
    return DONE;
}

/* Names are turned into edits in turns, and the watchpoint changes once all of them are known. */
struct update {
    int64_t watchpoint;
    struct watch_edit pattern; /* of each edit: its rank, and whether it adds */
    const struct graph_view *view;
    struct graph_search *search; /* NULL without a search_pattern */
    json_t *names;
    size_t names_done;
    const struct search_item *item, *tip; /* of the name at hand, if the search's tree has it */
    VECTOR(struct watch_edit) edits;
};

static void free_update(void *update)
{
    VECTOR_FREE(&((struct update *)update)->edits);
}

static bool begin_search(struct request *req, struct update *update)
{
    struct fields pattern;
    struct graph_query query = { 0 };
    struct span category = SPAN("");
    if (!field_object(request_fields(req), "search_pattern", &pattern) ||
        !field_string(pattern, "name", &query.name) || !field_string(pattern, "node_category", &category) ||
        !lookup_category(req, category, &query))
        return false;
    if (json_object_size(pattern.json))
        update->search = graph_search_new(&req->arena, update->view, query);
    return true;
}

static bool begin_update(struct request *req, struct update *update)
{
    struct fields body = request_fields(req);
    struct span graph_name = SPAN("");
    int64_t mode = 0;
    const struct rank *rank;
    if (!lookup_watchpoint_id(body, &update->watchpoint) || !lookup_watchpoint(req, update->watchpoint) ||
        !field_array(body, "watch_nodes", &update->names) || !field_int(body, "mode", &mode) ||
        !field_string(body, "graph_name", &graph_name))
        return false;
    if (!json_array_size(update->names) || (mode != 0 && mode != 1))
        return error_set(&req->error, &DEBUGGER_BAD_VALUE,
                         "'watch_nodes' must name a node, and 'mode' be 0 or 1");
    if (!(rank = lookup_rank_in_fields(req, body)) || !(update->view = lookup_view(req, rank, graph_name)))
        return false;
    update->pattern =
        (struct watch_edit){ .rank = request_session(req)->kind == SESSION_NAMED ? EVERY_RANK : rank->id,
                             .is_watched = mode };
    return begin_search(req, update);
}

static void add_edit(struct update *update, struct graph_ref ref)
{
    VECTOR_PUSH(&update->edits, watch_edit_of(ref, update->pattern.rank, update->pattern.is_watched));
}

static bool take_next_name(struct request *req, struct update *update)
{
    struct span name = span_of_json(json_array_get(update->names, update->names_done++));
    struct graph_ref ref;
    if (!name.len)
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "each of 'watch_nodes' must be a name");
    if (!lookup_in_view(req, update->view, name, &DEBUGGER_NO_GRAPH, &ref))
        return false;
    if (!update->search || !(update->item = graph_search_find(update->search, ref)))
        add_edit(update, ref);
    return true;
}

static enum outcome gather_edits(struct request *req, struct update *update, size_t room)
{
    if (update->search && graph_search_step(update->search) == AGAIN)
        return AGAIN;
    for (size_t turn = 0; turn < NAMES_PER_TURN; turn++) {
        if (update->edits.count > room)
            return error_set(&req->error, &OVER_LIMIT,
                             "a watchpoint takes at most %d edits: name scopes, not their leaves",
                             MAX_WATCH_EDITS);
        if (update->item && (update->tip = search_item_next_tip(update->item, update->tip))) {
            add_edit(update, update->tip->ref);
            continue;
        }
        update->item = NULL;
        if (update->names_done == json_array_size(update->names))
            return DONE;
        if (!take_next_name(req, update))
            return FAILED;
    }
    return AGAIN;
}

static enum outcome update_watchpoint(struct request *req)
{
    struct update *update = req->state;
    if (!update) {
        req->state = update = ARENA_NEW(&req->arena, struct update);
        arena_defer(&req->arena, free_update, update);
        if (!begin_update(req, update))
            return FAILED;
    }
    struct watchpoint *watchpoint = lookup_watchpoint(req, update->watchpoint);
    if (!watchpoint)
        return FAILED;
    size_t before = watchpoint->edits.count;
    enum outcome outcome = gather_edits(req, update, MAX_WATCH_EDITS - MIN(before, MAX_WATCH_EDITS));
    if (outcome != DONE)
        return outcome;
    VECTOR_FOREACH (edit, &update->edits)
        watchpoint_edit(watchpoint, *edit);
    if (!save(req, SAVE_ALL)) {
        watchpoint_undo_edits(watchpoint, before);
        return FAILED;
    }
    watchlist_note_change(request_session(req), watchpoint);
    watchlist_enable_recheck(request_session(req));
    return reply_metadata(req, METADATA_SHORT);
}

/* Those of a job that has ended can be deleted or switched too, since its next run would meet them again. */
static bool may_change(struct request *req, const struct error_kind *refusal)
{
    const struct session *session = request_session(req);
    if (session->state != STATE_WAITING && !(session->kind == SESSION_NAMED && session->ending))
        return error_set(&req->error, refusal, "the job is %s, not waiting", state_name(session->state));
    return body_object(req, &BAD_VALUE);
}

static enum outcome switch_watchpoint(struct request *req)
{
    int64_t id;
    if (!may_change(req, &CANNOT_UPDATE_WATCHPOINT))
        return FAILED;
    const json_t *enabled = json_object_get(req->parsed_body, "enabled");
    if (!span_to_int(request_capture(req, "id"), &id) || !json_is_boolean(enabled))
        return error_set(&req->error, &BAD_VALUE,
                         "a watchpoint's id is an integer, and 'enabled' true or false");
    struct watchpoint *watchpoint = lookup_watchpoint(req, id);
    if (!watchpoint)
        return FAILED;
    bool was_off = watchpoint->is_off;
    watchpoint->is_off = json_is_false(enabled);
    if (!save(req, SAVE_ALL)) {
        watchpoint->is_off = was_off;
        return FAILED;
    }
    watchlist_note_change(request_session(req), watchpoint);
    watchlist_enable_recheck(request_session(req));
    emit_null(reply_json(req), NULL);
    return DONE;
}

static enum outcome delete_watchpoint(struct request *req)
{
    struct session *session = request_session(req);
    if (!may_change(req, &CANNOT_DELETE_WATCHPOINT))
        return FAILED;
    const json_t *given = json_object_get(req->parsed_body, "watch_point_id");
    struct watchpoint *one = NULL;
    int64_t id = SAVE_NONE;
    if (given && !json_is_null(given) &&
        !(lookup_watchpoint_id(request_fields(req), &id) && (one = lookup_watchpoint(req, id))))
        return FAILED;
    if (!save(req, id))
        return FAILED;
    if (one)
        watchlist_delete(session, one);
    while (!one && session->watchpoints.count)
        watchlist_delete(session, session->watchpoints.items[0]);
    watchlist_enable_recheck(session);
    return reply_metadata(req, METADATA_SHORT);
}

static enum outcome set_recommended(struct request *req)
{
    struct session *session = request_session(req);
    const json_t *inner = json_object_get(req->parsed_body, "requestBody"),
                 *answer = json_object_get(inner, "set_recommended");
    if (!inner || json_is_null(inner))
        return error_set(&req->error, &MISSING_PARAMETER, "'requestBody' is missing");
    if (!json_is_boolean(answer))
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "'set_recommended' must be true or false");
    size_t before = session->watchpoints.count;
    if (!watchlist_recommend(session, json_is_true(answer), &req->error) ||
        (json_is_true(answer) && !save(req, SAVE_ALL)))
        return take_back(session, before);

    struct buffer *out = reply_json(req);
    emit_object(out, NULL);
    emit_metadata(out, session, METADATA_SHORT);
    if (json_is_true(answer)) {
        emit_array(out, "id");
        for (size_t i = before; i < session->watchpoints.count; i++)
            emit_int(out, NULL, session->watchpoints.items[i]->spec->id);
        emit_array_end(out);
    }
    emit_object_end(out);
    return DONE;
}

static const struct route routes[] = {
    { HTTP_GET, "/condition-collections", condition_collections },
    { HTTP_POST, "/create-watchpoint", create_watchpoint, NEEDS_WAITING | NEEDS_BODY,
      &CANNOT_CREATE_WATCHPOINT },
    { HTTP_POST, "/update-watchpoint", update_watchpoint, NEEDS_WAITING | NEEDS_BODY,
      &CANNOT_UPDATE_WATCHPOINT },
    { HTTP_POST, "/delete-watchpoint", delete_watchpoint },
    { HTTP_POST, "/set-recommended-watch-points", set_recommended, NEEDS_BODY },
};

const struct route_table WATCHPOINT_ROUTES = SESSION_ROUTES(MINDINSIGHT_SESSION, routes);

static const struct route our_routes[] = {
    { HTTP_PUT, "/watchpoints/:id", switch_watchpoint },
};

const struct route_table WATCHPOINT_SWITCH_ROUTES = SESSION_ROUTES(OUR_SESSION, our_routes);
