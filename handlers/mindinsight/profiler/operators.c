/* The tables of operators, and those of each step that dynamic shapes call for. */

#include <inttypes.h>

#include "handlers/mindinsight/profiler/criteria.h"
#include "handlers/mindinsight/profiler/reply.h"
#include "streams/profiler/steps.h"

/* `pattern` is the op_type. */
static const struct step_table {
    const char *rows, *types; /* the members of the file */
    struct file_kind kind;
} step_tables[] = {
    { "operator",
      "operator_type",
      { "gpu_op_type_info", COLUMNS({ "step" }, { "op_side" }, { "op_type" }, { "op_name" }, { "duration" },
                                    { "op_shape", .is_unsortable = true }) } },
    { "kernel",
      "kernel_type",
      { "gpu_cuda_type_info", COLUMNS({ "step" }, { "op_type" }, { "op_name" }, { "op_full_name" },
                                      { "duration" }, { "block_dim" }, { "grid_dim" }) } },
};

struct search {
    const struct file_kind *kind;
    const struct step_table *by_step;
    const struct criteria *criteria;
};

static bool read_search(struct profile_request *self, struct search *search)
{
    struct span name = field_span(json_object_get(self->body, "op_type"));
    *search = (struct search){ 0 };
    for (const struct operator_table *table = OPERATOR_TABLES; table->name; table++)
        if (!table->is_ours && span_is(name, table->name))
            search->kind = table->file;
    for (size_t i = 0; i < COUNT_OF(step_tables); i++)
        if (span_is(name, step_tables[i].kind.pattern))
            *search = (struct search){ &step_tables[i].kind, &step_tables[i] };
    if (!search->kind)
        return profile_request_fail(self, &PROFILE_BAD_OP_TYPE,
                                    "'op_type' must name a table, such as aicore_type or gpu_op_info");
    search->criteria = criteria_read(self, search->kind->columns, search->kind->width, OF_OPERATORS);
    return search->criteria != NULL;
}

/* The type's mean time in each step. */
static bool emit_type_series(struct turn *turn, const struct json_node *steps, struct span type)
{
    emit_key(turn->out, type);
    emit_array(turn->out, NULL);
    TURN_EACH (turn, step, steps, return false)
        cell_emit_figure(turn->out, NULL, json_index_number(json_index_at(json_index_find(step, type), 2)));
    emit_array_end(turn->out);
    return true;
}

static bool emit_types(struct turn *turn, const struct json_node *steps, const struct json_node *types,
                       const json_t *chosen)
{
    enum { SHOWN_BY_DEFAULT = 3 };
    emit_array(turn->out, "all_type");
    TURN_EACH (turn, type, types, return false)
        json_index_emit(turn->out, NULL, type - 1);
    emit_array_end(turn->out);
    emit_object(turn->out, "filter_type");
    TURN_WHILE (turn, i,
                types &&
                    (chosen ? i < json_array_size(chosen) : i < SHOWN_BY_DEFAULT && json_index_at(types, i)),
                return false)
        if (!emit_type_series(turn, steps,
                              chosen ? field_span(json_array_get(chosen, i))
                                     : json_index_word(json_index_at(types, i) - 1)))
            return false;
    emit_object_end(turn->out);
    return true;
}

static bool emit_step_table(struct profile_request *self, const struct search *search)
{
    struct turn *turn = self->turn;
    const json_t *steps = json_object_get(search->criteria->filter, "step_filter");
    const json_t *chosen =
        json_object_get(search->criteria->filter, "dispaly_op_type"); /* spelt so by the client */
    int64_t number = 1;
    if (steps && !naming_integer(json_array_get(steps, 0), &number))
        return profile_request_fail(self, &PROFILE_BAD_FILTER,
                                    "'step_filter' must be a list that starts with a step");
    if (chosen && !criteria_is_list_of(chosen, JSON_STRING))
        return profile_request_fail(self, &PROFILE_BAD_FILTER, "'dispaly_op_type' must be a list of strings");
    const struct parsed_file *file = profile_request_load(self, &DYNAMIC_SHAPE_FILE, NULL);
    if (!file)
        return false;
    struct span step = arena_format(turn->arena, "%" PRId64, number);
    const struct json_node *all_types = json_index_get(file->root, search->by_step->types),
                           *types = json_index_find(all_types, step);
    const struct json_node *rows = json_index_find(json_index_get(file->root, search->by_step->rows), step);
    struct sheet *sheet = sheet_for_turn(turn, search->kind->width);
    TURN_EACH (turn, record, rows, return false) {
        struct cell *row = table_add_row(&sheet->table);
        for (size_t k = 0; k < sheet->table.width; k++)
            row[k] = sheet_cell_of(turn->arena, json_index_at(record, k));
    }
    return criteria_emit_table(turn, search->criteria, sheet) &&
           emit_types(turn, all_types, sheet_height(sheet) && json_index_is_object(types) ? types : NULL,
                      chosen);
}

static bool emit_table(struct profile_request *self, const struct search *search)
{
    if (search->by_step)
        return emit_step_table(self, search);
    const struct parsed_file *file = profile_request_load(self, search->kind, NULL);
    return file && criteria_emit_table(self->turn, search->criteria, &file->sheet);
}

bool reply_operator_search(struct profile_request *self)
{
    struct search search;
    return read_search(self, &search) && naming_open(self) && emit_table(self, &search);
}

static bool reply_gpu_shapes(struct profile_request *self)
{
    const json_t *device = json_object_get(self->body, "device_id"),
                 *type = json_object_get(self->body, "type");
    struct search search;
    int64_t step = 0;
    if (device && !json_is_string(device))
        return profile_request_fail(self, &PROFILE_BAD_DEVICE, "'device_id' must be a string");
    if (type && !naming_integer(type, &step))
        return profile_request_fail(self, &WRONG_TYPE, "'type' must be the number of a step");
    emit_object(self->out, "dynamic_info");
    if (!read_search(self, &search) || !emit_table(self, &search))
        return false;
    emit_object_end(self->out);
    bool is_mixed = !self->profile.traces && profile_has(&self->profile, &CPU_TYPES_FILE, self->device);
    emit_object(self->out, "graph_info");
    emit_bool(self->out, "is_heterogeneous", is_mixed);
    if (!is_mixed) {
        const struct parsed_file *steps = steps_load(&self->profile, self->device, &PROFILE_NO_FILE);
        if (!steps || !reply_step_members(self, steps, step))
            return false;
    }
    emit_object_end(self->out);
    return true;
}

bool reply_dynamic_shape(struct profile_request *self)
{
    const json_t *type = json_object_get(self->body, "device_type");
    bool is_gpu;
    if (!naming_device_type(self, type && !json_is_string(type) ? SPAN("") : field_span(type), &is_gpu))
        return false;
    if (is_gpu)
        return profile_request_object(self, reply_gpu_shapes);
    const struct parsed_file *file = profile_request_load(self, &DYNAMIC_SHAPE_FILE, NULL);
    return file && document_emit(self->turn, NULL, file->root, "{}");
}
