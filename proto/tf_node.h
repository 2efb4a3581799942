/* TensorFlow's NodeDef, the node of the GraphDef that TensorBoard's writers log, read where it lies. */
#pragma once

#include "proto/tf_attribute.h"

enum { TF_GRAPH_NODE = 1 }; /* the field of a GraphDef */

struct tf_node {
    struct span name, op, device;
    size_t inputs, other_fields; /* how many were seen */
};

/* Reads until either count passes its limit, and appends the inputs. An input loses its `^`,
 * but keeps its `:slot`. False if the message is damaged. */
bool tf_node_read(struct span message, size_t most_inputs, size_t most_other_fields, struct tf_node *node,
                  graph_inputs *inputs);

/* Walks a NodeDef to its next attribute, whose value is an AttrValue. See `damaged` afterwards. */
bool tf_node_next_attribute(struct wire_reader *node, struct graph_attribute *attribute);

/* `name:2` without its slot. */
struct span tf_node_of_input(struct span input);

/* What the attributes say of a node's outputs, of which the first TF_MOST_ELEMENTS are told. */
size_t tf_node_outputs(struct span message, struct graph_slot slots[TF_MOST_ELEMENTS]);
