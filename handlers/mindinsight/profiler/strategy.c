/* The parallel strategy: a pipeline stage's graph, with how each operator is split. The graph is in
 * protobuf's JSON form. */

#include <inttypes.h>

#include "base/decimal.h"
#include "handlers/mindinsight/profiler/reply.h"
#include "streams/graph/builder.h"

static void add_word(struct buffer *text, const struct json_node *node)
{
    struct arena scratch = { 0 };
    buffer_add(text, json_index_text(node, &scratch));
    arena_release(&scratch);
}

/* An attribute's value, as Python would print it. Protobuf leaves out a zero. */
static void add_value(struct buffer *text, const struct json_node *value, bool is_nested)
{
    struct span dtype = json_index_word(json_index_get(value, "dtype"));
    const struct json_node *real = json_index_get(value, "floatVal");
    const struct json_node *whole =
        json_index_get(value, span_starts_with(dtype, SPAN("DT_UINT")) ? "uintVal" : "intVal");
    if (span_is(dtype, "DT_TUPLE") || span_is(dtype, "DT_LIST")) {
        const struct json_node *items = json_index_get(value, "values");
        buffer_add_byte(text, '[');
        JSON_INDEX_FOREACH (item, items) {
            buffer_add(text, item == json_index_first(items) ? SPAN("") : SPAN(", "));
            add_value(text, item, true);
        }
        buffer_add_byte(text, ']');
    } else if (span_is(dtype, "DT_STRING") || span_is(dtype, "DT_NONE") || span_is(dtype, "DT_TYPE")) {
        struct span quote = is_nested ? SPAN("'") : SPAN("");
        buffer_add(text, quote);
        add_word(text, span_is(dtype, "DT_TYPE")
                           ? json_index_get(json_index_get(value, "typeVal"), "dataType")
                           : json_index_get(value, "strVal"));
        buffer_add(text, quote);
    } else if (span_is(dtype, "DT_BOOL")) {
        buffer_add(text,
                   json_index_is(json_index_get(value, "boolVal"), "true") ? SPAN("True") : SPAN("False"));
    } else if (span_starts_with(dtype, SPAN("DT_FLOAT")) && !span_find(dtype, SPAN("S"))) {
        double number = 0;
        span_to_double(json_index_word(real ? real : json_index_get(value, "doubleVal")), &number);
        text->len += decimal_from_double(buffer_reserve(text, DECIMAL_MAX_LENGTH), number);
    } else if (span_find(dtype, SPAN("INT")) && !span_find(dtype, SPAN("S"))) {
        buffer_add(text, whole ? json_index_word(whole) : SPAN("0"));
    } else {
        buffer_add(text, json_index_word(value));
    }
}

static void emit_value(struct buffer *out, const char *key, const struct json_node *value,
                       const char *if_absent)
{
    struct buffer text = { 0 };
    add_value(&text, value, false);
    if (value)
        emit_span(out, key, buffer_span(&text));
    else
        emit_raw(out, key, span_of(if_absent));
    buffer_free(&text);
}

static const struct json_node *attribute_of(const struct json_node *node, const char *name)
{
    const struct json_node *attributes = json_index_get(node, "attribute");
    JSON_INDEX_FOREACH (each, attributes)
        if (json_index_is(json_index_get(each, "name"), name))
            return json_index_get(each, "value");
    return NULL;
}

static const struct json_node *members_of(const struct json_node *type)
{
    return json_index_is(json_index_get(type, "dataType"), "DT_TUPLE")
               ? json_index_get(json_index_get(type, "sequenceType"), "elemTypes")
               : NULL;
}

static void add_type(struct buffer *text, const struct json_node *type)
{
    const struct json_node *name = json_index_get(type, "dataType"), *members = members_of(type);
    add_word(text, name);
    if (!json_index_is(name, "DT_TENSOR") && !json_index_is(name, "DT_TUPLE"))
        return;
    buffer_add_byte(text, '[');
    add_word(text, json_index_get(json_index_get(type, "tensorType"), "elemType"));
    JSON_INDEX_FOREACH (member, members) {
        buffer_add(text, member == json_index_first(members) ? SPAN("'") : SPAN(", '"));
        add_type(text, member);
        buffer_add_byte(text, '\'');
    }
    buffer_add_byte(text, ']');
}

