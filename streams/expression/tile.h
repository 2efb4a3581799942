/* A plane of a term, reduced for drawing: a cell shows the worst element of its block. That is a NaN, or else
 * the element of the largest magnitude. */
#pragma once

#include "streams/expression/term.h"

struct tile_options {
    bool transpose;
    bool as_doubles;
    size_t block_rows, block_columns; /* of the tile as it is shown; at least 1 */
};

struct tile {
    struct term *term;
    struct tile_options options;
    size_t rows, columns;
    struct blob *cells; /* pinned by the arena */
    size_t position;
};

struct tile *tile_new(struct arena *arena, struct term *term, struct tile_options options, struct error *err);

enum outcome tile_step(struct tile *tile);
