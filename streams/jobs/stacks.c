#include "streams/jobs/stacks.h"

#include "base/clock.h"
#include "base/emit.h"

enum { MOST_RANGES = 64 };

struct group {
    struct {
        const struct stack *stack;
        int32_t activity, is_culprit;
    } key;
    struct rank_list ranks;
    int64_t least_step, most_step;
    double seconds; /* that all of them have been there */
    bool has_several_hosts;
};

static void end_range(struct rank_list *list)
{
    if (++list->ranges > MOST_RANGES) {
        buffer_add(&list->text, list->ranges == MOST_RANGES + 1 ? SPAN(", ...") : SPAN(""));
        return;
    }
    buffer_format(&list->text, "%s%zu", list->text.len ? ", " : "", list->range_first);
    if (list->last > list->range_first)
        buffer_format(&list->text, "-%zu", list->last);
}

void stacks_list_rank(struct rank_list *list, size_t id)
{
    if (!list->count++) {
        list->first = list->range_first = id;
    } else if (id != list->last + 1) {
        end_range(list);
        list->range_first = id;
    }
    list->last = id;
}

void stacks_emit_ranks(struct buffer *out, struct rank_list *list)
{
    end_range(list);
    emit_span(out, "ranks", buffer_span(&list->text));
    emit_uint(out, "count", list->count);
    emit_uint(out, "rank", list->first);
    buffer_free(&list->text);
}

static void add_rank(struct group *group, const struct world *world, size_t id, double now)
{
    const struct rank_progress *rank = &world->ranks.items[id];
    bool is_first = !group->ranks.count, is_unheard = rank->activity >= ACTIVITY_SILENT;
    double seconds = is_unheard ? now - rank->heard_at : rank->still_seconds;
    stacks_list_rank(&group->ranks, id);
    const char *host = world->ranks.items[group->ranks.first].host;
    group->has_several_hosts |= !host || !rank->host || strcmp(host, rank->host) != 0;
    group->least_step = is_first ? rank->step : MIN(group->least_step, rank->step);
    group->most_step = MAX(group->most_step, rank->step);
    group->seconds = is_first ? seconds : MIN(group->seconds, seconds);
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    if (a->key.is_culprit != b->key.is_culprit)
        return b->key.is_culprit - a->key.is_culprit;
    if (a->ranks.count != b->ranks.count)
        return a->ranks.count < b->ranks.count ? -1 : 1;
    return a->ranks.first < b->ranks.first ? -1 : 1;
}

static void emit_group(struct buffer *out, struct group *group, const struct world *world)
{
    const struct rank_progress *first = &world->ranks.items[group->ranks.first];
    const struct stack *stack = group->key.stack;
    emit_object(out, NULL);
    stacks_emit_ranks(out, &group->ranks);
    emit_string(out, "activity", world_activity_name(group->key.activity));
    emit_bool(out, "culprit", group->key.is_culprit);
    emit_int(out, "step", group->least_step);
    emit_int(out, "last_step", group->most_step);
    emit_double(out, "seconds", group->seconds);
    emit_string(out, "host", group->has_several_hosts ? NULL : first->host);
    EMIT_IF(first->host, emit_int, out, "pid", first->pid);
    EMIT_IF(stack, emit_raw, out, "stack", ((struct span){ stack->json, stack->len }));
    emit_object_end(out);
}

void stacks_emit(struct buffer *out, const struct world *world, double since, size_t most)
{
    struct arena arena = { 0 };
    struct map by_key = { 0 };
    VECTOR(struct group *) groups = { 0 };
    struct group *largest = NULL;
    double now = clock_steady();
    for (size_t id = 0; id < world->ranks.count; id++) {
        const struct rank_progress *rank = &world->ranks.items[id];
        bool is_current = rank->stack_at >= MIN(since, rank->heard_at);
        struct group wanted = { { is_current ? rank->stack : NULL, (int32_t)rank->activity,
                                  rank->is_culprit && world->hang.cause } };
        struct group *group = map_get(&by_key, (struct span){ (const char *)&wanted.key, sizeof wanted.key });
        if (!group) {
            *(group = ARENA_NEW(&arena, struct group)) = wanted;
            map_insert(&by_key, (struct span){ (const char *)&group->key, sizeof group->key }, NULL)
                ->pointer = group;
            VECTOR_PUSH(&groups, group);
        }
        add_rank(group, world, id, now);
        largest = !largest || group->ranks.count > largest->ranks.count ? group : largest;
    }
    VECTOR_SORT(&groups, compare_groups);

    emit_array(out, "groups");
    size_t room = most - 1;
    VECTOR_FOREACH (group, &groups) {
        if (*group == largest || room)
            emit_group(out, *group, world);
        if (*group != largest && room)
            room--;
        buffer_free(&(*group)->ranks.text);
    }
    emit_array_end(out);
    emit_uint(out, "group_count", groups.count);
    VECTOR_FREE(&groups);
    map_free(&by_key);
    arena_release(&arena);
}
