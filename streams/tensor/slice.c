#include "streams/tensor/slice.h"

#include <inttypes.h>

/* As in Python, an integer of any size is allowed. One this large is outside every axis. */
#define FAR ((int64_t)1 << 61)

static bool parse_integer(struct span text, int64_t *value)
{
    bool negative = span_skip(&text, SPAN("-"));
    if (!negative)
        span_skip(&text, SPAN("+"));
    int64_t magnitude = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] < '0' || text.ptr[i] > '9')
            return false;
        magnitude = magnitude < FAR / 10 ? magnitude * 10 + (text.ptr[i] - '0') : FAR;
    }
    *value = negative ? -magnitude : magnitude;
    return text.len > 0;
}

/* Takes the next part of start:stop:step, which may be empty or absent. */
static bool parse_part(struct span *rest, bool *given, int64_t *value)
{
    struct span part = rest->ptr ? span_trim(span_cut(rest, ':')) : *rest;
    *given = part.len > 0;
    return !*given || parse_integer(part, value);
}

static bool parse_item(struct slice_item *item, struct span text, enum slice_dialect dialect)
{
    *item = (struct slice_item){ .kind = SLICE_RANGE, .step = 1 };
    bool has_step;
    if (span_find(text, SPAN(":")))
        return parse_part(&text, &item->has_start, &item->start) &&
               parse_part(&text, &item->has_stop, &item->stop) && parse_part(&text, &has_step, &item->step) &&
               !text.ptr;
    item->kind = span_is(text, "...") ? SLICE_ELLIPSIS : span_is(text, "None") ? SLICE_NEW_AXIS : SLICE_INDEX;
    return item->kind == SLICE_INDEX ? parse_integer(text, &item->start) : dialect == SLICE_NUMPY;
}

static size_t count_kind(const struct slice *slice, unsigned kind)
{
    size_t count = 0;
    for (size_t i = 0; i < slice->count; i++)
        count += slice->items[i].kind == kind;
    return count;
}

bool slice_parse(struct slice *slice, struct span text, enum slice_dialect dialect,
                 const struct error_kind *kind, struct error *err)
{
    text = span_trim(text);
    slice->dialect = text.len ? dialect : SLICE_NUMPY;
    slice->count = 0;
    if (!text.len)
        return true;
    if (!span_skip(&text, SPAN("[")) || !span_ends_with(text, SPAN("]")))
        return error_set(err, kind, "a slice is written in brackets, such as [0, 2:8]");
    text.len--;
    for (struct span rest = span_trim(text).len ? text : (struct span){ 0 }; rest.ptr;) {
        struct span item = span_trim(span_cut(&rest, ','));
        if (!item.len && !rest.ptr && dialect == SLICE_NUMPY)
            break;
        if (slice->count == COUNT_OF(slice->items))
            return error_set(err, kind, "a slice has more items than a tensor can have axes");
        if (!parse_item(&slice->items[slice->count], item, dialect))
            return error_set(err, kind, "'%.*s' in a slice is neither an index nor start:stop:step",
                             SPAN_ARGS(item));
        if (!slice->items[slice->count++].step)
            return error_set(err, kind, "a slice's step cannot be 0");
    }
    if (dialect == SLICE_STRICT && count_kind(slice, SLICE_RANGE) > 2)
        return error_set(err, kind, "a slice can have at most two ranges");
    return count_kind(slice, SLICE_ELLIPSIS) <= 1 || error_set(err, kind, "a slice can have only one '...'");
}

static int64_t clip(int64_t bound, int64_t size, bool backwards)
{
    if (bound < 0)
        bound += size;
    return MIN(MAX(bound, -backwards), size - backwards);
}

static void add_axis(struct view *view, int64_t size, int64_t stride)
{
    view->strides[view->shape.rank] = stride;
    shape_add_axis(&view->shape, size);
}

static void add_range(struct view *view, const struct slice_item *range, int64_t size, int64_t stride)
{
    bool backwards = range->step < 0;
    int64_t start = clip(range->has_start ? range->start : backwards ? FAR : -FAR, size, backwards);
    int64_t stop = clip(range->has_stop ? range->stop : backwards ? -FAR : FAR, size, backwards);
    int64_t extent = backwards ? start - stop : stop - start;
    int64_t count = extent > 0 ? (extent - 1) / llabs(range->step) + 1 : 0;
    if (count)
        view->offset += start * stride;
    add_axis(view, count, count > 1 ? stride * range->step : stride);
}

bool slice_narrow(const struct slice *slice, struct view *view, const struct error_kind *kind,
                  struct error *err)
{
    const struct view from = *view;
    size_t indices = count_kind(slice, SLICE_INDEX), named = indices + count_kind(slice, SLICE_RANGE);
    if (named > from.shape.rank || (slice->dialect == SLICE_STRICT && named < from.shape.rank))
        return error_set(err, kind, "the slice is for %zu axes, and the tensor has %zu", named,
                         from.shape.rank);
    if (from.shape.rank - indices + count_kind(slice, SLICE_NEW_AXIS) > SHAPE_MAX_RANK)
        return error_set(err, kind, "the slice would have over %d axes", SHAPE_MAX_RANK);
    struct view to = { .offset = from.offset };
    size_t axis = 0;
    for (const struct slice_item *item = slice->items; item < slice->items + slice->count; item++) {
        if (item->kind == SLICE_NEW_AXIS) {
            add_axis(&to, 1, 0);
        } else if (item->kind == SLICE_ELLIPSIS) {
            for (size_t end = axis + from.shape.rank - named; axis < end; axis++)
                add_axis(&to, from.shape.dims[axis], from.strides[axis]);
        } else if (item->kind == SLICE_RANGE) {
            add_range(&to, item, from.shape.dims[axis], from.strides[axis]);
            axis++;
        } else {
            int64_t size = from.shape.dims[axis];
            if (item->start < -size || item->start >= size)
                return error_set(err, kind, "index %" PRId64 " is outside axis %zu, whose size is %" PRId64,
                                 item->start, axis, size);
            to.offset += (item->start < 0 ? item->start + size : item->start) * from.strides[axis++];
        }
    }
    for (; axis < from.shape.rank; axis++)
        add_axis(&to, from.shape.dims[axis], from.strides[axis]);
    *view = to;
    return true;
}

bool slice_bind(const struct slice *slice, const struct shape *shape, struct view *view,
                const struct error_kind *kind, struct error *err)
{
    *view = view_of_whole(shape);
    return slice_narrow(slice, view, kind, err);
}
