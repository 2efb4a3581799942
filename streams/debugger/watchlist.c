#include "streams/debugger/watchlist.h"

static bool uses_our_library(const struct session *session)
{
    const struct rank *rank = session->ranks.items[0];
    return rank->process || (rank->graphs.graphs.count && graph_is_ours(rank->graphs.graphs.items[0]));
}

bool watchlist_is_available(const struct session *session, const struct catalogue_entry *entry)
{
    struct span backend = buffer_span(&session->job.backend);
    bool is_ascend = span_is(backend, "Ascend");
    if (entry->is_ours)
        return session->traits->is_recorded || uses_our_library(session);
    if (entry->kind == CONDITION_OPERATOR_OVERFLOW)
        return is_ascend;
    if (entry->kind == CONDITION_INITIALIZATION && session->job.step != 0)
        return false;
    return is_ascend || span_is(backend, "GPU") || (!session->traits->names_device && backend.len);
}

struct watchpoint *watchlist_find(const struct session *session, int64_t id)
{
    return VECTOR_FIND_POINTER(watchpoint, &session->watchpoints, (*watchpoint)->spec->id == id);
}

bool watchlist_has_enabled(const struct session *session)
{
    return VECTOR_ANY(watchpoint, &session->watchpoints, !(*watchpoint)->is_off);
}

struct watchpoint *watchlist_add(struct session *session, struct watch_spec spec, struct error *err)
{
    if (session->watchpoints.count == MAX_WATCHPOINTS)
        return error_null(err, &OVER_LIMIT, "a session has at most %d watchpoints", MAX_WATCHPOINTS);
    spec.id = session->last_watchpoint_id = MAX(spec.id, session->last_watchpoint_id + 1);
    struct watchpoint *watchpoint = watchpoint_new(&spec);
    VECTOR_FOREACH (rank, &session->ranks)
        VECTOR_FOREACH (graph, &(*rank)->graphs.graphs)
            watchpoint_cover(watchpoint, (*rank)->id, *graph);
    VECTOR_PUSH(&session->watchpoints, watchpoint);
    return watchpoint;
}

void watchlist_note_change(struct session *session, const struct watchpoint *watchpoint)
{
    session->job.watchpoints_outdated = true;
    session_touch(session);
    VECTOR_FOREACH (id, &session->changed_watchpoints)
        if (*id == watchpoint->spec->id)
            return;
    VECTOR_PUSH(&session->changed_watchpoints, watchpoint->spec->id);
}

void watchlist_delete(struct session *session, struct watchpoint *watchpoint)
{
    if (watchpoint->job_knows)
        VECTOR_PUSH(&session->deleted_watchpoints, spec_pin(watchpoint->spec));
    for (size_t i = 0; i < session->changed_watchpoints.count; i++)
        if (session->changed_watchpoints.items[i] == watchpoint->spec->id)
            VECTOR_REMOVE(&session->changed_watchpoints, i);
    for (size_t i = 0; i < session->watchpoints.count; i++)
        if (session->watchpoints.items[i] == watchpoint)
            VECTOR_REMOVE(&session->watchpoints, i);
    watchpoint_free(watchpoint);
}

void watchlist_drop_temporary(struct session *session, bool only_if_sent)
{
    for (size_t i = session->watchpoints.count; i--;) {
        struct watchpoint *watchpoint = session->watchpoints.items[i];
        if (watchpoint->is_temporary && (watchpoint->job_knows || !only_if_sent))
            watchlist_delete(session, watchpoint);
    }
}

void watchlist_enable_recheck(struct session *session)
{
    session->job.watchpoints_outdated = session->job.enable_recheck = true;
    session_touch(session);
}

static bool covers_nothing(const struct watchpoint *watchpoint)
{
    return !VECTOR_ANY(cover, &watchpoint->covers, leaf_set_count(cover->leaves));
}

bool watchlist_recommend(struct session *session, bool is_accepted, struct error *err)
{
    if (session->job.recommendation_confirmed)
        return error_set(err, &ALREADY_RECOMMENDED,
                         "the recommended watchpoints were already accepted or declined");
    session->job.recommendation_confirmed = true;
    enum audience others = uses_our_library(session) ? FOR_MINDSPORE : FOR_OUR_LIBRARY;
    for (size_t i = 0; is_accepted && i < RECOMMENDATION_COUNT; i++) {
        struct watch_spec spec = spec_recommended(&RECOMMENDATIONS[i]);
        if (RECOMMENDATIONS[i].audience == others || !watchlist_is_available(session, spec.entry))
            continue;
        struct watchpoint *watchpoint = watchlist_add(session, spec, err);
        if (!watchpoint)
            return false;
        if (watchpoint->covers.count && !(RECOMMENDATIONS[i].needs_nodes && covers_nothing(watchpoint))) {
            watchlist_note_change(session, watchpoint);
        } else {
            watchlist_delete(session, watchpoint);
            session->last_watchpoint_id--;
        }
    }
    return true;
}

