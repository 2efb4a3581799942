/* Reads a dumped tensor's elements in pieces, so that one far larger than memory costs none. */
#pragma once

#include "proto/npy.h"
#include "streams/dumps/listing.h"

/* A piece stays in the processor's cache between the read and its use. A turn is a few of them. */
enum { READING_PIECE_BYTES = 128 * 1024, READING_PIECES_PER_TURN = 8 };

/* All zeros is closed. */
struct reading {
    struct npy_header layout;
    uint64_t left; /* elements */
    uint64_t offset;
    int fd;
    bool is_open;
};

/* False if the file is damaged, or of a kind that we do not read. */
bool reading_open(struct reading *reading, const struct dumped_tensor *tensor, struct error *err);
void reading_close(struct reading *reading);

/* How many elements the next piece has. `other` may be NULL, or be read in step with this one. */
size_t reading_piece_count(const struct reading *reading, const struct reading *other);

/* False if the file has shrunk or cannot be read. */
bool reading_take(struct reading *reading, void *into, size_t count, struct error *err);

/* Room for a piece, one for each of two tensors. All readers share it, so it lasts for the turn. */
void *reading_scratch(int which);

/* How many outputs a binary file has. A damaged one counts as having one, which then cannot be opened. */
size_t reading_count_outputs(const char *folder, const char *file);
