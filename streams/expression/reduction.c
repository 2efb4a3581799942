#include "streams/expression/reduction.h"

#include <inttypes.h>
#include <math.h>

const char *const REDUCER_NAMES[REDUCER_COUNT] = { "min",  "max", "argmin", "argmax", "sum",
                                                   "mean", "std", "any",    "all" };

/* What is known of the elements that go into one result. */
struct run {
    size_t count;
    long double best, sum, squares;
    size_t best_at, nonzero;
};

struct reduction {
    struct arena *arena;
    enum reducer reducer;
    struct term *term; /* with the reduced axis last */
    size_t run_length, position;
    struct run run;
    struct shape shape;
    struct blob *data;
    struct stats stats; /* of the result */
};

static enum datatype result_type(enum reducer reducer, enum datatype type)
{
    if (reducer == REDUCE_ANY || reducer == REDUCE_ALL)
        return DT_BOOL;
    if (reducer == REDUCE_ARGMIN || reducer == REDUCE_ARGMAX)
        return DT_INT64;
    if (reducer == REDUCE_MEAN || reducer == REDUCE_STD || datatype_is_float(type))
        return DT_FLOAT64;
    return type == DT_UINT64 || (type == DT_BOOL && reducer != REDUCE_SUM) ? type : DT_INT64;
}

static bool choose_axis(struct reduction *reduction, int64_t axis, struct error *err)
{
    int64_t rank = (int64_t)reduction->term->view.shape.rank;
    if (axis < -rank || axis >= rank)
        return error_set(err, &BAD_VALUE, "a tensor of %" PRId64 " axes has no axis %" PRId64, rank, axis);
    term_move_axis_last(reduction->term, (size_t)((axis + rank) % rank));
    reduction->shape = reduction->term->view.shape;
    reduction->run_length = (size_t)reduction->shape.dims[--reduction->shape.rank];
    return true;
}

static bool make_room(struct reduction *reduction, size_t *budget, struct error *err)
{
    const char *name = REDUCER_NAMES[reduction->reducer];
    size_t bytes = shape_count(&reduction->shape) * datatype_size(reduction->stats.type);
    if (!reduction->run_length && reduction->reducer <= REDUCE_ARGMAX)
        return error_set(err, &BAD_VALUE, "there is no %s of no elements", name);
    if (bytes > *budget || !blob_reserve(reduction->data, bytes))
        return error_set(err, &OVER_LIMIT, "the result of %s is too large; slice its tensor first", name);
    *budget -= bytes;
    return true;
}

struct reduction *reduction_new(struct arena *arena, enum reducer reducer, struct term *term,
                                const int64_t *axis, size_t *budget, struct error *err)
{
    struct reduction *reduction = ARENA_NEW(arena, struct reduction);
    *reduction = (struct reduction){ arena,
                                     reducer,
                                     term,
                                     term_count(term),
                                     .data = blob_new(),
                                     .stats.type = result_type(reducer, term->type) };
    blob_release_with(arena, &reduction->data);
    return (!axis || choose_axis(reduction, *axis, err)) && make_room(reduction, budget, err) ? reduction
                                                                                              : NULL;
}

static void run_add(struct run *run, enum reducer reducer, const long double *values, size_t count)
{
    struct run now = *run;
    bool least = reducer == REDUCE_MIN || reducer == REDUCE_ARGMIN;
    if (!now.count)
        now.best = values[0];
    if (reducer <= REDUCE_ARGMAX) {
        for (size_t i = 0; i < count && !isnan(now.best); i++) { /* the first NaN wins */
            if (least ? !(values[i] >= now.best) : !(values[i] <= now.best)) {
                now.best = values[i];
                now.best_at = now.count + i;
            }
        }
    } else if (reducer <= REDUCE_STD) {
        /* Measuring from the first element keeps a small spread from drowning in a large mean. */
        long double origin = reducer == REDUCE_STD ? now.best : 0;
        for (size_t i = 0; i < count && !isnan(now.sum); i++) {
            now.sum += values[i] - origin;
            now.squares += (values[i] - origin) * (values[i] - origin);
        }
    } else {
        for (size_t i = 0; i < count; i++)
            now.nonzero += values[i] != 0;
    }
    now.count += count;
    *run = now;
}

static long double run_result(const struct run *run, enum reducer reducer)
{
    switch (reducer) {
    case REDUCE_MIN:
    case REDUCE_MAX:
        return run->best;
    case REDUCE_ARGMIN:
    case REDUCE_ARGMAX:
        return run->best_at;
    case REDUCE_SUM:
        return run->sum;
    case REDUCE_MEAN:
        return run->sum / run->count;
    case REDUCE_STD:
        return sqrtl(fabsl(run->squares - run->sum * run->sum / run->count) / run->count);
    case REDUCE_ANY:
        return run->nonzero > 0;
    default:
        return run->nonzero == run->count;
    }
}

static bool end_run(struct reduction *reduction, struct error *err)
{
    struct blob *data = reduction->data;
    long double value = run_result(&reduction->run, reduction->reducer);
    reduction->run = (struct run){ 0 };
    data->len += datatype_size(reduction->stats.type);
    return term_store(reduction->stats.type, data->data + data->len - datatype_size(reduction->stats.type), 0,
                      value, err);
}

static bool add_block(struct reduction *reduction, struct error *err)
{
    long double values[TERM_BLOCK];
    size_t count = MIN(TERM_BLOCK, term_count(reduction->term) - reduction->position);
    term_read_exactly(reduction->term, reduction->position, count, values);
    reduction->position += count;
    for (size_t at = 0, part; at < count; at += part) {
        part = MIN(count - at, reduction->run_length - reduction->run.count);
        run_add(&reduction->run, reduction->reducer, values + at, part);
        if (reduction->run.count == reduction->run_length && !end_run(reduction, err))
            return false;
    }
    return true;
}

enum outcome reduction_step(struct reduction *reduction, struct term **result, struct error *err)
{
    size_t bytes = shape_count(&reduction->shape) * datatype_size(reduction->stats.type);
    for (size_t done = 0; reduction->data->len < bytes && done < term_turn(reduction->term) / 4;
         done += TERM_BLOCK)
        if (!(reduction->run_length ? add_block(reduction, err) : end_run(reduction, err)))
            return FAILED;
    stats_follow(&reduction->stats, blob_span(reduction->data));
    if (reduction->data->len == bytes) {
        struct tensor *tensor = tensor_new(reduction->stats.type, &reduction->shape,
                                           blob_pin(reduction->data), &reduction->stats, err);
        *result = term_of_tensor(reduction->arena, tensor);
        tensor_release(tensor);
    }
    return term_check(reduction->term, err) ? outcome_if_done(reduction->data->len == bytes) : FAILED;
}
