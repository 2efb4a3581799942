/* The ways to go on with a name that has been begun, one scope at a time. */
#pragma once

#include "base/map.h"
#include "streams/inspect/cursors.h"

struct completion {
    struct arena *arena;
    const struct graph_view *view;
    struct span scope, stem; /* the prefix, around its last slash */
    struct span prefix;
    bool seeks_tails;
    struct cursor cursor;
    struct map known;

    VECTOR(struct span) texts; /* each once; a scope's ends with a slash */
    struct span common;        /* the start that they all share */
};

struct completion *completion_new(struct arena *arena, const struct graph_view *view, struct span prefix);

enum outcome completion_step(struct completion *completion);
