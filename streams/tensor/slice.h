/* NumPy's basic indexing. A slice is parsed from text, and bound to a shape to give a view. */
#pragma once

#include "streams/tensor/view.h"

enum slice_dialect {
    /* MindInsight's: an item for every axis, at most two of them ranges. */
    SLICE_STRICT,
    /* NumPy's: any number of ranges, "..." and None, and the last axes may be left out. */
    SLICE_NUMPY,
};

struct slice_item {
    enum { SLICE_INDEX, SLICE_RANGE, SLICE_ELLIPSIS, SLICE_NEW_AXIS } kind;
    bool has_start, has_stop;
    int64_t start, stop, step; /* an index is in `start` */
};

struct slice {
    enum slice_dialect dialect;
    size_t count;
    struct slice_item items[SHAPE_MAX_RANK + 1];
};

/* Parses "[1, 2:8, ::-1]". Empty or absent text selects everything, in either dialect. Bad syntax, a step
 * of 0 or too many ranges is an error of the given kind. */
bool slice_parse(struct slice *slice, struct span text, enum slice_dialect dialect,
                 const struct error_kind *kind, struct error *err);

/* The wrong number of items, or an index out of range, is an error of the given kind. */
bool slice_bind(const struct slice *slice, const struct shape *shape, struct view *view,
                const struct error_kind *kind, struct error *err);

/* The same for a slice of a view, which it replaces. */
bool slice_narrow(const struct slice *slice, struct view *view, const struct error_kind *kind,
                  struct error *err);
