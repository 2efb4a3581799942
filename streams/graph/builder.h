/* From the bytes of a GraphProto, or of a GraphDef in DIALECT_IMPORTED, to a graph, a little at a time. */
#pragma once

#include "base/blob.h"
#include "base/error.h"
#include "streams/graph/graph.h"

enum {
    GRAPH_MAX_DEPTH = 100,      /* segments in a name */
    GRAPH_MAX_NAME = 4096,      /* bytes in a name, a scope or a type, as the file gives it */
    GRAPH_MAX_INPUTS = 100000,  /* of one operator */
    GRAPH_MAX_ATTRIBUTES = 256, /* of a GraphDef's node, with its other fields */
};

struct graph_options {
    enum graph_dialect dialect;
    size_t max_nodes;  /* operators, parameters and constants in the file; 0 for no limit */
    bool optimised;    /* hide what is not the forward computation */
    size_t group_from; /* this many siblings of one type are grouped; 0 for 5, or 10 if `optimised` */
};

struct graph_builder;

/* `proto` lies within `bytes`, which is pinned and must not change any more. */
struct graph_builder *graph_builder_new(struct blob *bytes, struct span proto, struct graph_options options);

enum outcome graph_builder_step(struct graph_builder *builder);

/* After the last step: frees the builder and gives the graph, or NULL with BAD_VALUE or OVER_LIMIT. */
struct graph *graph_builder_finish(struct graph_builder *builder, struct error *err);

/* Whether an operator's full name is that of a summary, which is shown by its scope and type instead. */
bool graph_builder_is_summary(struct span full_name);

void graph_builder_free(struct graph_builder *builder); /* gives up at any point; accepts NULL */
