#include "streams/expression/term.h"

#include "proto/npy.h"
#include "streams/tensor/kernels.h"

#define MOST_WORK 0x1p35 /* additions: about a minute */
#define MOST_EXPORTED_BYTES (2 * GIB)

enum { EXACT_COST = 4 }; /* of integer arithmetic, as a multiple of that of floats */

struct term *term_of_tensor(struct arena *arena, struct tensor *tensor)
{
    struct term *term = ARENA_NEW(arena, struct term);
    *term = (struct term){ tensor->type, view_of_whole(&tensor->shape), 1, tensor_pin_in(arena, tensor) };
    term->merged = view_merged(&term->view);
    return term;
}

struct term *term_of_number(struct arena *arena, enum datatype type, long double value)
{
    char element[8];
    struct error never;
    term_store(type, element, 0, value, &never);
    struct blob *data = blob_copy((struct span){ element, datatype_size(type) });
    struct tensor *tensor = tensor_new(type, &(struct shape){ 0 }, data, NULL, &never);
    struct term *term = term_of_tensor(arena, tensor);
    tensor_release(tensor);
    return term;
}

/* Every term of a tree has the same shape, so one change suits them all. */
static void change_views(struct term *term, void (*change)(struct view *, const void *), const void *how)
{
    if (!term)
        return;
    change(&term->view, how);
    term->merged = view_merged(&term->view);
    change_views(term->operands[0], change, how);
    change_views(term->operands[1], change, how);
}

static void stretch(struct view *view, const void *shape)
{
    struct view stretched = { *(const struct shape *)shape, view->offset };
    for (size_t axis = 0, added = stretched.shape.rank - view->shape.rank; axis < view->shape.rank; axis++)
        stretched.strides[added + axis] = view->shape.dims[axis] == 1 ? 0 : view->strides[axis];
    *view = stretched;
}

static void narrow(struct view *view, const void *slice)
{
    struct error never;
    slice_narrow(slice, view, &BAD_VALUE, &never);
}

static void transpose(struct view *view, const void *unused)
{
    (void)unused;
    *view = view_transposed(view);
}

static void move_last(struct view *view, const void *which)
{
    size_t axis = *(const size_t *)which;
    int64_t size = view->shape.dims[axis], stride = view->strides[axis];
    for (; axis + 1 < view->shape.rank; axis++) {
        view->shape.dims[axis] = view->shape.dims[axis + 1];
        view->strides[axis] = view->strides[axis + 1];
    }
    view->shape.dims[axis] = size;
    view->strides[axis] = stride;
}

bool term_slice(struct term *term, struct span text, struct error *err)
{
    struct slice slice;
    struct view trial = term->view;
    if (!slice_parse(&slice, text, SLICE_NUMPY, &BAD_VALUE, err) ||
        !slice_narrow(&slice, &trial, &BAD_VALUE, err))
        return false;
    change_views(term, narrow, &slice);
    return true;
}

void term_transpose(struct term *term)
{
    change_views(term, transpose, NULL);
}

void term_move_axis_last(struct term *term, size_t axis)
{
    change_views(term, move_last, &axis);
}

static bool refuse_shapes(const struct shape *a, const struct shape *b, struct error *err)
{
    struct buffer shapes = { 0 };
    shape_format(&shapes, a->dims, a->rank);
    buffer_add(&shapes, SPAN(" and "));
    shape_format(&shapes, b->dims, b->rank);
    error_describe(err, &BAD_VALUE, "the shapes %s cannot be broadcast together", buffer_string(&shapes));
    buffer_free(&shapes);
    return false;
}

static bool broadcast(const struct shape *a, const struct shape *b, struct shape *both, struct error *err)
{
    const struct shape *shorter = a->rank < b->rank ? a : b;
    *both = shorter == a ? *b : *a;
    for (size_t axis = 0; axis < shorter->rank; axis++) {
        int64_t *size = &both->dims[both->rank - shorter->rank + axis];
        if (*size == 1)
            *size = shorter->dims[axis];
        else if (shorter->dims[axis] != 1 && shorter->dims[axis] != *size)
            return refuse_shapes(a, b, err);
    }
    return true;
}

static bool has_integer_operands(const struct term *term)
{
    return !datatype_is_float(term->operands[0]->type) &&
           !(term->operands[1] && datatype_is_float(term->operands[1]->type));
}

struct term *term_combine(struct arena *arena, enum operation operation, struct term *x, struct term *y,
                          struct error *err)
{
    const struct operation_row *row = &OPERATIONS[operation];
    if (row->gives == GIVES_LOGIC && (x->type != DT_BOOL || (y && y->type != DT_BOOL)))
        return error_null(err, &BAD_VALUE, "%s takes booleans; put each comparison in parentheses",
                          row->symbol);
    struct term *term = ARENA_NEW(arena, struct term);
    *term = (struct term){ .type = DT_BOOL, .operation = operation, .operands = { x, y } };
    if (row->gives == GIVES_NUMBER || row->gives == GIVES_FLOAT)
        term->type = row->gives == GIVES_NUMBER && has_integer_operands(term) ? DT_INT64 : DT_FLOAT64;
    term->cost = row->cost * (has_integer_operands(term) ? EXACT_COST : 1) + x->cost + (y ? y->cost : 0);

    struct shape shape;
    uint64_t bytes;
    if (!broadcast(&x->view.shape, y ? &y->view.shape : &x->view.shape, &shape, err))
        return NULL;
    if (!shape_bytes(&shape, DT_BOOL, &bytes) || (double)bytes * (double)term->cost > MOST_WORK)
        return error_null(err, &OVER_LIMIT, "the expression is too much work; slice its tensors first");
    change_views(term, stretch, &shape);
    return term;
}