/* A member's shape is left out if it is empty. */
static void emit_shape(struct buffer *out, const char *key, const struct json_node *type)
{
    const struct json_node *dims = json_index_get(json_index_get(json_index_get(type, "tensorType"), "shape"),
                                                  "dim"),
                           *members = members_of(type);
    size_t before = out->len;
    emit_array(out, key);
    size_t inside = out->len;
    JSON_INDEX_FOREACH (dim, dims)
        json_index_emit(out, NULL, json_index_get(dim, "size"));
    JSON_INDEX_FOREACH (member, members)
        emit_shape(out, NULL, member);
    if (out->len == inside && !key)
        out->len = before;
    else
        emit_array_end(out);
}

static bool is_operator(const struct json_node *node)
{
    return json_index_word(json_index_get(node, "name")).len &&
           json_index_word(json_index_get(node, "fullName")).len;
}

static void emit_name(struct buffer *out, const struct json_node *node)
{
    bool is_renamed = json_index_is(json_index_get(node, "opType"), "Load") ||
                      graph_builder_is_summary(json_index_word(json_index_get(node, "fullName")));
    struct buffer name = { 0 };
    add_word(&name, json_index_get(node, is_renamed ? "scope" : "fullName"));
    if (is_renamed)
        buffer_format(&name, "/%.*s-op%.*s", SPAN_ARGS(json_index_word(json_index_get(node, "opType"))),
                      SPAN_ARGS(json_index_word(json_index_get(node, "name"))));
    emit_span(out, "name", buffer_span(&name));
    buffer_free(&name);
}

static void emit_text(struct buffer *out, const char *key, const struct json_node *node)
{
    if (node)
        json_index_emit(out, key, node);
    else
        emit_string(out, key, "");
}

/* The members that every node has but node_id, name, type and parallel_group. For a constant, `node` is NULL.
 */
static void emit_details(struct buffer *out, const struct json_node *node, const struct sheet *ids)
{
    const struct json_node *inputs = json_index_get(node, "input"),
                           *attributes = json_index_get(node, "attribute");
    const struct json_node *type = json_index_get(node, "outputType"), *shapes = attribute_of(node, "shapes");
    struct span instance = json_index_word(json_index_get(node, "instanceName"));
    emit_text(out, "scope", json_index_get(node, "scope"));
    emit_array(out, "input");
    JSON_INDEX_FOREACH (input, inputs) {
        const struct cell *known = sheet_find(ids, json_index_word(json_index_get(input, "name")));
        if (known)
            cell_emit(out, NULL, known[1]);
    }
    emit_array_end(out);
    emit_object(out, "attr");
    JSON_INDEX_FOREACH (each, attributes) {
        const struct json_node *name = json_index_get(each, "name");
        if (!json_index_is_string(name) || json_index_is(name, "gen_strategy"))
            continue;
        json_index_emit_key(out, name + 1);
        emit_value(out, NULL, json_index_get(each, "value"), "\"\"");
    }
    emit_object_end(out);
    if (shapes)
        emit_value(out, "output_shape", shapes, NULL);
    else
        emit_shape(out, "output_shape", type);
    struct buffer text = { 0 };
    add_type(&text, type);
    emit_span(out, "output_data_type", buffer_span(&text));
    buffer_free(&text);
    emit_string(out, "instance_type",
                span_find(instance, SPAN("grad_mirror"))      ? "GradientAggregation"
                : span_find(instance, SPAN("redistribution")) ? "Redistribution"
                                                              : "");
    emit_value(out, "parallel_shard", attribute_of(node, "in_strategy"), "[]");
    emit_value(out, "parallel_group_rank", attribute_of(node, "group_ranks"), "\"\"");
}

/* The distinct groups of each operator over a stage's ranks, whose graphs have the same operators in the same
 * order. The key sorts by the operator's place, then by the group. */
enum { GROUP_KEY, GROUP_PLACE, GROUP_NAME, GROUP_WIDTH };

