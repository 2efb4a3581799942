#include "handlers/api/cells.h"

struct cell cell_from_jansson(struct arena *arena, const json_t *value)
{
    if (!value || json_is_null(value))
        return (struct cell){ 0 };
    if (json_is_integer(value))
        return cell_of_int(json_integer_value(value));
    if (json_is_real(value))
        return cell_of_real(json_real_value(value));
    if (json_is_string(value))
        return cell_of_text(field_span(value));
    struct buffer text = { 0 };
    field_emit(&text, NULL, value);
    return cell_of_json(arena_take(arena, &text));
}

struct table_test cell_test_from_jansson(struct arena *arena, size_t column, enum table_operator op,
                                         const json_t *value, bool is_list)
{
    size_t count = is_list ? json_array_size(value) : 1;
    struct cell *operands = arena_alloc(arena, count, sizeof *operands);
    for (size_t i = 0; i < count; i++)
        operands[i] = cell_from_jansson(arena, is_list ? json_array_get(value, i) : value);
    return (struct table_test){ column, op, operands, count };
}

void cell_emit(struct buffer *out, const char *key, struct cell cell)
{
    switch (cell.type) {
    case CELL_NULL:
        emit_null(out, key);
        break;
    case CELL_INT:
        emit_int(out, key, cell.integer);
        break;
    case CELL_REAL:
        emit_double_as(out, key, cell.real, NONFINITE_AS_NULL);
        break;
    case CELL_TEXT:
        emit_span(out, key, cell_span(cell));
        break;
    case CELL_JSON:
        emit_raw(out, key, cell_span(cell));
        break;
    }
}

void cells_emit(struct buffer *out, const char *key, const struct cell *cells, size_t count)
{
    emit_array(out, key);
    for (size_t i = 0; i < count; i++)
        cell_emit(out, NULL, cells[i]);
    emit_array_end(out);
}
