#include "streams/profiler/sheet.h"

#include "base/map.h"

void sheet_free(struct sheet *sheet)
{
    table_free(&sheet->table);
    index_free(&sheet->index);
}

static void release_sheet(void *sheet)
{
    sheet_free(sheet);
}

struct sheet *sheet_for_turn(struct turn *turn, size_t width)
{
    struct sheet *sheet = turn_resource(turn, sizeof *sheet, release_sheet);
    sheet->table.width = width;
    return sheet;
}

static struct cell *find(const struct sheet *sheet, struct span key, uint32_t hash)
{
    if (sheet->index.heads)
        INDEX_FOREACH (row, &sheet->index, hash)
            if (span_equal(cell_span(*sheet_at(sheet, row)), key))
                return sheet_at(sheet, row);
    return NULL;
}

struct cell *sheet_find(const struct sheet *sheet, struct span key)
{
    return find(sheet, key, map_hash(key));
}

struct cell *sheet_find_from(const struct sheet *sheet, struct span key, size_t *next)
{
    if (*next < sheet_height(sheet) && span_equal(cell_span(*sheet_at(sheet, *next)), key))
        return sheet_at(sheet, (*next)++);
    struct cell *row = sheet_find(sheet, key);
    if (row)
        *next = (size_t)(row - sheet_at(sheet, 0)) / sheet->table.width + 1;
    return row;
}

static void index_last(struct sheet *sheet, uint32_t hash)
{
    uint32_t last = (uint32_t)sheet_height(sheet) - 1;
    if (last >= sheet->index.mask) {
        struct index old = sheet->index;
        index_open(&sheet->index, 4 * (size_t)last);
        for (uint32_t row = 0; row < last; row++)
            index_add(&sheet->index, row, index_hash_of(&old, row));
        index_free(&old);
    }
    index_add(&sheet->index, last, hash);
}

struct cell *sheet_enter_last(struct sheet *sheet)
{
    struct span key = cell_span(*sheet_at(sheet, sheet_height(sheet) - 1));
    uint32_t hash = map_hash(key);
    struct cell *earlier = find(sheet, key, hash);
    if (!earlier)
        index_last(sheet, hash);
    return earlier;
}

struct cell *sheet_row(struct sheet *sheet, struct span key)
{
    uint32_t hash = map_hash(key);
    struct cell *row = find(sheet, key, hash);
    if (!row) {
        *(row = table_add_row(&sheet->table)) = cell_of_text(key);
        index_last(sheet, hash);
    }
    return row;
}

const struct table_selection *sheet_select(struct turn *turn, const struct sheet *sheet,
                                           struct table_query query)
{
    struct table_selection **selection = TURN_STATE(turn, struct table_selection *);
    if (!*selection)
        *selection = table_select(turn->arena, &sheet->table, query);
    while (table_select_step(*selection) == AGAIN)
        if (!turn_goes_on(turn))
            return NULL;
    return *selection;
}

struct cell sheet_cell_of(struct arena *arena, const struct json_node *node)
{
    int64_t whole;
    if (json_index_is_string(node))
        return cell_of_text(json_index_text(node, arena));
    if (json_index_is_number(node))
        return span_to_int(json_index_word(node), &whole) ? cell_of_int(whole)
                                                          : cell_of_real(json_index_number(node));
    if (!node || json_index_is(node, "null") || (node->is_irregular && !json_index_first(node)))
        return (struct cell){ 0 };
    if (!node->is_irregular)
        return cell_of_json(json_index_word(node));
    struct buffer proper = { 0 };
    json_index_emit(&proper, NULL, node);
    struct cell cell = cell_of_json(arena_copy(arena, buffer_span(&proper)));
    buffer_free(&proper);
    return cell;
}
