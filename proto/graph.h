/* MindSpore's GraphProto, read where it lies. Every span points into the message that was given. */
#pragma once

#include "base/vector.h"
#include "proto/shape.h"
#include "proto/wire.h"

/* The debugger's ms_graph.proto and the summaries' anf_ir.proto differ in a few fields. In a graph that was
 * imported from a GraphDef, an attribute's value is plain text and no ValueProto. */
enum graph_dialect { DIALECT_DEBUGGER, DIALECT_ANF_IR, DIALECT_IMPORTED };

enum graph_field {
    GRAPH_NODE = 1,
    GRAPH_NAME = 2,
    GRAPH_PARAMETER = 3,
    GRAPH_CONSTANT = 5,
    GRAPH_ROOT_NAME = 6,
};

enum graph_node_field {
    NODE_INPUT = 1,
    NODE_NAME,
    NODE_OP_TYPE,
    NODE_SCOPE,
    NODE_ATTRIBUTE,
    NODE_OUTPUT_TYPE,
    NODE_OUTPUT_I,
    NODE_FULL_NAME,
    NODE_SOURCE_ADDRESS,
    NODE_INSTANCE_NAME,
};

enum { CONTROL_EDGE = 1 }; /* the type of an input */

enum {
    GRAPH_MAX_SHOWN_VALUE = 1024, /* bytes; a larger ValueProto is not turned into text */
    GRAPH_MAX_TUPLE_DEPTH = 12,
};

/* The `graph` of a ModelProto. False if the message is damaged or has none. */
bool graph_proto_of_model(struct span model, struct span *graph);

/* A NodeProto, a ParameterProto or a NamedValueProto. What it lacks has a NULL `ptr`. */
struct graph_leaf {
    struct span name; /* a constant's key */
    struct span full_name;
    struct span op_type;
    struct span scope;
    struct span type; /* a TypeProto */
    struct span value;
    struct span source_address;
    struct span instance_name;
    bool marked_dynamic; /* an attribute says that its shapes are dynamic */
};

struct graph_input {
    const char *name;
    uint32_t name_len;
    bool is_control;
};

typedef VECTOR(struct graph_input) graph_inputs;

/* Each is false if the message is damaged, or an attribute that would be shown. The type and a constant's
 * value are not looked into. An operator's inputs are appended to `inputs`. */
bool graph_operator_read(struct span message, enum graph_dialect dialect, struct graph_leaf *leaf,
                         graph_inputs *inputs);
bool graph_parameter_read(struct span message, struct graph_leaf *leaf);
bool graph_constant_read(struct span message, struct graph_leaf *leaf);

struct graph_attribute {
    struct span name;
    struct span value; /* a ValueProto */
};

/* Walks a NodeProto to its next attribute, and fills in `output_i` if it passes that field. */
bool graph_attribute_next(struct wire_reader *node, struct graph_attribute *attribute, uint64_t *output_i);

/* One output of a node. */
struct graph_slot {
    enum datatype dtype; /* the elements', if it is a tensor */
    struct shape shape;  /* a size that is not known is negative */
};

typedef VECTOR(struct span) graph_slot_types;

/* Appends a TypeProto's text, such as DT_TENSOR[DT_FLOAT32], and the TypeProto of each of its slots.
 * False if it is damaged, or its tuples are nested too deeply or too wide to print, or a tensor
 * has over SHAPE_MAX_RANK axes. */
bool graph_type_describe(struct span type, struct buffer *text, graph_slot_types *slots);

void graph_slot_read(struct span slot_type, struct graph_slot *slot);
