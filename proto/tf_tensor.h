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

/* A row each for TP, FP, TN, FN, precision and recall, and a column for each threshold from 0 to 1. */
enum { PR_CURVE_ROWS = 6, PR_CURVE_MAX_THRESHOLDS = 10000 };
bool tf_tensor_decode_pr_curve(struct tf_tensor *tensor, struct span bytes);

/* Gives all `count` elements. False if they are no numbers, or too few. */
bool tf_tensor_numbers(const struct tf_tensor *tensor, double *numbers);

/* Takes the next string. Start with { .rest = tensor.message }. */
bool tf_tensor_next_string(struct wire_reader *reader, struct span *string);
