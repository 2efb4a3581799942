/* TensorFlow's TensorProto, in which TensorBoard's newer writers put scalars, histograms, images and text. */
#pragma once

#include "proto/shape.h"
#include "proto/wire.h"

struct tf_tensor {
    uint64_t dtype; /* TensorFlow's number */
    struct shape shape;
    size_t count;
    struct span content;
    struct span message;
};

bool tf_tensor_decode(struct tf_tensor *tensor, struct span bytes);

/* Gives all `count` elements. False if they are no numbers, or too few. */
bool tf_tensor_numbers(const struct tf_tensor *tensor, double *numbers);

/* Takes the next string. Start with { .rest = tensor.message }. */
bool tf_tensor_next_string(struct wire_reader *reader, struct span *string);
