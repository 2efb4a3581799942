/* Any range of many curves, in buckets for drawing. */
#include <math.h>

#include "handlers/api/runs/tags.h"
#include "streams/runs/curve.h"

enum { MAX_WIDTH = 10000 };

#define AT(member) offsetof(struct curve_bucket, member)

static const struct list_row {
    const char *key;
    size_t offset;
    enum { INTEGER, VALUE, FINITE_VALUE } type;
} lists[] = {
    { "x", AT(x), VALUE },
    { "x_last", AT(x_last), VALUE },
    { "step", AT(step), INTEGER },
    { "count", AT(count), INTEGER },
    { "nonfinite", AT(nonfinite), INTEGER },
    { "first", AT(first), VALUE },
    { "last", AT(last), VALUE },
    { "min", AT(min), FINITE_VALUE },
    { "max", AT(max), FINITE_VALUE },
    { "smoothed", AT(smoothed), FINITE_VALUE }, /* the last, since it may be left out */
};

struct curves {
    struct pairs pairs;
    struct curve_query query;
    struct curve_bucket *buckets;
    enum { BEGINNING, REDUCING, WRITING } phase;
    struct curve curve;
    uint64_t edition;
    size_t next_list;
};

static bool read_query(struct request *req, struct curve_query *query)
{
    *query = (struct curve_query){
        .axis = parameter_int(req, "x"),
        .from = parameter_is_given(req, "from") ? parameter_number(req, "from") : -INFINITY,
        .to = parameter_is_given(req, "to") ? parameter_number(req, "to") : INFINITY,
        .smoothing = parameter_number(req, "smooth"),
        .width = (size_t)parameter_int(req, "width"),
    };
    if (!(query->from <= query->to))
        return error_set(&req->error, &BAD_VALUE, "'from' must be a number that is at most 'to'");
    return (query->smoothing >= 0 && query->smoothing < 1) ||
           error_set(&req->error, &BAD_VALUE, "'smooth' must be from 0 to below 1");
}

static void write_list(struct request *req, size_t index)
{
    const struct curve *curve = &((struct curves *)req->state)->curve;
    const struct list_row *list = &lists[index];
    struct buffer *out = reply_json(req);
    emit_array(out, list->key);
    for (size_t i = 0; i < curve->count; i++) {
        const void *member = (const char *)&curve->buckets[i] + list->offset;
        if (list->type == INTEGER)
            emit_int(out, NULL, *(const int64_t *)member);
        else
            emit_double_as(out, NULL, *(const double *)member,
                           list->type == VALUE ? NONFINITE_AS_WORDS : NONFINITE_AS_NULL);
    }
    emit_array_end(out);
}

/* True once the pair's curve is written, or has turned out not to exist. */
static bool take_curve(struct request *req, struct curves *curves)
{
    struct buffer *out = reply_json(req);
    const struct pairs *pairs = &curves->pairs;
    if (curves->phase != WRITING) {
        const struct tag *tag =
            lookup_tag_if_any(req->context, lookup_pair_run(pairs), TAG_SCALAR, lookup_pair_tag(pairs));
        if (!tag)
            return true;
        if (curves->phase == BEGINNING) {
            curve_begin(&curves->curve, &tag->samples, curves->query, curves->buckets);
            curves->edition = tag->edition;
            curves->phase = REDUCING;
        }
        if (curve_step(&curves->curve, &tag->samples) == AGAIN)
            return false;
        emit_object(out, NULL);
        emit_span(out, "run", lookup_pair_run(pairs));
        emit_span(out, "tag", lookup_pair_tag(pairs));
        emit_uint(out, "edition", curves->edition);
        emit_uint(out, "total", curves->curve.total);
        emit_bool(out, "exact", curve_is_exact(&curves->curve));
        curves->phase = WRITING;
        curves->next_list = 0;
    }
    if (long_reply_each(req, &curves->next_list, COUNT_OF(lists) - (curves->query.smoothing == 0),
                        write_list) == AGAIN)
        return false;
    emit_object_end(out);
    return true;
}

static enum outcome list_curves(struct request *req)
{
    struct curves *curves = req->state;
    if (!curves) {
        curves = req->state = ARENA_NEW(&req->arena, struct curves);
        if (!read_query(req, &curves->query) || !lookup_pairs(req, "run", &curves->pairs))
            return FAILED;
        curves->buckets = arena_alloc(&req->arena, curves->query.width, sizeof *curves->buckets);
        long_reply_begin(req, "curves");
    }
    if (curves->pairs.at == curves->pairs.count)
        return long_reply_end(req);
    if (take_curve(req, curves)) {
        curves->phase = BEGINNING;
        curves->pairs.at++;
    }
    return long_reply_again(req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/curves", list_curves, "Gives scalars in buckets, for each pair of a run and a tag.", "curves",
      PARAMETERS(PAIR_ROWS,
                 { "x", TAKES_CHOICE, "step|time|relative", "The axis. The last is seconds since the first point." },
                 { "from", TAKES_NUMBER, NULL, "The least `x`." }, { "to", TAKES_NUMBER, NULL, "The greatest `x`." },
                 { "width", TAKES_INTEGER, "500", "The most buckets.", 1, MAX_WIDTH },
                 { "smooth", TAKES_NUMBER, "0", "The weight of a moving average, from 0 to below 1." }) },
};
/* clang-format on */

const struct route_table CURVE_ROUTES = { RUNS_PREFIX, ROUTES(routes), "Runs" };
