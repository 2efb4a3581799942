/* Cursors for a function that is run again from its start, turn after turn, until it gets to its end.
 *
 * The TURN_ loops below keep their place here. When the turn's time is up, a loop does its last argument,
 * which returns false or NULL as an error would; `is_over` tells the two apart. On the next run the loops
 * that had finished are skipped, and the one that was cut short goes on. Such a function follows two rules:
 *
 * - It meets the same loops and turn_state calls, in the same order, on every run.
 * - What it must not do twice, such as adding to a sum, it does in a loop's body, after the last call there
 *   that can end the turn. Writing to `out` is exempt: what is written a second time is taken back. */
#pragma once

#include "base/error.h"
#include "proto/json_index.h"

/* Set the first three and leave the rest zero. */
struct turn {
    struct arena *arena; /* it must outlive the last run, and not outlive this struct */
    struct buffer *out;
    struct error *err;

    bool is_over;
    VECTOR(void *) states; /* in the order they are met */
    size_t next_state;
    const struct turn_loop *latest; /* the loop that moved last, and how much of `out` stood then */
    size_t written;
    unsigned steps;
};

/* Call it before each run. */
void turn_begin(struct turn *turn);

/* False once the time is up; the caller then returns false. */
bool turn_goes_on(struct turn *turn);

/* Zeroed memory, the same on every run. In a loop's body each pass gets its own. */
NEVER_NULL void *turn_state(struct turn *turn, size_t count, size_t size);
#define TURN_STATE(turn, type) ((type *)turn_state(turn, 1, sizeof(type)))

/* The same, with something to call on it when the arena is released. */
NEVER_NULL void *turn_resource(struct turn *turn, size_t size, void (*release)(void *));

/* A buffer and an index of that kind. */
NEVER_NULL struct buffer *turn_buffer(struct turn *turn);
NEVER_NULL struct json_index *turn_json_index(struct turn *turn);

struct turn_loop {
    size_t index;
    const struct json_node *item;
    size_t outer_states;
};

struct turn_loop *turn_enter(struct turn *turn, const struct json_node *first_item);
bool turn_advance(struct turn *turn, struct turn_loop *loop);

// NOLINTBEGIN(bugprone-macro-parentheses): these declare their variables
#define TURN_LOOP(turn, loop, first_item, declaration, condition, step, leave)     \
    for (struct turn_loop *loop = turn_enter(turn, first_item); loop; loop = NULL) \
        for (declaration; condition; ({                                            \
                 step;                                                             \
                 if (!turn_advance(turn, loop))                                    \
                     leave;                                                        \
             }))

/* `i` counts from 0 while the condition holds. */
#define TURN_WHILE(turn, i, condition, leave) \
    TURN_LOOP(turn, i##_loop, NULL, size_t i = i##_loop->index, condition, i##_loop->index = ++i, leave)

#define TURN_FOR(turn, i, count, leave) TURN_WHILE (turn, i, i < (count), leave)

/* As JSON_INDEX_FOREACH. TURN_INDEX(item) is the item's place. */
#define TURN_EACH(turn, each, parent, leave)                                                                 \
    TURN_LOOP(turn, each##_loop, json_index_first(parent), const struct json_node *each = each##_loop->item, \
              each, (each##_loop->index++, each##_loop->item = each = json_index_next(parent, each)), leave)
#define TURN_INDEX(each) (each##_loop->index)
// NOLINTEND(bugprone-macro-parentheses)
