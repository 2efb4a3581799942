/* A tag's tracks in the order of their work, less those that only repeat another. */
#pragma once

#include "streams/runs/tag.h"

struct writer {
    size_t track;
    const struct log_file *file;
    const struct series *samples;
    struct sample first, last;
    double start, end; /* the times of those two, but not before the one in the file's name */
    bool begins_shift; /* a shift is writers that were at work together, with the leading one first */
    bool is_copy;
};

/* The caller frees the result. There is at least one. */
struct writer *writers_of(const struct tag *tag, size_t *count);
