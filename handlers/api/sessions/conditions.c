#include "handlers/api/sessions/conditions.h"

#include <math.h>

#include "handlers/api/params.h"
#include "streams/debugger/watchlist.h"

static bool read_parameter(const json_t *parameter, struct watch_spec *spec, struct error *err)
{
    const json_t *name = json_object_get(parameter, "name"), *value = json_object_get(parameter, "value");
    if (!json_is_object(parameter))
        return error_set(err, &DEBUGGER_WRONG_TYPE, "each of 'params' must be an object");
    if (json_object_size(parameter) != 2 || !json_is_string(name) || !json_is_number(value))
        return error_set(err, &DEBUGGER_BAD_VALUE,
                         "each of 'params' must have just a 'name' and a number as its 'value'");
    return spec_add_parameter(spec, span_of_json(name), json_number_value(value), err);
}

bool condition_read(const json_t *condition, struct watch_spec *spec, struct error *err)
{
    if (!json_is_object(condition))
        return error_set(err, &DEBUGGER_WRONG_TYPE, "'condition' must be an object");
    struct span id = span_of_json(json_object_get(condition, "id"));
    *spec = (struct watch_spec){ .entry = catalogue_find(id) };
    if (!spec->entry)
        return error_set(err, &DEBUGGER_BAD_VALUE, "there is no condition '%.*s'", SPAN_ARGS(id));
    json_t *parameters = NULL;
    if (!field_array((struct fields){ (json_t *)condition, &DEBUGGER_WRONG_TYPE, err }, "params",
                     &parameters))
        return false;
    for (size_t i = 0; i < json_array_size(parameters); i++)
        if (!read_parameter(json_array_get(parameters, i), spec, err))
            return false;
    return spec_check(spec, err);
}

/* A threshold that was typed as 100 is shown as 100. */
static void emit_threshold(struct buffer *out, const char *key, double value)
{
    if (fabs(value) < 1e15 && value == floor(value))
        emit_int(out, key, (int64_t)value);
    else
        emit_double(out, key, value);
}

void emit_spec_members(struct buffer *out, const struct watch_spec *spec, const struct hit *hit)
{
    emit_int(out, "id", spec->id);
    if (spec->recommendation)
        emit_string(out, "name", spec->recommendation->name);
    emit_object(out, "watch_condition");
    emit_string(out, "id", spec->entry->id);
    emit_string(out, "abbr", spec->entry->abbreviation);
    emit_array(out, "params");
    for (const struct spec_parameter *each = spec->parameters; each < spec->parameters + spec->count;
         each++) {
        emit_object(out, NULL);
        emit_string(out, "name", each->row->name);
        emit_threshold(out, "value", each->value);
        if (hit && hit->has_actual_value && each->row == spec_threshold(spec))
            emit_double(out, "actual_value", hit->actual_value);
        else if (hit)
            emit_null(out, "actual_value");
        emit_object_end(out);
    }
    emit_array_end(out);
    emit_object_end(out);
}

void emit_watchpoints(struct buffer *out, const char *key, const struct session *session)
{
    emit_array(out, key);
    VECTOR_FOREACH (watchpoint, &session->watchpoints) {
        emit_object(out, NULL);
        emit_spec_members(out, (*watchpoint)->spec, NULL);
        emit_object_end(out);
    }
    emit_array_end(out);
}

void emit_hit(struct buffer *out, const char *key, const struct hit *hit)
{
    static const char *const errors[] = { "nan", "inf", "no_prev_tensor", "out_of_mem", "no_history" };
    emit_object(out, key);
    emit_spec_members(out, hit->spec, hit);
    emit_int(out, "error_code", hit->error_code);
    emit_array(out, "error_list");
    for (size_t bit = 0; bit < COUNT_OF(errors); bit++)
        if (hit->error_code >> bit & 1)
            emit_string(out, NULL, errors[bit]);
    emit_array_end(out);
    emit_object_end(out);
}