/* A leaf's elements as they are stored: in place if they lie together, and else copied into `room`. */
static const void *stored_elements(const struct term *leaf, size_t start, size_t count, void *room)
{
    const struct view *view = &leaf->merged;
    if (!view->shape.rank || (view->shape.rank == 1 && (view->strides[0] == 1 || count == 1)))
        return tensor_address(leaf->tensor, (size_t)(view->offset + (int64_t)start * view->strides[0]));
    struct walk walk = view_walk_from(view, start);
    view_gather(&walk, leaf->tensor->data->data, datatype_size(leaf->type), room, count);
    return room;
}

static void read_leaf(const struct term *leaf, size_t start, size_t count, double *into)
{
    uint64_t room[TERM_BLOCK];
    const void *elements = stored_elements(leaf, start, count, room);
    for (size_t at = 0, block; at < count; at += block) {
        block = kernel_block(count - at);
        kernels_for(block)->widen(leaf->type, kernel_address(leaf->type, elements, at), block, into + at);
    }
}

/* Doubles would round large integers, but not the sign of their difference. */
static void compare_integers(struct term *term, size_t start, size_t count, double *into)
{
    static const double zeros[TERM_BLOCK];
    long double x[TERM_BLOCK], y[TERM_BLOCK];
    term_read_exactly(term->operands[0], start, count, x);
    term_read_exactly(term->operands[1], start, count, y);
    for (size_t i = 0; i < count; i++)
        into[i] = (double)(x[i] - y[i]);
    operation_apply(term->operation, into, zeros, count);
}

static void read_rounded(struct term *term, size_t start, size_t count, double *into)
{
    long double exact[TERM_BLOCK];
    term_read_exactly(term, start, count, exact);
    for (size_t i = 0; i < count; i++)
        into[i] = (double)exact[i];
}

void term_read(struct term *term, size_t start, size_t count, double *into)
{
    if (term->tensor) {
        read_leaf(term, start, count, into);
    } else if (term->type == DT_INT64) {
        read_rounded(term, start, count, into);
    } else if (OPERATIONS[term->operation].precedence == BINDS_AS_COMPARISON && has_integer_operands(term)) {
        compare_integers(term, start, count, into);
    } else {
        double y[TERM_BLOCK];
        term_read(term->operands[0], start, count, into);
        if (term->operands[1])
            term_read(term->operands[1], start, count, y);
        operation_apply(term->operation, into, term->operands[1] ? y : NULL, count);
    }
}

void term_read_exactly(struct term *term, size_t start, size_t count, long double *into)
{
    union {
        double rounded[TERM_BLOCK];
        long double y[TERM_BLOCK];
    } room;
    if (term->type != DT_INT64 && term->type != DT_UINT64) {
        term_read(term, start, count, room.rounded);
        for (size_t i = 0; i < count; i++)
            into[i] = room.rounded[i];
    } else if (term->tensor) {
        const void *elements = stored_elements(term, start, count, &room);
        for (size_t i = 0; i < count; i++)
            into[i] = datatype_read(term->type, elements, i);
    } else {
        term_read_exactly(term->operands[0], start, count, into);
        if (term->operands[1])
            term_read_exactly(term->operands[1], start, count, room.y);
        term->overflowed |= !operation_apply_exactly(term->operation, into, room.y, count);
    }
}

static bool refuse_integer(struct error *err)
{
    return error_set(err, &BAD_VALUE,
                     "a result is no 64-bit integer; multiply an operand by 1.0 to get floats");
}

bool term_check(const struct term *term, struct error *err)
{
    if (!term)
        return true;
    return term->overflowed ? refuse_integer(err)
                            : term_check(term->operands[0], err) && term_check(term->operands[1], err);
}

bool term_store(enum datatype type, void *elements, size_t index, long double value, struct error *err)
{
    union {
        uint64_t integer;
        float single;
        double wide;
    } as;
    if (type == DT_FLOAT64)
        as.wide = (double)value;
    else if (type == DT_FLOAT32)
        as.single = (float)value;
    else if (type == DT_INT64 ? value < INT64_MIN || value > INT64_MAX : value < 0 || value > UINT64_MAX)
        return refuse_integer(err);
    else
        as.integer = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    memcpy((char *)elements + index * datatype_size(type), &as, datatype_size(type));
    return true;
}

static bool export_block(struct term *term, size_t start, size_t count, void *into, struct error *err)
{
    enum datatype type = npy_stored_type(term->type);
    if (term->tensor && type == term->type) {
        memmove(into, stored_elements(term, start, count, into), count * datatype_size(type));
    } else if (type == DT_FLOAT64) {
        term_read(term, start, count, into);
    } else {
        long double values[TERM_BLOCK];
        term_read_exactly(term, start, count, values);
        for (size_t i = 0; i < count; i++)
            if (!term_store(type, into, i, values[i], err))
                return false;
    }
    return true;
}

enum outcome term_export(struct term *term, struct blob *data, struct error *err)
{
    size_t size = datatype_size(npy_stored_type(term->type)), total = term_count(term);
    if (total * size > MOST_EXPORTED_BYTES || !blob_reserve(data, total * size))
        return error_set(err, &OVER_LIMIT, "a download of %zu bytes is too large to make; slice it",
                         total * size);
    size_t end = MIN(data->len / size + term_turn(term), total);
    for (size_t at = data->len / size; at < end; at += TERM_BLOCK)
        if (!export_block(term, at, MIN(TERM_BLOCK, end - at), data->data + at * size, err))
            return FAILED;
    data->len = end * size;
    return outcome_if_done(end == total);
}
