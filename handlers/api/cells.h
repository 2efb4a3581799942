/* Table cells to and from JSON. */
#pragma once

#include "base/emit.h"
#include "base/field.h"
#include "streams/table/table.h"

/* Text stays in `value`. A boolean, list or object is written into the arena as field_emit writes it. */
struct cell cell_from_jansson(struct arena *arena, const json_t *value);

/* A test whose operands are the items of `value` if `is_list`, or else `value` itself. */
struct table_test cell_test_from_jansson(struct arena *arena, size_t column, enum table_operator op,
                                         const json_t *value, bool is_list);

/* NaN and the infinities become null. */
void cell_emit(struct buffer *out, const char *key, struct cell cell);

/* NaN and the infinities are null. */
static inline void cell_emit_figure(struct buffer *out, const char *key, double value)
{
    emit_double_as(out, key, value, NONFINITE_AS_NULL);
}

void cells_emit(struct buffer *out, const char *key, const struct cell *cells, size_t count);
