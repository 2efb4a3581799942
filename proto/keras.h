/* The JSON of a Keras model, which Keras's callback logs in the place of a graph. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Appends a GraphDef with a node for each layer. A model inside the model is a scope. */
bool keras_to_graph_def(struct buffer *out, struct span json, struct error *err);
