/* The source files and lines that made a view's operators, gathered from their stacks. */
#pragma once

#include "base/heap.h"
#include "proto/stack.h"
#include "streams/inspect/selection.h"

struct source_file {
    struct span path;
    bool is_library;
    size_t lines, nodes, tensors;
    size_t last_operator;
};

/* An operator with a frame at some line. */
struct source_use {
    struct graph_ref ref;
    struct span code;
    uint64_t line;
    size_t *total; /* of the operators of its line */
};

struct source_index;

/* Counts the operators whose path matches `tests->name`. With a `path`, it keeps that file's uses. */
struct source_index *source_index_new(struct arena *arena, const struct graph_view *view,
                                      struct leaf_tests *tests, struct span path);

/* Takes in one more operator. */
enum outcome source_index_step(struct source_index *index);

/* Each gives the next one, or NULL: files by path with libraries last, uses by line and then by name. */
const struct source_file *source_index_take_file(struct source_index *index);
const struct source_use *source_index_take_use(struct source_index *index);