static void release_spec(void *spec)
{
    spec_release(spec);
}

static void free_leaves(void *leaves)
{
    leaf_set_free(leaves);
}

static struct command *command_about(enum command_kind kind, struct watch_spec *spec)
{
    struct command *command = command_new(kind);
    command->spec = spec_pin(spec);
    arena_defer(&command->arena, release_spec, spec);
    return command;
}

static struct command *set_command(const struct watchpoint *watchpoint, const struct rank *rank)
{
    struct command *command = command_about(COMMAND_SET, watchpoint->spec);
    command->leaves = arena_alloc(&command->arena, rank->graphs.graphs.count, sizeof *command->leaves);
    VECTOR_FOREACH (cover, &watchpoint->covers) {
        if (cover->rank != rank->id)
            continue;
        struct leaf_set *copy = leaf_set_copy(cover->leaves);
        arena_defer(&command->arena, free_leaves, copy);
        command->leaves[command->graph_count++] = copy;
    }
    return command;
}

static void forget_changes(struct session *session)
{
    VECTOR_RELEASE(&session->deleted_watchpoints, spec_release);
    VECTOR_FREE(&session->changed_watchpoints);
}

void watchlist_send_changes(struct session *session)
{
    VECTOR_FOREACH (each, &session->ranks) {
        struct rank *rank = *each;
        if (!rank_is_present(rank))
            continue;
        command_queue_append(&rank->queue, &rank->unsent);
        VECTOR_FOREACH (id, &session->changed_watchpoints) {
            const struct watchpoint *changed = watchlist_find(session, *id);
            if (!changed->is_off)
                rank_queue(rank, set_command(changed, rank));
            else if (changed->job_knows)
                rank_queue(rank, command_about(COMMAND_DELETE, changed->spec));
        }
        VECTOR_FOREACH (spec, &session->deleted_watchpoints)
            rank_queue(rank, command_about(COMMAND_DELETE, *spec));
    }
    VECTOR_FOREACH (watchpoint, &session->watchpoints)
        (*watchpoint)->job_knows = !(*watchpoint)->is_off;
    forget_changes(session);
    session->job.watchpoints_outdated = false;
}

void watchlist_reach_graph(struct session *session, const struct rank *rank, struct graph *graph)
{
    const struct graph *replaced = graph_set_find(&rank->graphs, graph_name(graph));
    VECTOR_FOREACH (watchpoint, &session->watchpoints)
        if (session->traits->spreads_watchpoints ||
            (replaced && watchpoint_find_cover(*watchpoint, rank->id, replaced)))
            watchpoint_cover(*watchpoint, rank->id, graph);
}

void watchlist_resend(struct session *session, struct rank *rank)
{
    struct command_queue later = rank->queue;
    rank->queue = (struct command_queue){ 0 };
    VECTOR_FOREACH (watchpoint, &session->watchpoints)
        if ((*watchpoint)->job_knows)
            rank_queue(rank, set_command(*watchpoint, rank));
    command_queue_append(&rank->queue, &later);
}

void watchlist_await_next_job(struct session *session)
{
    watchlist_drop_temporary(session, false);
    forget_changes(session);
    VECTOR_FOREACH (watchpoint, &session->watchpoints) {
        watchpoint_uncover_all(*watchpoint);
        (*watchpoint)->job_knows =
            !(*watchpoint)->is_off; /* so that each rank is sent it along with its graph */
    }
}

void watchlist_hand_over(struct session *from, struct session *to)
{
    VECTOR_FOREACH (watchpoint, &from->watchpoints)
        VECTOR_PUSH(&to->watchpoints, *watchpoint);
    from->watchpoints.count = 0;
    to->last_watchpoint_id = from->last_watchpoint_id;
    watchlist_await_next_job(to);
}

void watchlist_clear(struct session *session)
{
    forget_changes(session);
    VECTOR_RELEASE(&session->watchpoints, watchpoint_free);
    session->last_watchpoint_id = 0;
}
