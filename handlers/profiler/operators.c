/* The tables of operators, and those of each step that dynamic shapes call for. */

#include <inttypes.h>

#include "handlers/profiler/answers.h"
#include "handlers/profiler/criteria.h"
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

static bool read_search(struct question *self, struct search *search)
{
    struct span name = span_of_json(json_object_get(self->body, "op_type"));
    *search = (struct search){ 0 };
    for (const struct operator_table *table = OPERATOR_TABLES; table->name; table++)
        if (!table->is_ours && span_is(name, table->name))
            search->kind = table->file;
    for (size_t i = 0; i < COUNT_OF(step_tables); i++)
        if (span_is(name, step_tables[i].kind.pattern))
            *search = (struct search){ &step_tables[i].kind, &step_tables[i] };
    if (!search->kind)
        return question_fail(self, &PROFILE_BAD_OP_TYPE,
                             "'op_type' must name a table, such as aicore_type or gpu_op_info");
    search->criteria = criteria_read(self, search->kind->columns, search->kind->width, OF_OPERATORS);
    return search->criteria != NULL;
}

/* The type's mean time in each step. */
static bool emit_type_series(struct turn *turn, const struct tape_node *steps, struct span type)
{
    emit_key(turn->out, type);
    emit_array(turn->out, NULL);
    TURN_EACH (turn, step, steps)
        emit_figure(turn->out, NULL, tape_number(tape_at(tape_find(step, type), 2)));
    emit_array_end(turn->out);
    return true;
}

static bool emit_types(struct turn *turn, const struct tape_node *steps, const struct tape_node *types,
                       const json_t *chosen)
{
    enum { SHOWN_BY_DEFAULT = 3 };
    emit_array(turn->out, "all_type");
    TURN_EACH (turn, type, types)
        tape_emit(turn->out, NULL, type - 1);
    emit_array_end(turn->out);
    emit_object(turn->out, "filter_type");
    TURN_WHILE (turn, i,
                types && (chosen ? i < json_array_size(chosen) : i < SHOWN_BY_DEFAULT && tape_at(types, i)))
        if (!emit_type_series(turn, steps,
                              chosen ? span_of_json(json_array_get(chosen, i))
                                     : tape_word(tape_at(types, i) - 1)))
            return false;
    emit_object_end(turn->out);
    return true;
}

static bool emit_step_table(struct question *self, const struct search *search)
{
    struct turn *turn = self->turn;
    const json_t *steps = json_object_get(search->criteria->filter, "step_filter");
    const json_t *chosen =
        json_object_get(search->criteria->filter, "dispaly_op_type"); /* spelt so by the client */
    int64_t number = 1;
    if (steps && !integer_of_json(json_array_get(steps, 0), &number))
        return question_fail(self, &PROFILE_BAD_FILTER,
                             "'step_filter' must be a list that starts with a step");
    if (chosen && !is_list_of(chosen, JSON_STRING))
        return question_fail(self, &PROFILE_BAD_FILTER, "'dispaly_op_type' must be a list of strings");
    const struct source *file = question_load(self, &DYNAMIC_SHAPE_FILE, NULL);
    if (!file)
        return false;
    struct span step = arena_format(turn->arena, "%" PRId64, number);
    const struct tape_node *all_types = tape_get(file->root, search->by_step->types),
                           *types = tape_find(all_types, step);
    const struct tape_node *rows = tape_find(tape_get(file->root, search->by_step->rows), step);
    struct sheet *sheet = sheet_for_turn(turn, search->kind->width);
    TURN_EACH (turn, record, rows) {
        struct cell *row = table_add_row(&sheet->table);
        for (size_t k = 0; k < sheet->table.width; k++)
            row[k] = cell_from_tape(turn->arena, tape_at(record, k));
    }
    return criteria_emit_table(turn, search->criteria, sheet) &&
           emit_types(turn, all_types, sheet_height(sheet) && tape_is_object(types) ? types : NULL, chosen);
}

static bool emit_table(struct question *self, const char *key, const struct search *search)
{
    emit_object(self->out, key);
    if (search->by_step) {
        if (!emit_step_table(self, search))
            return false;
    } else {
        const struct source *file = question_load(self, search->kind, NULL);
        if (!file || !criteria_emit_table(self->turn, search->criteria, &file->sheet))
            return false;
    }
    emit_object_end(self->out);
    return true;
}

bool answer_operator_search(struct question *self)
{
    struct search search;
    return read_search(self, &search) && question_open(self) && emit_table(self, NULL, &search);
}

static bool answer_gpu_shapes(struct question *self)
{
    const json_t *device = json_object_get(self->body, "device_id"),
                 *type = json_object_get(self->body, "type");
    struct search search;
    int64_t step = 0;
    if (device && !json_is_string(device))
        return question_fail(self, &PROFILE_BAD_DEVICE, "'device_id' must be a string");
    if (type && !integer_of_json(type, &step))
        return question_fail(self, &WRONG_TYPE, "'type' must be the number of a step");
    emit_object(self->out, NULL);
    if (!read_search(self, &search) || !emit_table(self, "dynamic_info", &search))
        return false;
    bool is_mixed = !self->profile.traces && profile_has(&self->profile, &CPU_TYPES_FILE, self->device);
    emit_object(self->out, "graph_info");
    emit_bool(self->out, "is_heterogeneous", is_mixed);
    if (!is_mixed) {
        const struct source *steps = steps_load(&self->profile, self->device, &PROFILE_NO_FILE);
        if (!steps || !emit_step_graph(self, steps, step))
            return false;
    }
    emit_object_end(self->out);
    emit_object_end(self->out);
    return true;
}

bool answer_dynamic_shape(struct question *self)
{
    const json_t *type = json_object_get(self->body, "device_type");
    bool is_gpu;
    if (!question_device_type(self, type && !json_is_string(type) ? SPAN("") : span_of_json(type), &is_gpu))
        return false;
    if (is_gpu)
        return answer_gpu_shapes(self);
    const struct source *file = question_load(self, &DYNAMIC_SHAPE_FILE, NULL);
    return file && emit_document(self->turn, NULL, file->root, "{}");
}