static bool collect_groups(struct turn *turn, const struct json_node *nodes, struct sheet *groups)
{
    int64_t *place = TURN_STATE(turn, int64_t);
    struct buffer *text = turn_buffer(turn);
    TURN_EACH (turn, node, nodes, return false) {
        if (!is_operator(node))
            continue;
        const struct json_node *group = attribute_of(node, "group");
        ++*place;
        if (!group)
            continue;
        text->len = 0;
        buffer_format(text, "%020" PRId64, *place);
        size_t prefix = text->len;
        add_value(text, group, false);
        if (sheet_find(groups, buffer_span(text)))
            continue;
        struct span key = arena_copy(turn->arena, buffer_span(text));
        struct cell *row = sheet_row(groups, key);
        row[GROUP_PLACE] = cell_of_int(*place);
        row[GROUP_NAME] = cell_of_text((struct span){ key.ptr + prefix, key.len - prefix });
    }
    return true;
}

/* Also enters them in `ids`: what an input calls a node, then its node_id. */
static bool emit_constants(struct turn *turn, const struct json_node *list, const char *key,
                           struct sheet *ids)
{
    TURN_EACH (turn, each, list, return false) {
        const struct json_node *name = json_index_get(each, key);
        if (!json_index_word(name).len)
            continue;
        sheet_row(ids, json_index_word(name))[1] = sheet_cell_of(turn->arena, name);
        emit_object(turn->out, NULL);
        json_index_emit(turn->out, "node_id", name);
        json_index_emit(turn->out, "name", name);
        emit_string(turn->out, "type", "Const");
        emit_details(turn->out, NULL, ids);
        emit_raw(turn->out, "parallel_group", SPAN("[]"));
        emit_object_end(turn->out);
    }
    return true;
}

static bool emit_nodes(struct turn *turn, const struct json_node *graph, const struct table_selection *groups)
{
    struct buffer *out = turn->out;
    const struct json_node *nodes = json_index_get(graph, "node");
    struct sheet *ids = sheet_for_turn(turn, 2);
    struct places {
        int64_t numbered, written;
        size_t group;
    } *at = TURN_STATE(turn, struct places);
    TURN_EACH (turn, node, nodes, return false)
        if (is_operator(node))
            sheet_row(ids, json_index_word(json_index_get(node, "name")))[1] =
                cell_of_text(arena_format(turn->arena, "%" PRId64, ++at->numbered));
    emit_raw(out, "parameter_nodes", SPAN("[]"));
    emit_array(out, "const_nodes");
    if (!emit_constants(turn, json_index_get(graph, "constVals"), "key", ids) ||
        !emit_constants(turn, json_index_get(graph, "parameters"), "name", ids))
        return false;
    emit_array_end(out);
    emit_array(out, "op_nodes");
    TURN_EACH (turn, node, nodes, return false) {
        if (!is_operator(node))
            continue;
        emit_object(out, NULL);
        emit_format(out, "node_id", "%" PRId64, ++at->written);
        emit_name(out, node);
        emit_text(out, "type", json_index_get(node, "opType"));
        emit_details(out, node, ids);
        emit_array(out, "parallel_group");
        for (; at->group < groups->count &&
               sheet_selected_row(groups, at->group)[GROUP_PLACE].integer == at->written;
             at->group++)
            cell_emit(out, NULL, sheet_selected_row(groups, at->group)[GROUP_NAME]);
        emit_array_end(out);
        emit_object_end(out);
    }
    emit_array_end(out);
    return true;
}

static bool emit_stage(struct profile_request *self, const struct span *files, size_t count)
{
    struct turn *turn = self->turn;
    struct sheet *ranks = sheet_for_turn(turn, 2), *groups = sheet_for_turn(turn, GROUP_WIDTH);
    const struct json_node **first_graph = TURN_STATE(turn, const struct json_node *);
    TURN_FOR (turn, i, count, return false) {
        const struct parsed_file *file =
            profile_load(&self->profile, &STRATEGY_FILE, files[i], &STRATEGY_BAD_FILE);
        if (!file)
            return false;
        const struct json_node *config = json_index_get(file->root, "config"),
                               *graph = json_index_get(file->root, "graph");
        struct span rank =
            json_index_get(config, "rankId") ? json_index_word(json_index_get(config, "rankId")) : SPAN("0");
        if (!json_index_is_object(config) || sheet_find(ranks, rank))
            return profile_request_fail(self, &STRATEGY_BAD_FILE,
                                        "%s needs a config with a rankId of its own", file->name);
        if (!collect_groups(turn, json_index_get(graph, "node"), groups))
            return false;
        sheet_row(ranks, rank)[1] = cell_of_int(profile_device_number(rank));
        *first_graph = i ? *first_graph : graph;
    }
    const struct table_selection *sorted_ranks = sheet_sort(turn, ranks, 1);
    const struct table_selection *sorted_groups = sorted_ranks ? sheet_sort(turn, groups, GROUP_KEY) : NULL;
    if (!sorted_groups)
        return false;
    emit_array(self->out, "rank_ids");
    TURN_FOR (turn, i, sorted_ranks->count, return false)
        cell_emit(self->out, NULL, sheet_selected_row(sorted_ranks, i)[1]);
    emit_array_end(self->out);
    return emit_nodes(turn, *first_graph, sorted_groups);
}

