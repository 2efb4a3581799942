/* A tensor that is computed as it is read: a view of a real one, or an operation on other terms.
 *
 * Slicing and broadcasting only change the views at the leaves. So nothing is stored, and the difference of
 * two large tensors costs as much as the part of it that is looked at. Terms belong to an arena. */
#pragma once

#include "base/arena.h"
#include "streams/expression/operation.h"
#include "streams/tensor/slice.h"

enum { TERM_BLOCK = 512 };

struct term {
    enum datatype type;    /* an operation gives DT_BOOL, DT_INT64 or DT_FLOAT64 */
    struct view view;      /* of an operation, only the shape means anything */
    size_t cost;           /* of reading one element, in additions */
    struct tensor *tensor; /* NULL for an operation */
    struct view merged;
    enum operation operation;
    struct term *operands[2];
    bool overflowed;
};

struct term *term_of_tensor(struct arena *arena, struct tensor *tensor); /* pins it */
struct term *term_of_number(struct arena *arena, enum datatype type, long double value);

/* The operands become part of the result; `y` is NULL if there is one. NULL if their types or shapes do not
 * suit, or the result would be too much work. */
struct term *term_combine(struct arena *arena, enum operation operation, struct term *x, struct term *y,
                          struct error *err);

/* These change the term in place. */
bool term_slice(struct term *term, struct span slice, struct error *err);
void term_transpose(struct term *term);
void term_move_axis_last(struct term *term, size_t axis);

static inline size_t term_count(const struct term *term)
{
    return view_count(&term->view);
}

/* Whether it is a real tensor's elements, all of them and in order. */
static inline bool term_is_whole(const struct term *term)
{
    return term->tensor && view_is_whole(&term->view, &term->tensor->shape);
}

/* How many elements may be read in one turn. */
static inline size_t term_turn(const struct term *term)
{
    return MAX(2 * WALK_TURN / term->cost / TERM_BLOCK, 1) * TERM_BLOCK;
}

/* Each reads up to TERM_BLOCK elements, from position `start` in storage order. */
void term_read(struct term *term, size_t start, size_t count, double *into);
void term_read_exactly(struct term *term, size_t start, size_t count, long double *into);

/* Ask after reading: false if integer arithmetic has overflowed, so that what was read is wrong. */
bool term_check(const struct term *term, struct error *err);

/* Stores a value as DT_BOOL, DT_INT64, DT_UINT64, DT_FLOAT32 or DT_FLOAT64. False if an integer does not fit.
 */
bool term_store(enum datatype type, void *elements, size_t index, long double value, struct error *err);

/* Does a turn's work of adding the elements to `data`, as a .npy file holds them. `*done` says when all are.
 */
enum outcome term_export(struct term *term, struct blob *data, struct error *err);
