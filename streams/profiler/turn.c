#include "streams/profiler/turn.h"

#include "base/task.h"

#ifdef __SANITIZE_ADDRESS__
enum { STEPS_PER_LOOK = 1 };
#else
enum { STEPS_PER_LOOK = 8 };
#endif

void turn_begin(struct turn *turn)
{
    if (!turn->states.items) {
        VECTOR_RESERVE(&turn->states, 16);
        arena_own(turn->arena, &turn->states.items);
    }
    turn->is_over = false;
    turn->next_state = 0;
    if (!turn->latest)
        turn->out->len = 0;
}

bool turn_goes_on(struct turn *turn)
{
    turn->is_over = !task_has_time();
    return !turn->is_over;
}

void *turn_state(struct turn *turn, size_t count, size_t size)
{
    if (turn->next_state == turn->states.count)
        VECTOR_PUSH(&turn->states, arena_alloc(turn->arena, MAX(count, 1), size));
    return turn->states.items[turn->next_state++];
}

void *turn_resource(struct turn *turn, size_t size, void (*release)(void *))
{
    bool is_new = turn->next_state == turn->states.count;
    void *resource = turn_state(turn, 1, size);
    if (is_new)
        arena_defer(turn->arena, release, resource);
    return resource;
}

static void release_buffer(void *buffer)
{
    buffer_free(buffer);
}

struct buffer *turn_buffer(struct turn *turn)
{
    return turn_resource(turn, sizeof(struct buffer), release_buffer);
}

static void release_json_index(void *json)
{
    json_index_free(json);
}

struct json_index *turn_json_index(struct turn *turn)
{
    return turn_resource(turn, sizeof(struct json_index), release_json_index);
}

struct turn_loop *turn_enter(struct turn *turn, const struct json_node *first_item)
{
    struct turn_loop *loop = TURN_STATE(turn, struct turn_loop);
    if (!loop->outer_states)
        *loop = (struct turn_loop){ .item = first_item, .outer_states = turn->next_state };
    if (loop == turn->latest)
        turn->out->len = turn->written;
    return loop;
}

bool turn_advance(struct turn *turn, struct turn_loop *loop)
{
    turn->states.count = turn->next_state = loop->outer_states;
    turn->latest = loop;
    turn->written = turn->out->len;
    return ++turn->steps % STEPS_PER_LOOK || turn_goes_on(turn);
}
