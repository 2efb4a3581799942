#include "streams/debugger/views.h"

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
    rank_queue(rank, view);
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
    for (; count && is_settled(&rank->cache, *keys, level); count--)
        keys++;
    if (!count)
        return DONE;
    if (session->state != STATE_WAITING || rank->phase != RANK_STOPPED)
        return FAILED;
    if (rank->queue.count < MAX_QUEUED_COMMANDS) /* else the caller is woken when there is room */
        rank_queue(rank, view_command(level, keys, count));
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
    session->host->subscriber.values_came(session, rank, key, values, NULL);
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
