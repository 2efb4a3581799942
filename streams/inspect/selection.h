/* The leaves that pass some tests, in the order of execution. */
#pragma once

#include "base/map.h"
#include "base/pattern.h"
#include "streams/debugger/hits.h"
#include "streams/graph/leaf_set.h"
#include "streams/inspect/cursors.h"

/* All zeros passes every leaf. */
struct leaf_tests {
    struct span text; /* in the path, in any case */
    struct pattern *name, *type, *dtype, *exclude;
    enum node_category category;
    struct graph_ref scope;
    struct span file; /* the end of a frame's path */
    int64_t line;
    bool needs_hit;
    int64_t watchpoint;
    bool distinct;

    bool was_too_costly; /* a pattern gave up on some leaf, so the result is not to be trusted */
};

/* Whether the pattern occurs in the text. With no pattern it does. */
bool selection_matches(struct leaf_tests *tests, struct pattern *pattern, struct span text);

struct selection {
    struct arena *arena;
    const struct graph_view *view;
    struct leaf_tests *tests;
    struct cursor cursor;
    struct marks *met; /* for each graph */
    struct map parameters, *constants;
    struct leaf_set *gradients; /* of the scope, once they are asked for */
};

struct selection *selection_new(struct arena *arena, const struct graph_view *view, struct leaf_tests *tests);

enum selection_result { LEAF_PASSED, LEAF_SKIPPED, NO_MORE_LEAVES };

/* Tries one more leaf. */
enum selection_result selection_next(struct selection *selection, const struct hits *hits,
                                     struct graph_ref *leaf);
