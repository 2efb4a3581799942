/* Ascend's binary dump files: a length, a protobuf header, the raw inputs, and the raw outputs. */
#pragma once

#include "proto/npy.h"

enum { DUMP_BINARY_PREFIX = 8 };

size_t dump_binary_count_outputs(struct span header);

/* Where one output lies in a file of that size. BAD_VALUE if it is not all there, or of a type that we do
 * not read. */
bool dump_binary_find_output(struct span header, uint64_t file_size, size_t slot, struct npy_header *output,
                             struct error *err);
