/* Any range of many curves, in buckets for drawing. */
#include <math.h>

#include "handlers/api/runs/tags.h"
#include "streams/runs/curve.h"

enum { MAX_WIDTH = 10000, MOST_STRANDS = 32 };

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
    struct span axis_tag;

    /* Of the current pair. */
    enum { BEGINNING, REDUCING, WRITING } phase;
    size_t begins_at; /* in the reply */
    struct strands *strands, *axis;
    size_t strand;
    struct curve curve;
    size_t next_list;
};

static bool read_query(struct request *req, struct curve_query *query)
{
    *query = (struct curve_query){
        .axis = parameter_is_given(req, "x_tag") ? AXIS_TAG : parameter_int(req, "x"),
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

static void emit_faults(struct buffer *out, const struct curve *curve)
{
    emit_array(out, "faults");
    for (size_t i = 0; i < curve->count; i++) {
        if (!curve->buckets[i].nonfinite)
            continue;
        emit_array(out, NULL);
        emit_uint(out, NULL, i);
        emit_double(out, NULL, curve->buckets[i].fault_x);
        emit_double(out, NULL, curve->buckets[i].fault);
        emit_array_end(out);
    }
    emit_array_end(out);
}

/* How many strands the current one stands for: the last to be drawn takes in all that are left. */
static size_t strands_covered(const struct curves *curves)
{
    return curves->strand + 1 < MOST_STRANDS ? 1 : curves->strands->list.count - curves->strand;
}

static void begin_strand(struct curves *curves)
{
    struct strand strand = strands_get(curves->strands, curves->strand);
    if (strands_covered(curves) > 1)
        strand = (struct strand){ 0, strand.end, strand.is_superseded };
    curve_begin(&curves->curve, curves->strands, strand, curves->axis, curves->query, curves->buckets);
    curves->phase = REDUCING;
}

static void write_head(struct buffer *out, const struct curves *curves)
{
    emit_object(out, NULL);
    if (curves->strand) {
        emit_uint(out, "strand", curves->strand);
        emit_uint(out, "strands", strands_covered(curves));
        emit_bool(out, "superseded", curves->curve.strand.is_superseded);
    } else {
        emit_span(out, "run", lookup_pair_run(&curves->pairs));
        emit_span(out, "tag", lookup_pair_tag(&curves->pairs));
        emit_uint(out, "edition", curves->strands->edition);
    }
    emit_uint(out, "total", curves->curve.total);
    emit_bool(out, "exact", curve_is_exact(&curves->curve));
    emit_faults(out, &curves->curve);
}

/* Finds the pair's tags again. False if either does not exist. */
static bool follow_pair(struct request *req, struct curves *curves)
{
    struct buffer *out = reply_json(req);
    struct span run = lookup_pair_run(&curves->pairs);
    const struct tag *tag = lookup_tag_if_any(req->context, run, TAG_SCALAR, lookup_pair_tag(&curves->pairs));
    const struct tag *axis = curves->query.axis == AXIS_TAG
                                 ? lookup_tag_if_any(req->context, run, TAG_SCALAR, curves->axis_tag)
                                 : NULL;
    bool needs_axis = curves->query.axis == AXIS_TAG;
    if (curves->phase != BEGINNING) {
        if (strands_follow(curves->strands, tag) && (!needs_axis || strands_follow(curves->axis, axis)))
            return true;
        out->len = curves->begins_at; /* the run is being read afresh */
    }
    if (!tag || (needs_axis && !axis))
        return false;
    strands_arrange(curves->strands, tag);
    if (axis)
        strands_arrange(curves->axis, axis);
    curves->begins_at = out->len;
    curves->strand = 0;
    begin_strand(curves);
    return true;
}

/* True once the pair's curve is written, or has turned out not to exist. */
static bool take_curve(struct request *req, struct curves *curves)
{
    struct buffer *out = reply_json(req);
    if (!follow_pair(req, curves))
        return true;
    if (curves->phase == REDUCING) {
        if (curve_step(&curves->curve) == AGAIN)
            return false;
        write_head(out, curves);
        curves->phase = WRITING;
        curves->next_list = 0;
    }
    if (long_reply_each(req, &curves->next_list, COUNT_OF(lists) - (curves->query.smoothing == 0),
                        write_list) == AGAIN)
        return false;
    if (curves->strand)
        emit_object_end(out);
    else
        emit_array(out, "others");
    curves->strand += strands_covered(curves);
    if (curves->strand < curves->strands->list.count) {
        begin_strand(curves);
        return false;
    }
    emit_array_end(out);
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
        curves->axis_tag = parameter_text(req, "x_tag");
        curves->strands = lookup_new_strands(req);
        curves->axis = lookup_new_strands(req);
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
                 { "x", TAKES_CHOICE, "step|time|relative|index",
                   "The axis. `relative` is seconds since the first point, and `index` counts the points." },
                 { "x_tag", TAKES_TEXT, NULL, "Instead of `x`, a scalar of the same run, such as `epoch`." },
                 { "from", TAKES_NUMBER, NULL, "The least `x`." }, { "to", TAKES_NUMBER, NULL, "The greatest `x`." },
                 { "width", TAKES_INTEGER, "500", "The most buckets.", 1, MAX_WIDTH },
                 { "smooth", TAKES_NUMBER, "0", "The weight of a moving average, from 0 to below 1." }) },
};
/* clang-format on */

const struct route_table CURVE_ROUTES = { RUNS_PREFIX, ROUTES(routes), "Runs" };
