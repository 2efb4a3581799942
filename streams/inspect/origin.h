/* The way from a NaN, an infinity or all zeros back to where that began. docs/api/inspection.md has the
 * rules. */
#pragma once

#include "streams/inspect/cursors.h"
#include "streams/inspect/probe.h"

enum { ORIGIN_MAX_NODES = 10000 };

enum origin_end {
    ORIGIN_NOT_ENDED,
    ORIGIN_FOUND,
    ORIGIN_PARAMETER,
    ORIGIN_CONSTANT,
    ORIGIN_UNKNOWN,
    ORIGIN_FINITE,
    ORIGIN_LIMIT,
    ORIGIN_ZERO,
};

/* In rising order of what is worth following. */
enum health { HEALTH_FINITE, HEALTH_UNKNOWN, HEALTH_ZERO, HEALTH_INFINITE, HEALTH_NAN };

struct origin_link {
    node_id node;
    enum health health;
    size_t judged, tried; /* inputs */
    node_id next;
    uint64_t priority;
    bool has_unknown_input;
};

struct origin_walk {
    struct graph *graph;
    node_id start;
    struct marks visited;
    size_t visits;
    VECTOR(struct origin_link) path;
    enum origin_end end;
    bool follows_zeros; /* if the start is all zeros. Set it before the first step */
};

struct origin_walk *origin_walk_new(struct arena *arena, struct graph_ref start);

/* Goes a little further if it is DONE. Call it until `end` is set. */
enum outcome origin_walk_step(struct origin_walk *walk, struct session *session, struct rank *rank);