struct layout {
    const struct json_node *mode;
    int64_t stages, stage_size;
    const struct names *files;
};

static bool read_layout(struct profile_request *self, struct layout *layout)
{
    const struct names *devices = profile_device_list(&self->profile);
    if (!devices)
        return false;
    const struct parsed_file *info =
        profile_load(&self->profile, &INFO_FILE, devices->list.count ? devices->list.items[0] : SPAN("0"),
                     &PROFILE_NO_FILE);
    if (!info || !(layout->files = PROFILE_DEVICES(&self->profile, &STRATEGY_FILE)))
        return false;
    int64_t size = profile_device_number(json_index_word(json_index_get(info->root, "rank_size")));
    layout->stages = profile_device_number(json_index_word(json_index_get(info->root, "stage_num")));
    layout->mode = json_index_get(info->root, "parallel_mode");
    if (!json_index_is_string(layout->mode) || !json_index_word(layout->mode).len || size <= 0 ||
        layout->stages <= 0)
        return profile_request_fail(self, &PROFILE_NO_FIELD,
                                    "%s needs parallel_mode, stage_num and rank_size", info->name);
    if (!layout->files->list.count)
        return profile_request_fail(self, &STRATEGY_NO_FILES, "the profile has no parallel_strategy files");
    if (layout->files->list.count != (size_t)size || layout->stages > size)
        return profile_request_fail(self, &STRATEGY_WRONG_COUNT,
                                    "%s names %" PRId64 " ranks in %" PRId64
                                    " stages, and there are %zu parallel_strategy files",
                                    info->name, size, layout->stages, layout->files->list.count);
    layout->stage_size = size / layout->stages;
    return span_choice(json_index_word(layout->mode), "data_parallel|semi_auto_parallel|auto_parallel") >=
               0 ||
           profile_request_fail(self, &STRATEGY_BAD_MODE, "%s: the mode '%.*s' has no strategy to show",
                                info->name, SPAN_ARGS(json_index_word(layout->mode)));
}

static bool emit_layout(struct turn *turn, const struct layout *layout)
{
    json_index_emit(turn->out, "parallel_type", layout->mode);
    emit_object(turn->out, "stage_devices");
    TURN_FOR (turn, stage, (size_t)layout->stages, return false) {
        emit_key(turn->out, arena_format(turn->arena, "%zu", stage));
        emit_array(turn->out, NULL);
        for (int64_t i = 0; i < layout->stage_size; i++)
            emit_int(turn->out, NULL, (int64_t)stage * layout->stage_size + i);
        emit_array_end(turn->out);
    }
    emit_object_end(turn->out);
    return true;
}

bool reply_strategy(struct profile_request *self)
{
    struct span asked = request_query(self->req, "stage_id");
    bool wants_layout = !asked.len || span_is(asked, "metadata");
    int64_t stage = 0;
    struct layout layout;
    if (!(wants_layout || naming_int(self, "stage_id", &stage)) || !read_layout(self, &layout))
        return false;
    if (stage < 0 || stage >= layout.stages)
        return profile_request_fail(self, &BAD_VALUE, "'stage_id' must be from 0 to %" PRId64,
                                    layout.stages - 1);
    emit_string(self->out, "status", "finish");
    emit_object(self->out, "data");
    if (wants_layout ? !emit_layout(self->turn, &layout)
                     : !emit_stage(self, layout.files->list.items + stage * layout.stage_size,
                                   (size_t)layout.stage_size))
        return false;
    emit_object_end(self->out);
    return true;
}
