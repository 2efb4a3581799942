/* Compares one tensor of two dumps: by its values if both have them, else by its statistics. */
#pragma once

#include "streams/dumps/reading.h"
#include "streams/tensor/distance.h"

enum mismatch_kind {
    MISMATCH_NONE,
    MISMATCH_OF_VALUES,
    MISMATCH_OF_SHAPES,
    MISMATCH_OF_STATISTICS,
    MISMATCH_UNREADABLE,
    MISMATCH_INCOMPARABLE, /* one has only values, and the other only statistics */
};

/* Begin with the first two fields set. */
struct mismatch {
    const struct dumped_tensor *tensors[2];
    struct tolerance tolerance;

    enum mismatch_kind kind;
    struct distance distance; /* of values; of statistics only the largest error and its two sides are set */
    struct reading readings[2]; /* their layouts stay */
    const char *figure;         /* the statistic that differs most */
    int unreadable_side;
    struct error error;
};

/* It adds what it has read to `bytes`. */
enum outcome mismatch_step(struct mismatch *mismatch, uint64_t *bytes);
void mismatch_close(struct mismatch *mismatch);

/* Whether both have rows, and those are as close as the rows of one tensor in two layouts would be. */
bool mismatch_may_be_of_layout(const struct mismatch *mismatch);

/* A sentence that says how they differ. */
void mismatch_describe(struct buffer *out, const struct mismatch *mismatch);
