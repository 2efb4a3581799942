#include "streams/dumps/mismatch.h"

#include <inttypes.h>
#include <math.h>

void mismatch_close(struct mismatch *mismatch)
{
    reading_close(&mismatch->readings[0]);
    reading_close(&mismatch->readings[1]);
}

static bool conclude(struct mismatch *mismatch, enum mismatch_kind kind)
{
    mismatch->kind = kind;
    mismatch_close(mismatch);
    return false;
}

static bool compare_rows(struct mismatch *mismatch, const struct digest *a, const struct digest *b)
{
    const struct {
        const char *name;
        double a, b;
    } figures[] = {
        { "maximum", a->max, b->max },
        { "minimum", a->min, b->min },
        { "mean", a->mean, b->mean },
        { "norm", a->l2_norm, b->l2_norm },
    };
    struct distance *distance = &mismatch->distance;
    if (a->has_nan != b->has_nan || a->has_pos_inf != b->has_pos_inf || a->has_neg_inf != b->has_neg_inf) {
        distance->largest_error = INFINITY;
        return conclude(mismatch, MISMATCH_OF_STATISTICS);
    }
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        double error = fabs(figures[i].a - figures[i].b); /* NaN if either is not known */
        if (error > mismatch->tolerance.atol + mismatch->tolerance.rtol * fabs(figures[i].b) &&
            error > distance->largest_error) {
            *distance = (struct distance){ .largest_error = error,
                                           .largest_a = figures[i].a,
                                           .largest_b = figures[i].b };
            mismatch->figure = figures[i].name;
        }
    }
    return conclude(mismatch, mismatch->figure ? MISMATCH_OF_STATISTICS : MISMATCH_NONE);
}

static bool begin(struct mismatch *mismatch)
{
    const struct dumped_tensor *a = mismatch->tensors[0], *b = mismatch->tensors[1];
    const struct reading *readings = mismatch->readings;
    if (!a->file || !b->file)
        return a->row && b->row ? compare_rows(mismatch, a->row, b->row)
                                : conclude(mismatch, MISMATCH_INCOMPARABLE);
    for (int side = 0; side < 2; side++) {
        mismatch->unreadable_side = side;
        if (!reading_open(&mismatch->readings[side], mismatch->tensors[side], &mismatch->error))
            return conclude(mismatch, MISMATCH_UNREADABLE);
    }
    /* Releases disagree on whether a scalar has an axis. */
    if (!shape_equal(&readings[0].layout.shape, &readings[1].layout.shape) &&
        !(readings[0].left == 1 && readings[1].left == 1))
        return conclude(mismatch, MISMATCH_OF_SHAPES);
    mismatch->distance = (struct distance){ readings[0].layout.type, readings[1].layout.type,
                                            mismatch->tolerance.rtol, mismatch->tolerance.atol };
    return true;
}

enum outcome mismatch_step(struct mismatch *mismatch, uint64_t *bytes)
{
    struct reading *readings = mismatch->readings;
    if (!readings[0].is_open && !begin(mismatch))
        return DONE;
    size_t count = reading_piece_count(&readings[0], &readings[1]);
    for (int side = 0; side < 2; side++) {
        mismatch->unreadable_side = side;
        if (!reading_take(&readings[side], reading_scratch(side), count, &mismatch->error))
            return conclude(mismatch, MISMATCH_UNREADABLE);
        *bytes += count * datatype_size(readings[side].layout.type);
    }
    distance_add(&mismatch->distance, reading_scratch(0), reading_scratch(1), count);
    return readings[0].left
               ? AGAIN
               : conclude(mismatch, mismatch->distance.beyond ? MISMATCH_OF_VALUES : MISMATCH_NONE);
}

bool mismatch_may_be_of_layout(const struct mismatch *mismatch)
{
    const struct digest *a = mismatch->tensors[0]->row, *b = mismatch->tensors[1]->row;
    if (!a || !b || a->count != b->count || !digest_is_finite(a) || !digest_is_finite(b))
        return false;
    double most = mismatch->tolerance.atol + mismatch->tolerance.rtol * digest_magnitude(b);
    const struct shape *shape = &mismatch->readings[0].layout.shape;
    bool could_be_transposed = mismatch->kind == MISMATCH_OF_SHAPES ||
                               (mismatch->kind == MISMATCH_OF_VALUES &&
                                distance_cosine(&mismatch->distance) < 0.99 && shape->rank > 1);
    return could_be_transposed && fabs(a->max - b->max) <= most && fabs(a->min - b->min) <= most &&
           fabs(a->mean - b->mean) <= most;
}

void mismatch_describe(struct buffer *out, const struct mismatch *mismatch)
{
    const struct distance *distance = &mismatch->distance;
    const struct shape *shape = &mismatch->readings[0].layout.shape,
                       *other = &mismatch->readings[1].layout.shape;
    int64_t index[SHAPE_MAX_RANK];
    if (mismatch->kind == MISMATCH_OF_SHAPES) {
        buffer_add(out, SPAN("Its shape is "));
        shape_format(out, shape->dims, shape->rank);
        buffer_add(out, SPAN(" against "));
        shape_format(out, other->dims, other->rank);
        buffer_add_byte(out, '.');
    } else if (mismatch->kind == MISMATCH_OF_STATISTICS && mismatch->figure) {
        buffer_format(out, "Only its statistics were dumped: its %s is %Lg against %Lg.", mismatch->figure,
                      distance->largest_a, distance->largest_b);
    } else if (mismatch->kind == MISMATCH_OF_STATISTICS) {
        buffer_add(
            out,
            SPAN("Only its statistics were dumped: one side has a NaN or infinity that the other has not."));
    } else {
        shape_unravel(shape, distance->largest_at, index);
        buffer_format(out, "%" PRIu64 " of %" PRIu64 " values differ. The largest error is %.3g at ",
                      distance->beyond, distance->count, distance->largest_error);
        shape_format(out, index, shape->rank);
        buffer_format(out, ": %.9Lg against %.9Lg. The cosine similarity is %.9g.", distance->largest_a,
                      distance->largest_b, distance_cosine(distance));
    }
}
