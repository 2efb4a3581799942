#include "handlers/api/values.h"

#include <math.h>

#include "base/decimal.h"

enum { VALUES_PER_TURN = 4096 };

/* A boolean, an integer in full, or a float, as `type` says. */
static void value_emit(struct buffer *out, const char *key, enum datatype type, long double value,
                       enum nonfinite_spelling spelling)
{
    /* A job's statistics are floats, whatever the type, and need not be whole. */
    uint64_t magnitude = !datatype_is_float(type) && fabsl(value) < 0x1p64L ? (uint64_t)fabsl(value) : 0;
    if (datatype_is_float(type) || magnitude != fabsl(value)) {
        emit_double_as(out, key, (double)value, spelling);
    } else if (type == DT_BOOL) {
        emit_bool(out, key, magnitude);
    } else {
        emit_raw(out, key, value < 0 ? SPAN("-") : SPAN(""));
        size_t length = decimal_from_uint(buffer_reserve(out, DECIMAL_MAX_LENGTH), magnitude);
        out->len += length;
    }
}

void values_emit_dims(struct buffer *out, const char *key, const int64_t *dims, size_t rank)
{
    emit_array(out, key);
    for (size_t axis = 0; axis < rank; axis++)
        emit_int(out, NULL, dims[axis]);
    emit_array_end(out);
}

/* The view up to its first empty axis. */
static struct view outer_part(const struct view *view)
{
    struct view outer = *view;
    for (outer.shape.rank = 0; outer.shape.rank < view->shape.rank && view->shape.dims[outer.shape.rank];)
        outer.shape.rank++;
    return outer;
}

size_t values_count_elided(const struct view *view, int64_t edge)
{
    struct view outer = outer_part(view);
    for (size_t axis = 0; axis < outer.shape.rank && edge; axis++)
        outer.shape.dims[axis] = MIN(outer.shape.dims[axis], 2 * edge);
    return view_count(&outer);
}

size_t values_count(const struct view *view)
{
    return values_count_elided(view, 0);
}

void values_begin_from(struct values_writer *writer, struct buffer *out, const char *key,
                       struct value_source source, const struct view *view, enum nonfinite_spelling spelling)
{
    struct view outer = outer_part(view);
    *writer = (struct values_writer){
        .source = source, .spelling = spelling, .walk = view_walk(&outer), .hollow = !view_count(view)
    };
    if (key)
        emit_prefix(out, key);
    for (size_t axis = 0; axis < outer.shape.rank; axis++)
        emit_array(out, NULL);
}

static long double read_tensor(const void *tensor, size_t position)
{
    return tensor_element(tensor, position);
}

void values_begin(struct values_writer *writer, struct buffer *out, const char *key,
                  const struct tensor *tensor, const struct view *view, enum nonfinite_spelling spelling)
{
    values_begin_from(writer, out, key, (struct value_source){ tensor->type, read_tensor, tensor }, view,
                      spelling);
}

void values_begin_compared(struct values_writer *writer, struct buffer *out, const char *key,
                           const struct comparison *comparison, const struct view *view,
                           enum nonfinite_spelling spelling)
{
    values_begin(writer, out, key, comparison->current, view, spelling);
    writer->comparison = *comparison;
}

static void write_number(const struct values_writer *writer, struct buffer *out, enum datatype type,
                         long double value)
{
    if (!writer->as_text || !isfinite(value)) {
        value_emit(out, NULL, type, value, writer->spelling);
        return;
    }
    emit_prefix(out, NULL);
    size_t start = out->len;
    buffer_add_byte(out, '['); /* holds the quote's place, and asks for no comma */
    value_emit(out, NULL, type, value, writer->spelling);
    out->data[start] = '"';
    buffer_add_byte(out, '"');
}

static void write_item(const struct values_writer *writer, struct buffer *out)
{
    const struct comparison *comparison = &writer->comparison;
    enum datatype type = writer->source.type;
    size_t position = writer->walk.position;
    if (writer->hollow) {
        emit_raw(out, NULL, SPAN("[]"));
    } else if (!comparison->current) {
        write_number(writer, out, type, writer->source.read(writer->source.subject, position));
    } else {
        emit_array(out, NULL);
        type = type == DT_BOOL ? DT_INT8 : type; /* here booleans count as 0 and 1 */
        write_number(writer, out, type, tensor_element(comparison->previous, position));
        write_number(writer, out, type, tensor_element(comparison->current, position));
        write_number(writer, out, comparison_type(type), comparison_element(comparison, position));
        emit_array_end(out);
    }
}

/* If the axis that has just moved on is at its middle, jumps to its far edge. */
static void elide(struct values_writer *writer, struct buffer *out, size_t axis)
{
    struct walk *walk = &writer->walk;
    const struct shape *shape = &walk->view.shape;
    int64_t hidden = shape->dims[axis] - 2 * writer->edge;
    if (walk->index[axis] != writer->edge || hidden <= 0)
        return;
    size_t elements = (size_t)hidden;
    for (size_t inner = axis + 1; inner < shape->rank; inner++)
        elements *= (size_t)shape->dims[inner];
    walk->left -= elements;
    walk->index[axis] += hidden;
    walk->position += (size_t)(hidden * walk->view.strides[axis]);
    emit_string(out, NULL, "...");
}

enum outcome values_step(struct values_writer *writer, struct buffer *out)
{
    struct walk *walk = &writer->walk;
    for (size_t written = 0; walk->left && written < VALUES_PER_TURN; written++) {
        write_item(writer, out);
        size_t ended = view_next(walk);
        for (size_t i = 0; i < ended; i++)
            emit_array_end(out);
        if (walk->left && writer->edge)
            elide(writer, out, walk->view.shape.rank - 1 - ended);
        for (size_t i = 0; i < ended && walk->left; i++)
            emit_array(out, NULL);
    }
    return walk->left ? AGAIN : DONE;
}

void values_emit_name(struct buffer *out, const char *key, struct span name, size_t slot)
{
    char suffix[DECIMAL_MAX_LENGTH + 1] = ":";
    emit_string_begin(out, key);
    emit_string_part(out, name);
    emit_string_part(out, (struct span){ suffix, 1 + decimal_from_uint(suffix + 1, slot) });
    emit_string_end(out);
}

void value_emit_extreme(struct buffer *out, const char *key, const struct stats *stats, long double value)
{
    value_emit(out, key, stats->type == DT_BOOL ? DT_UINT8 : stats->type, value, NONFINITE_AS_WORDS);
}

void values_emit_statistics(struct buffer *out, const char *key, const struct stats *stats)
{
    emit_object(out, key);
    emit_uint(out, "count", stats->count);
    emit_uint(out, "nan", stats->nan);
    emit_uint(out, "neg_inf", stats->neg_inf);
    emit_uint(out, "negative", stats->negative);
    emit_uint(out, "zero", stats->zero);
    emit_uint(out, "positive", stats->positive);
    emit_uint(out, "pos_inf", stats->pos_inf);
    if (stats_finite(stats)) {
        value_emit_extreme(out, "min", stats, stats->min);
        value_emit_extreme(out, "max", stats, stats->max);
        emit_double(out, "mean", stats_mean(stats));
    } else {
        emit_null(out, "min");
        emit_null(out, "max");
        emit_null(out, "mean");
    }
    emit_object_end(out);
}
