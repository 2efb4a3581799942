/* MindSpore's GraphProto, read where it lies. */
#pragma once

#include "base/span.h"

/* The debugger's ms_graph.proto and the summaries' anf_ir.proto differ in a few fields. */
enum graph_dialect { DIALECT_DEBUGGER, DIALECT_ANF_IR };

enum { GRAPH_MAX_RANK = 32 };

/* One output of a node, as its TypeProto describes it. */
struct graph_slot {
    unsigned dtype; /* a DataType: the elements' if it is a tensor */
    size_t rank;    /* cut at GRAPH_MAX_RANK */
    int64_t dims[GRAPH_MAX_RANK];
};

/* The `graph` of a ModelProto. False if the message is damaged or has none. */
bool graph_proto_of_model(struct span model, struct span *graph);
