#include "streams/profiler/sheet.h"

void sheet_free(struct sheet *sheet)
{
    table_free(&sheet->table);
    map_free(&sheet->index);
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

struct cell *sheet_find(const struct sheet *sheet, struct span key)
{
    const struct map_entry *entry = map_find(&sheet->index, key);
    return entry ? table_row(&sheet->table, entry->index) : NULL;
}

struct cell *sheet_row(struct sheet *sheet, struct span key)
{
    bool is_new;
    struct map_entry *entry = map_insert(&sheet->index, key, &is_new);
    if (is_new) {
        entry->index = sheet->table.height;
        *table_add_row(&sheet->table) = cell_of_text(key);
    }
    return table_row(&sheet->table, entry->index);
}

const struct table_selection *sheet_select(struct turn *turn, const struct sheet *sheet,
                                           struct table_query query)
{
    struct table_selection **selection = TURN_STATE(turn, struct table_selection *);
    if (!*selection)
        *selection = table_select(turn->arena, &sheet->table, query);
    while (!table_select_some(*selection))
        if (!turn_goes_on(turn))
            return NULL;
    return *selection;
}

struct cell cell_from_tape(struct arena *arena, const struct tape_node *node)
{
    int64_t whole;
    if (tape_is_string(node))
        return cell_of_text(tape_text(node, arena));
    if (tape_is_number(node))
        return span_to_int(tape_word(node), &whole) ? cell_of_int(whole) : cell_of_real(tape_number(node));
    if (!node || tape_is(node, "null") || (node->is_irregular && !tape_first(node)))
        return (struct cell){ 0 };
    if (!node->is_irregular)
        return cell_of_json(tape_word(node));
    struct buffer proper = { 0 };
    tape_emit(&proper, NULL, node);
    struct cell cell = cell_of_json(arena_copy(arena, buffer_span(&proper)));
    buffer_free(&proper);
    return cell;
}
