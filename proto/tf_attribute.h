/* TensorFlow's AttrValue. However large one is, only its first fields are looked at. */
#pragma once

#include "proto/graph.h"

enum { TF_MOST_ELEMENTS = 64 }; /* of a list or tensor; the rest are not read */

/* Appends the value as a person would write it: SAME, [1, 2, 2, 1], float32[2] 0.5, 1. It stops with an
 * ellipsis soon after GRAPH_MAX_SHOWN_VALUE bytes. False if the value is damaged. */
bool tf_attribute_print(struct buffer *out, struct span value);

/* The string that a value holds. Its `ptr` is NULL if it holds something else. */
struct span tf_attribute_string(struct span value);

/* Each reads a single value or a list, and gives how many there were. A shape of unknown rank is [-2], as
 * in MindSpore. A type that MindSpore lacks is DT_UNDEFINED. */
size_t tf_attribute_shapes(struct span value, struct shape shapes[TF_MOST_ELEMENTS]);
size_t tf_attribute_types(struct span value, enum datatype types[TF_MOST_ELEMENTS]);

#define TF_UNKNOWN_SHAPE ((struct shape){ 1, { -2 } })
