#include "handlers/api/sessions/watchpoints.h"

#include "streams/debugger/saved.h"
#include "streams/debugger/watchlist.h"

enum { NAMES_PER_TURN = 1024 };

static bool save(struct request *req, int64_t except)
{
    return saved_write(((const struct app *)req->context)->workspace, session_of(req), except, &req->error);
}

/* Keeps the first `count` watchpoints. */
static bool take_back(struct session *session, size_t count)
{
    while (session->watchpoints.count > count)
        watchlist_delete(session, *VECTOR_LAST(&session->watchpoints));
    return false;
}

static bool may_change(struct request *req, const struct error_kind *refusal, bool when_ended)
{
    const struct session *session = session_of(req);
    return session->state == STATE_WAITING ||
           (when_ended && session->traits->outlives_job && session->ending) ||
           error_set(&req->error, refusal, "the job is %s, not waiting", state_name(session->state));
}

static void note_change(struct session *session, const struct watchpoint *watchpoint)
{
    watchlist_note_change(session, watchpoint);
    watchlist_enable_recheck(session);
}

bool watchpoints_create(struct request *req, int64_t *id)
{
    struct session *session = session_of(req);
    struct watch_spec spec;
    if (!may_change(req, &CANNOT_CREATE_WATCHPOINT, false) ||
        !spec_read(json_object_get(req->parsed_body, "condition"), &spec, &req->error))
        return false;
    if (!watchlist_is_available(session, spec.entry)) {
        bool is_wrong_device = spec.entry->kind == CONDITION_OPERATOR_OVERFLOW &&
                               span_is(buffer_span(&session->job.backend), "GPU");
        return error_set(&req->error, is_wrong_device ? &DEBUGGER_BAD_VALUE : &CONDITION_UNAVAILABLE,
                         "%s is not available on this device at this step", spec.entry->id);
    }
    size_t before = session->watchpoints.count;
    struct watchpoint *watchpoint = watchlist_add(session, spec, &req->error);
    if (watchpoint)
        watchpoint->is_temporary = json_is_true(json_object_get(req->parsed_body, "temporary"));
    if (!watchpoint || (!watchpoint->is_temporary && !save(req, SAVE_ALL)))
        return take_back(session, before);
    note_change(session, watchpoint);
    *id = watchpoint->spec->id;
    return true;
}

bool watchpoints_recommend(struct request *req, bool is_accepted, const char *key)
{
    struct session *session = session_of(req);
    size_t before = session->watchpoints.count;
    if (!watchlist_recommend(session, is_accepted, &req->error) || (is_accepted && !save(req, SAVE_ALL)))
        return take_back(session, before);
    struct buffer *out = reply_begin(req);
    if (is_accepted) {
        emit_array(out, key);
        for (size_t i = before; i < session->watchpoints.count; i++)
            emit_int(out, NULL, session->watchpoints.items[i]->spec->id);
        emit_array_end(out);
    }
    return true;
}

struct node_update *watchpoints_begin_update(struct request *req)
{
    struct node_update *update = req->state = ARENA_NEW(&req->arena, struct node_update);
    arena_own(&req->arena, &update->edits.items);
    return update;
}

static void add_edit(struct node_update *update, struct graph_ref ref)
{
    VECTOR_PUSH(&update->edits, watchpoint_edit_of(ref, update->rank, update->is_watched));
}

static bool take_next_name(struct request *req, struct node_update *update)
{
    struct span name = field_span(json_array_get(update->names, update->names_done++));
    struct graph_ref ref;
    if (!name.len)
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "each node must be given by its name");
    if (!lookup_in_view(req, update->view, name, &DEBUGGER_NO_GRAPH, &ref))
        return false;
    if (!update->search || !(update->item = graph_search_find(update->search, ref)))
        add_edit(update, ref);
    return true;
}

static enum outcome gather_edits(struct request *req, struct node_update *update, size_t room)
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

enum outcome watchpoints_update_step(struct request *req)
{
    struct node_update *update = req->state;
    if (session_of(req)->traits->has_alike_ranks)
        update->rank = EVERY_RANK;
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
    note_change(session_of(req), watchpoint);
    return DONE;
}

/* Those of a job that has ended can be deleted or switched too, since its next run would meet them again. */
bool watchpoints_delete(struct request *req, const int64_t *id)
{
    struct session *session = session_of(req);
    struct watchpoint *one = NULL;
    if (!may_change(req, &CANNOT_DELETE_WATCHPOINT, true) || (id && !(one = lookup_watchpoint(req, *id))) ||
        !save(req, id ? *id : SAVE_NONE))
        return false;
    if (one)
        watchlist_delete(session, one);
    while (!one && session->watchpoints.count)
        watchlist_delete(session, session->watchpoints.items[0]);
    watchlist_enable_recheck(session);
    return true;
}

/* Our routes. */

static bool read_id(struct request *req, int64_t *id)
{
    return span_to_int(request_capture(req, "id"), id) ||
           error_set(&req->error, &BAD_VALUE, "a watchpoint's id is an integer");
}

