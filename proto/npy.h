/* NumPy's .npy files: a header, then the elements in C order. */
#pragma once

#include "proto/shape.h"

enum { NPY_MAX_HEADER = 4096 }; /* reading this much of a file is enough for npy_read_header */

struct npy_header {
    enum datatype type;
    struct shape shape;
    uint64_t data_offset;
    uint64_t data_bytes;
};

/* Reads the header from `start`, the first bytes of a file of `file_size` bytes. BAD_VALUE if it is damaged,
 * has a type or an order that we do not read, or promises more data than the file has. */
bool npy_read_header(struct npy_header *header, struct span start, uint64_t file_size, struct error *err);

/* The type that a file holds for elements of `type`: NumPy has no bfloat16, which becomes float32. */
static inline enum datatype npy_stored_type(enum datatype type)
{
    return type == DT_BFLOAT16 ? DT_FLOAT32 : type;
}

/* Appends the header for elements of npy_stored_type(type). Its length is a multiple of 64. */
void npy_write_header(struct buffer *out, enum datatype type, const struct shape *shape);
