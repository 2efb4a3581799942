/* The distinct frames with a path in some graphs: sorted by path, line and code, with site-packages last. */
#pragma once

#include "proto/stack.h"
#include "streams/graph/set.h"

struct stack_index {
    size_t distinct; /* how many there are, whether or not they hold the word */
    const struct stack_frame *frames;
    size_t count; /* of `frames`: those that hold the word */
    size_t files; /* different paths among them */
};

struct stack_search;

/* It belongs to the arena, which the view and the word must last as long as. An empty word keeps all. */
struct stack_search *stack_search_new(struct arena *arena, const struct graph_view *view, struct span word);

enum outcome stack_search_step(struct stack_search *search, const struct stack_index **index);
