#include "streams/debugger/views.h"

#include "streams/debugger/control.h"

static void release_graph(void *graph)
{
    graph_release(graph);
}

static struct command *view_command(enum view_level level, const struct tensor_key *keys, size_t count)
{
    struct command *view = command_new(COMMAND_VIEW);
    view->level = level;
    view->keys = memcpy(arena_alloc(&view->arena, count, sizeof *keys), keys, count * sizeof *keys);
    view->key_count = count;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || keys[i].ref.graph != keys[i - 1].ref.graph)
            arena_defer(&view->arena, release_graph, graph_pin(keys[i].ref.graph));
    return view;
}

bool views_ask(struct rank *rank, enum view_level level, const struct tensor_key *keys, size_t count,
               struct span origin, struct error *err)
{
    if (!count || !rank_is_present(rank))
        return true;
    if (rank->queue.count >= MAX_QUEUED_COMMANDS)
        return error_set(err, &OVER_LIMIT, "the job has yet to answer %d earlier requests",
                         MAX_QUEUED_COMMANDS);
    struct command *view = view_command(level, keys, count);
    view->origin = arena_copy(&view->arena, origin);
    control_queue(rank, view);
    return true;
}

static bool is_settled(struct tensor_cache *cache, struct tensor_key key, enum view_level level)
{
    const struct tensor_entry *entry = cache_find(cache, key);
    if (!entry)
        return false;
    if (entry->status == TENSOR_CACHED || entry->asked >> level & 1)
        return true;
    if (entry->status == TENSOR_EMPTY)
        return entry->asked != 0;
    return level == LEVEL_BASE ||
           (level == LEVEL_STATISTICS ? entry->has_stats : entry->status == TENSOR_OVERSIZE);
}

static void keep_only_unsettled(struct rank *rank, struct command *view)
{
    size_t kept = 0;
    for (size_t i = 0; i < view->key_count; i++)
        if (!is_settled(&rank->cache, view->keys[i], view->level))
            view->keys[kept++] = view->keys[i];
    view->key_count = kept;
}

enum outcome views_fetch(struct session *session, struct rank *rank, enum view_level level,
                         const struct tensor_key *keys, size_t count)
{
    while (count && is_settled(&rank->cache, *keys, level))
        keys++, count--;
    if (!count)
        return DONE;
    if (session->state != STATE_WAITING || rank->phase != RANK_STOPPED)
        return FAILED;
    if (rank->queue.count < MAX_QUEUED_COMMANDS) /* else the caller is woken when there is room */
        control_queue(rank, view_command(level, keys, count));
    return PARKED;
}

static bool is_a_fetch(const struct command *view)
{
    return !view->origin.ptr;
}

bool views_open(struct rank *rank, struct command *view)
{
    if (is_a_fetch(view))
        keep_only_unsettled(rank, view);
    if (!view->key_count)
        return false;
    rank->view = command_pin(view);
    rank->view_answers = 0;
    rank->view_changed_cache = false;
    return true;
}

struct command *views_close(struct rank *rank)
{
    struct command *view = rank->view;
    rank->view = NULL;
    for (size_t i = 0; view && is_a_fetch(view) && i < view->key_count; i++)
        cache_mark_asked(&rank->cache, view->keys[i], view->level);
    if (rank->view_changed_cache)
        return view;
    command_release(view);
    return NULL;
}

void views_take_download(struct session *session)
{
    struct download *download = &session->download;
    graph_release(download->key.ref.graph);
    tensor_release(download->values);
    free(download->path);
    buffer_free(&download->asked_as);
    *download = (struct download){ .token = download->token };
}

void views_drop_download(struct session *session)
{
    views_take_download(session);
    blob_release(session->download.token);
    session->download.token = NULL;
}

static void complete_download(struct session *session, struct tensor *values)
{
    session->download.values = tensor_pin(values);
    session_announce(session, EVENT_FILE, buffer_span(&session->download.asked_as));
}

bool views_prepare_download(struct session *session, struct rank *rank, struct tensor_key key,
                            struct span asked_as, struct error *err)
{
    const struct tensor_entry *entry = cache_find(&rank->cache, key);
    if (!entry || entry->status == TENSOR_EMPTY || (entry->status == TENSOR_CACHED && !entry->values))
        return error_set(err, &DEBUGGER_BAD_VALUE, "%.*s has no values to download", SPAN_ARGS(asked_as));
    if (session->download.token && session->download.token->references > 1)
        return error_set(err, &DOWNLOAD_UNDER_WAY, "another tensor is being downloaded");
    bool is_dump = session->kind == SESSION_DUMP;
    struct tensor *values =
        is_dump && !entry->is_from_graph ? NULL : entry->values; /* a dump gives its file */
    if (!values && !is_dump && entry->bytes > rank->cache.budget->limit)
        return error_set(err, &OVER_LIMIT, "%.*s is larger than the tensor cache", SPAN_ARGS(asked_as));
    if (!values && !views_ask(rank, LEVEL_VALUES, &key, 1, SPAN(""), err))
        return false;

    views_drop_download(session);
    graph_pin(key.ref.graph);
    session->download = (struct download){ .key = key, .rank = rank->id, .token = blob_new() };
    buffer_add(&session->download.asked_as, asked_as);
    if (values)
        complete_download(session, values);
    return true;
}

bool views_awaits_download(const struct session *session, const struct rank *rank, struct tensor_key key)
{
    const struct download *download = &session->download;
    const struct graph_ref *wanted = &download->key.ref;
    return wanted->graph && !download->values && !download->path && download->rank == rank->id &&
           download->key.slot == key.slot && download->key.is_previous == key.is_previous &&
           span_equal(node_full_name(wanted->graph, wanted->node),
                      node_full_name(key.ref.graph, key.ref.node));
}

void views_answer_file(struct session *session, char *path)
{
    session->download.path = path;
    session_announce(session, EVENT_FILE, buffer_span(&session->download.asked_as));
}

void views_answer_next(struct rank *rank, enum datatype type, const struct shape *shape, uint64_t bytes,
                       const struct stats *stats)
{
    if (!rank->view || rank->view->level == LEVEL_VALUES || rank->view_answers == rank->view->key_count)
        return;
    views_answer_description(rank, rank->view->keys[rank->view_answers++], type, shape, bytes, stats);
}

void views_answer_values(struct session *session, struct rank *rank, struct tensor_key key,
                         struct tensor *values)
{
    if (rank->view && rank->view->level != LEVEL_VALUES) {
        views_answer_description(rank, key, values->type, &values->shape, values->data->len, &values->stats);
        return;
    }
    rank->view_changed_cache |= cache_put_values(&rank->cache, key, values);
    if (views_awaits_download(session, rank, key))
        complete_download(session, values);
}

void views_answer_description(struct rank *rank, struct tensor_key key, enum datatype type,
                              const struct shape *shape, uint64_t bytes, const struct stats *stats)
{
    rank->view_changed_cache |= cache_put_description(&rank->cache, key, type, shape, bytes, stats);
}

void views_answer_missing(struct rank *rank, struct tensor_key key, bool was_refused)
{
    rank->view_changed_cache |= cache_put_missing(&rank->cache, key, was_refused);
}