static int by_watchpoint(const void *left, const void *right)
{
    const struct hit *a = *(const struct hit *const *)left, *b = *(const struct hit *const *)right;
    return a->spec->id != b->spec->id ? (a->spec->id > b->spec->id) - (a->spec->id < b->spec->id)
                                      : (a > b) - (a < b);
}

void emit_tensor_hits(struct buffer *out, const char *key, const struct hits *hits, struct graph_ref leaf,
                      size_t slot)
{
    VECTOR(const struct hit *) found = { 0 };
    for (const struct hit *hit = hits_first_of(hits, leaf); hit; hit = hits_next_of(hits, hit))
        if (hit->slot == slot)
            VECTOR_PUSH(&found, hit);
    if (found.count > 1)
        qsort(found.items, found.count, sizeof *found.items, by_watchpoint);
    emit_array(out, key);
    VECTOR_FOREACH (hit, &found)
        emit_hit(out, NULL, *hit);
    emit_array_end(out);
    VECTOR_FREE(&found);
}

bool tensor_has_hits(const struct hits *hits, struct graph_ref leaf, size_t slot)
{
    const struct hit *hit = hits_first_of(hits, leaf);
    while (hit && hit->slot != slot)
        hit = hits_next_of(hits, hit);
    return hit;
}

static void emit_catalogue_parameter(struct buffer *out, const struct catalogue_parameter *row)
{
    emit_object(out, NULL);
    emit_string(out, "name", row->name);
    emit_string(out, "type", "FLOAT64");
    emit_bool(out, "support_disable", true);
    if (row->has_default)
        emit_threshold(out, "default_value", row->default_value);
    else
        emit_null(out, "default_value");
    emit_string(out, "param_type", row->role == PARAMETER_RANGE_END ? "SUPPORT_PARAM" : "CHECK_PARAM");
    emit_raw(out, "required_params",
             row->role == PARAMETER_RANGE_THRESHOLD ? SPAN("[\"" RANGE_START "\",\"" RANGE_END "\"]")
                                                    : SPAN("null"));
    emit_object_end(out);
}

static void emit_catalogue_entry(struct buffer *out, const struct catalogue_entry *entry, const char *target)
{
    emit_object(out, NULL);
    emit_string(out, "id", entry->id);
    emit_string(out, "abbr", entry->abbreviation);
    emit_string(out, "supported_target_type", target);
    emit_array(out, "parameters");
    for (const struct catalogue_parameter *row = entry->parameters; row->name; row++)
        if (row->role != PARAMETER_HIDDEN)
            emit_catalogue_parameter(out, row);
    emit_array_end(out);
    emit_object_end(out);
}

void emit_collections(struct buffer *out, const char *key, const struct session *session)
{
    static const struct {
        enum node_category category;
        const char *id, *target;
    } collections[] = {
        { CATEGORY_TENSOR, "tensor_condition_collection", "TENSOR" },
        { CATEGORY_WEIGHT, "weight_condition_collection", "WEIGHT" },
        { CATEGORY_ACTIVATION, "activation_condition_collection", "ACTIVATION" },
        { CATEGORY_GRADIENT, "gradient_condition_collection", "GRADIENT" },
    };
    emit_array(out, key);
    for (size_t i = 0; i < COUNT_OF(collections); i++) {
        size_t listed = 0;
        for (const struct catalogue_entry *entry = CATALOGUE; entry < CATALOGUE + CATALOGUE_LENGTH; entry++) {
            if (entry->target != collections[i].category || !watchlist_is_available(session, entry))
                continue;
            if (!listed++) {
                emit_object(out, NULL);
                emit_string(out, "id", collections[i].id);
                emit_array(out, "conditions");
            }
            emit_catalogue_entry(out, entry, collections[i].target);
        }
        if (listed)
            buffer_add(out, SPAN("]}"));
    }
    emit_array_end(out);
}
