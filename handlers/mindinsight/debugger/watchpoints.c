/* MindInsight's routes that create, change and delete watchpoints. */
#include "handlers/api/sessions/watchpoints.h"
#include "handlers/mindinsight/debugger/conditions.h"
#include "handlers/mindinsight/debugger/lookup.h"
#include "handlers/mindinsight/debugger/metadata.h"

static enum outcome condition_collections(struct request *req)
{
    conditions_emit_collections(reply_json(req), NULL, session_of(req));
    return DONE;
}

static enum outcome end_with_metadata(struct request *req)
{
    metadata_emit(reply_json(req), session_of(req), METADATA_SHORT);
    return reply_end(req);
}

static enum outcome create_watchpoint(struct request *req)
{
    int64_t id;
    if (!watchpoints_create(req, &id))
        return FAILED;
    emit_int(reply_begin(req), "id", id);
    return end_with_metadata(req);
}

static bool begin_search(struct request *req, struct node_update *update)
{
    struct fields pattern;
    struct graph_query query = { 0 };
    struct span category = SPAN("");
    if (!field_object(lookup_fields(req), "search_pattern", &pattern) ||
        !field_string(pattern, "name", &query.name) || !field_string(pattern, "node_category", &category) ||
        !lookup_category(req, category, &query))
        return false;
    if (json_object_size(pattern.json))
        update->search = graph_search_new(&req->arena, update->view, query);
    return true;
}

static bool begin_update(struct request *req, struct node_update *update)
{
    struct fields body = lookup_fields(req);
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
    update->rank = rank->id;
    update->is_watched = mode;
    return begin_search(req, update);
}

static enum outcome update_watchpoint(struct request *req)
{
    if (!req->state && !begin_update(req, watchpoints_begin_update(req)))
        return FAILED;
    enum outcome outcome = watchpoints_update_step(req);
    return outcome == DONE ? metadata_reply(req, METADATA_SHORT) : outcome;
}

static enum outcome delete_watchpoint(struct request *req)
{
    const json_t *given = json_object_get(req->parsed_body, "watch_point_id");
    int64_t id = 0;
    if (!lookup_watchpoint_id(lookup_fields(req), &id) ||
        !watchpoints_delete(req, json_is_integer(given) ? &id : NULL))
        return FAILED;
    return metadata_reply(req, METADATA_SHORT);
}

static enum outcome set_recommended(struct request *req)
{
    const json_t *inner = json_object_get(req->parsed_body, "requestBody"),
                 *answer = json_object_get(inner, "set_recommended");
    if (!inner || json_is_null(inner))
        return error_set(&req->error, &MISSING_PARAMETER, "'requestBody' is missing");
    if (!json_is_boolean(answer))
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "'set_recommended' must be true or false");
    return watchpoints_recommend(req, json_is_true(answer), "id") ? end_with_metadata(req) : FAILED;
}

static const struct route routes[] = {
    { HTTP_GET, "/condition-collections", condition_collections, "The conditions on offer." },
    { HTTP_POST, "/create-watchpoint", create_watchpoint, "Adds a watchpoint.",
      .needs = NEEDS_WAITING | NEEDS_BODY, .data = &CANNOT_CREATE_WATCHPOINT },
    { HTTP_POST, "/update-watchpoint", update_watchpoint, "Adds or removes its nodes.",
      .takes_large_body = true, .needs = NEEDS_WAITING | NEEDS_BODY, .data = &CANNOT_UPDATE_WATCHPOINT },
    { HTTP_POST, "/delete-watchpoint", delete_watchpoint, "Deletes one, or all.", .needs = NEEDS_BODY },
    { HTTP_POST, "/set-recommended-watch-points", set_recommended, "Accepts or declines the recommended set.",
      .needs = NEEDS_BODY },
};

const struct route_table PEER_WATCHPOINT_ROUTES = { MINDINSIGHT_SESSION, ROUTES(routes),
                                                    .prepare = lookup_peer_session };