static enum outcome create(struct request *req)
{
    int64_t id;
    if (!watchpoints_create(req, &id))
        return FAILED;
    emit_int(reply_begin(req), "id", id);
    return reply_end(req);
}

static enum outcome create_recommended(struct request *req)
{
    if (!may_change(req, &CANNOT_CREATE_WATCHPOINT, false) || !watchpoints_recommend(req, true, "ids"))
        return FAILED;
    return reply_end(req);
}

static enum outcome change_nodes(struct request *req)
{
    if (!may_change(req, &CANNOT_UPDATE_WATCHPOINT, false))
        return FAILED;
    if (!req->state) {
        struct node_update *update = watchpoints_begin_update(req);
        const struct rank *rank = lookup_asked_rank(req);
        if (!rank || !read_id(req, &update->watchpoint) ||
            !(update->view = lookup_view(req, rank, lookup_graph_name(req))))
            return FAILED;
        update->rank = rank->id;
        update->is_watched = parameter_bool(req, "watched");
        update->names = json_object_get(req->parsed_body, "nodes");
    }
    return watchpoints_update_step(req);
}

static enum outcome switch_one(struct request *req)
{
    int64_t id;
    struct watchpoint *watchpoint;
    if (!may_change(req, &CANNOT_UPDATE_WATCHPOINT, true) || !read_id(req, &id) ||
        !(watchpoint = lookup_watchpoint(req, id)))
        return FAILED;
    bool was_off = watchpoint->is_off;
    watchpoint->is_off = !parameter_bool(req, "enabled");
    if (!save(req, SAVE_ALL)) {
        watchpoint->is_off = was_off;
        return FAILED;
    }
    note_change(session_of(req), watchpoint);
    return DONE;
}

static enum outcome delete_one(struct request *req)
{
    int64_t id;
    return read_id(req, &id) && watchpoints_delete(req, &id);
}

static enum outcome delete_all(struct request *req)
{
    return watchpoints_delete(req, NULL);
}

static void emit_condition(struct buffer *out, const struct catalogue_entry *entry)
{
    static const char *const roles[] = { [PARAMETER_THRESHOLD] = "threshold",
                                         [PARAMETER_RANGE_THRESHOLD] = "share_of_range",
                                         [PARAMETER_RANGE_END] = "range_end" };
    emit_object(out, NULL);
    emit_string(out, "id", entry->id);
    emit_array(out, "parameters");
    for (const struct catalogue_parameter *row = entry->parameters; row->name; row++) {
        if (row->role == PARAMETER_HIDDEN)
            continue;
        emit_object(out, NULL);
        emit_string(out, "name", row->name);
        emit_string(out, "role", roles[row->role]);
        if (row->has_default)
            spec_emit_threshold(out, "default", row->default_value);
        emit_object_end(out);
    }
    emit_array_end(out);
    emit_object_end(out);
}

static enum outcome list_conditions(struct request *req)
{
    long_reply_begin(req, "conditions");
    for (const struct catalogue_entry *entry = CATALOGUE; entry < CATALOGUE + CATALOGUE_LENGTH; entry++)
        if (watchlist_is_available(session_of(req), entry))
            emit_condition(reply_json(req), entry);
    return long_reply_end(req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/conditions", list_conditions, "Lists the conditions that a watchpoint can have now.",
      "conditions" },
    { HTTP_POST, "/watchpoints", create, "Adds a watchpoint on all the nodes that its condition suits.", "id",
      PARAMETERS({ "condition", TAKES_OBJECT, REQUIRED, "The condition's `id` and its `params`." },
                 { "temporary", TAKES_BOOL, "false", "It is not saved, and goes when the job next stops." }) },
    { HTTP_POST, "/recommended-watchpoints", create_recommended, "Adds the recommended ones, once for a job.",
      "ids" },
    { HTTP_POST, "/watchpoints/:id/nodes", change_nodes, "Adds nodes to a watchpoint, or removes them.", NULL,
      PARAMETERS({ "nodes", TAKES_LIST, REQUIRED, "Their paths. A scope stands for all that is in it." },
                 { "watched", TAKES_BOOL, "true", "False removes them." }, GRAPH_ROW, RANK_ROW),
      .takes_large_body = true },
    { HTTP_PUT, "/watchpoints/:id", switch_one, "Switches a watchpoint on or off.", NULL,
      PARAMETERS({ "enabled", TAKES_BOOL, REQUIRED, "One that is off is kept, but the job does not get it." }) },
    { HTTP_DELETE, "/watchpoints/:id", delete_one, "Deletes a watchpoint." },
    { HTTP_DELETE, "/watchpoints", delete_all, "Deletes every watchpoint." },
};
/* clang-format on */

const struct route_table WATCHPOINT_ROUTES = { SESSION_PREFIX, ROUTES(routes), "Watchpoints",
                                               .prepare = lookup_session };
