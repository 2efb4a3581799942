/* Elements as JSON. */
#pragma once

#include "base/emit.h"
#include "streams/tensor/comparison.h"
#include "streams/tensor/view.h"

/* A list of sizes or indices. */
void values_emit_dims(struct buffer *out, const char *key, const int64_t *dims, size_t rank);

struct value_source {
    enum datatype type;
    long double (*read)(const void *subject, size_t position);
    const void *subject;
};

/* Writes a view as nested lists, or as a bare value if it has no axis. It owns nothing: the caller keeps the
 * tensors pinned, and may drop it at any time. */
struct values_writer {
    struct value_source source;
    struct comparison comparison; /* in use if `comparison.current` is set */
    enum nonfinite_spelling spelling;
    struct walk walk;
    /* These may be set before the first values_step. */
    bool as_text; /* every value is a string */
    int64_t edge; /* if above 0, a longer axis shows this many items at each end, and "..." between */
    bool hollow;  /* the walk is over the empty lists of a view with no elements */
};

/* How many values, or innermost empty lists, a view is written as. Compare this with a route's limit: a
 * shape such as [1000000000, 0] has no elements. */
size_t values_count(const struct view *view);
size_t values_count_elided(const struct view *view, int64_t edge);

void values_begin(struct values_writer *writer, struct buffer *out, const char *key,
                  const struct tensor *tensor, const struct view *view, enum nonfinite_spelling spelling);

/* The same for elements that are not stored anywhere. */
void values_begin_from(struct values_writer *writer, struct buffer *out, const char *key,
                       struct value_source source, const struct view *view, enum nonfinite_spelling spelling);

/* The same with [previous, current, d] for each element. The comparison is done. */
void values_begin_compared(struct values_writer *writer, struct buffer *out, const char *key,
                           const struct comparison *comparison, const struct view *view,
                           enum nonfinite_spelling spelling);

/* Call it at least once. */
enum outcome values_step(struct values_writer *writer, struct buffer *out);

/* "NAME:SLOT" */
void values_emit_name(struct buffer *out, const char *key, struct span name, size_t slot);

void value_emit_extreme(struct buffer *out, const char *key, const struct stats *stats, long double value);

/* STATISTICS in docs/api/inspection.md. */
void values_emit_statistics(struct buffer *out, const char *key, const struct stats *stats);
