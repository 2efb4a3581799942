#include "streams/expression/tile.h"

#include <math.h>

#define MOST_CELLS (4 * MIB)

/* The term's own rows and columns, before any transposition. */
static size_t term_rows(const struct term *term)
{
    return term->view.shape.rank == 2 ? (size_t)term->view.shape.dims[0] : 1;
}

static size_t term_columns(const struct term *term)
{
    return term->view.shape.rank ? (size_t)term->view.shape.dims[term->view.shape.rank - 1] : 1;
}

struct tile *tile_new(struct arena *arena, struct term *term, struct tile_options options, struct error *err)
{
    if (term->view.shape.rank > 2)
        return error_null(err, &BAD_VALUE, "a tile has at most 2 axes, not %zu; give a slice",
                          term->view.shape.rank);
    size_t rows = options.transpose ? term_columns(term) : term_rows(term);
    size_t columns = options.transpose ? term_rows(term) : term_columns(term);
    struct tile *tile = ARENA_NEW(arena, struct tile);
    *tile = (struct tile){ term, options, (rows + options.block_rows - 1) / options.block_rows,
                           (columns + options.block_columns - 1) / options.block_columns, blob_new() };
    blob_release_with(arena, &tile->cells);
    size_t count = tile->rows * tile->columns,
           bytes = count * (options.as_doubles ? sizeof(double) : sizeof(float));
    if (count > MOST_CELLS || !blob_reserve(tile->cells, bytes))
        return error_null(err, &OVER_LIMIT, "a tile has at most %zu cells, not %zu; use larger blocks",
                          MOST_CELLS, count);
    tile->cells->len = bytes;
    return tile;
}

/* Without the sign, a double's bits put NaN above infinity, and that above any finite magnitude. */
static uint64_t badness(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits << 1;
}

static double worst_of(const double *values, size_t count)
{
    size_t worst = 0;
    uint64_t most = badness(values[0]);
    for (size_t i = 1; i < count; i++) {
        worst = badness(values[i]) > most ? i : worst;
        most = MAX(most, badness(values[i]));
    }
    return values[worst];
}

static void offer(struct tile *tile, size_t cell, double value, bool is_first)
{
    double *doubles = (void *)tile->cells->data;
    float *floats = (void *)tile->cells->data;
    if (tile->options.as_doubles) {
        if (is_first || badness(value) > badness(doubles[cell]))
            doubles[cell] = value;
    } else if (is_first || badness(value) > badness(floats[cell])) {
        floats[cell] = (float)(isfinite(value) && fabs(value) > FLT_MAX ? copysign(FLT_MAX, value) : value);
    }
}

/* Elements of one row of the term, which is read in its own order whichever way the tile lies. */
static void add_run(struct tile *tile, size_t row, size_t column, const double *values, size_t count)
{
    const struct tile_options *options = &tile->options;
    size_t height = options->transpose ? options->block_columns : options->block_rows;
    size_t width = options->transpose ? options->block_rows : options->block_columns;
    size_t down = options->transpose ? 1 : tile->columns, across = options->transpose ? tile->columns : 1;
    size_t cell = row / height * down + column / width * across, lead = column % width;
    bool top_row = row % height == 0;
    for (size_t at = 0, part; at < count; at += part, cell += across, lead = 0) {
        part = MIN(width - lead, count - at);
        offer(tile, cell, worst_of(values + at, part), top_row && !lead);
    }
}

enum outcome tile_step(struct tile *tile)
{
    size_t total = term_count(tile->term), columns = term_columns(tile->term);
    size_t end = MIN(tile->position + term_turn(tile->term), total);
    double values[TERM_BLOCK];
    while (tile->position < end) {
        size_t count = MIN(TERM_BLOCK, end - tile->position);
        term_read(tile->term, tile->position, count, values);
        for (size_t at = 0, part; at < count; at += part, tile->position += part) {
            part = MIN(columns - tile->position % columns, count - at);
            add_run(tile, tile->position / columns, tile->position % columns, values + at, part);
        }
    }
    return end == total ? DONE : AGAIN;
}
