/* The way from a NaN or an infinity back to where it was made. The rules are in docs/api/inspection.md. */
#pragma once

#include "streams/inspect/cursors.h"
#include "streams/inspect/probe.h"

enum { TRACE_MAX_NODES = 10000 };

enum trace_end {
    TRACE_NOT_ENDED,
    TRACE_ORIGIN,
    TRACE_PARAMETER,
    TRACE_CONSTANT,
    TRACE_UNKNOWN,
    TRACE_FINITE,
    TRACE_LIMIT,
};

/* In rising order of suspicion. */
enum health { HEALTH_FINITE, HEALTH_UNKNOWN, HEALTH_INFINITE, HEALTH_NAN };

struct trace_link {
    node_id node;
    enum health health;
    size_t judged, tried; /* inputs */
    node_id suspect;
    uint64_t suspicion;
    bool has_unknown_input;
};

struct trace {
    struct graph *graph;
    node_id start;
    struct marks visited;
    size_t visits;
    VECTOR(struct trace_link) path;
    enum trace_end end;
};

struct trace *trace_new(struct arena *arena, struct graph_ref start);

/* Goes a little further if it is FETCH_READY. Call it until `end` is set. */
enum fetch trace_step(struct trace *trace, struct session *session, struct rank *rank);
