#include "handlers/mindinsight/debugger/conditions.h"

#include "handlers/api/sessions/sessions.h"
#include "streams/debugger/watchlist.h"

void conditions_emit_watchpoints(struct buffer *out, const char *key, const struct session *session)
{
    emit_array(out, key);
    VECTOR_FOREACH (watchpoint, &session->watchpoints) {
        emit_object(out, NULL);
        spec_emit_members(out, (*watchpoint)->spec, false, NULL);
        emit_object_end(out);
    }
    emit_array_end(out);
}

static int by_watchpoint(const void *left, const void *right)
{
    const struct hit *a = *(const struct hit *const *)left, *b = *(const struct hit *const *)right;
    return a->spec->id != b->spec->id ? (a->spec->id > b->spec->id) - (a->spec->id < b->spec->id)
                                      : (a > b) - (a < b);
}

void conditions_emit_hits(struct buffer *out, const char *key, const struct hits *hits, struct graph_ref leaf,
                          size_t slot)
{
    VECTOR(const struct hit *) found = { 0 };
    for (const struct hit *hit = hits_first_of(hits, leaf); hit; hit = hits_next_of(hits, hit))
        if (hit->slot == slot)
            VECTOR_PUSH(&found, hit);
    VECTOR_SORT(&found, by_watchpoint);
    emit_array(out, key);
    VECTOR_FOREACH (hit, &found)
        session_emit_hit(out, NULL, *hit);
    emit_array_end(out);
    VECTOR_FREE(&found);
}

bool conditions_were_hit(const struct hits *hits, struct graph_ref leaf, size_t slot)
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
        spec_emit_threshold(out, "default_value", row->default_value);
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

void conditions_emit_collections(struct buffer *out, const char *key, const struct session *session)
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
            if (entry->target != collections[i].category || entry->is_ours ||
                !watchlist_is_available(session, entry))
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
