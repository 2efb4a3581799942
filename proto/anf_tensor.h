/* The TensorProto of MindSpore's summary files, and the loss landscapes that are made of it. Whatever its
 * type says, a tensor's values are 32-bit floats. */
#pragma once

#include "proto/shape.h"
#include "proto/wire.h"

struct anf_tensor {
    enum datatype type;
    struct shape shape;
    size_t count;
    /* The values that anf_tensor_take has yet to give. */
    struct wire_reader fields;
    struct span packed;
};

/* False if the message is damaged, or its values do not fill its shape. */
bool anf_tensor_decode(struct anf_tensor *tensor, struct span bytes);

/* Copies the next values, and returns how many: `most`, or fewer at the end. */
size_t anf_tensor_take(struct anf_tensor *tensor, void *floats, size_t most);

/* The TensorProtos of x, y and z. One that is absent is empty. */
struct landscape_points {
    struct span axes[3];
};

struct landscape {
    struct landscape_points surface, path, convergence;
    struct span loss_path; /* for anf_tensor_intervals */
    struct span decomposition, unit;
    int32_t steps_per_epoch;
};

bool anf_tensor_decode_landscape(struct landscape *landscape, struct span bytes);

/* Appends the path's intervals as int32_t. A final landscape has none. */
bool anf_tensor_intervals(const struct landscape *landscape, struct buffer *intervals);
