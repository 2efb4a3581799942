/* What the builder knows of a GraphDef until it has turned it into a GraphProto. */
#pragma once

#include "proto/tf_node.h"
#include "streams/graph/tables.h"

#define NO_SOURCE UINT32_MAX
#define TRACE_ATTRIBUTE "attr" /* the one in which PyTorch writes all of a node's own */

/* What a node is in a trace of PyTorch's. TensorFlow's nodes have no role. */
enum trace_role { ROLE_NONE, ROLE_CALL, ROLE_CONSTANT, ROLE_LIST, ROLE_MEMBER, ROLE_CAST };

struct imported {
    struct span message, logged_name, op, device;
    struct span name;    /* as it is shown; no two are the same */
    struct span literal; /* the text that its users show in its place, or absent */
    struct range inputs;
    uint32_t stands_for; /* itself, or what it is a mere cast of */
    uint32_t first_user; /* NO_SOURCE if at most its members are read */
    enum trace_role role;
    bool has_members;
    bool is_hidden;
};

struct import {
    VECTOR(struct imported) nodes;
    graph_inputs inputs;
    id_vector producers; /* by input; NO_SOURCE where it names no node */
    struct index by_logged_name, by_name;
    struct arena texts;
    struct buffer message; /* scratch */
    struct blob *proto;
};

/* Where a node's input comes from, looking through casts. NULL if it names no node. */
static inline struct imported *import_producer(const struct import *import, const struct imported *node,
                                               size_t input)
{
    uint32_t id = import->producers.items[node->inputs.first + input];
    return id == NO_SOURCE ? NULL : &import->nodes.items[import->nodes.items[id].stands_for];
}
