#include "proto/keras.h"

#include "proto/json_index.h"
#include "proto/tf_node.h"
#include "proto/wire_put.h"

#define MAX_JSON_BYTES (8 * MIB)
#define MAX_GRAPH_BYTES (32 * MIB)

enum { DEF_NAME = 1, DEF_OP, DEF_INPUT, DEF_ATTRIBUTE = 5 };
enum { ENTRY_KEY = 1, ENTRY_VALUE, VALUE_STRING = 2 };

typedef VECTOR(struct span) name_list;

struct conversion {
    struct buffer *out;
    struct arena arena;
};

static bool has_room(const struct conversion *work)
{
    return work->out->len + work->arena.used <= MAX_GRAPH_BYTES;
}

static const struct json_node *member_of(const struct json_node *node, const char *key)
{
    return json_index_is_object(node) ? json_index_get(node, key) : NULL;
}

static struct span name_in(struct conversion *work, struct span scope, const struct json_node *name)
{
    struct span own = json_index_text(name, &work->arena);
    return arena_format(&work->arena, "%.*s%s%.*s", SPAN_ARGS(scope), scope.len ? "/" : "", SPAN_ARGS(own));
}

/* Keras 2 and 3 nest them differently, but both name a tensor as [layer, call, output]. */
static void collect_tensors(struct conversion *work, struct span scope, const struct json_node *within,
                            name_list *names)
{
    for (const struct json_node *node = within; node && node < within + within->size && has_room(work);
         node++)
        if (json_index_is_array(node) && node->size > 3 && json_index_is_string(node + 1) &&
            json_index_is_number(node + 2) && json_index_is_number(node + 3))
            VECTOR_PUSH(names, name_in(work, scope, node + 1));
}

static void put_attribute(struct buffer *out, struct span name, struct span text)
{
    size_t entry = wire_put_open(out, DEF_ATTRIBUTE);
    wire_put_bytes(out, ENTRY_KEY, name);
    size_t value = wire_put_open(out, ENTRY_VALUE);
    wire_put_bytes(out, VALUE_STRING, text);
    wire_put_close(out, value);
    wire_put_close(out, entry);
}

/* Settings that are objects of their own, such as an initialiser, are given by their class. */
static void put_settings(struct conversion *work, const struct json_node *config)
{
    JSON_INDEX_FOREACH (value, json_index_is_object(config) ? config : NULL) {
        const struct json_node *shown = json_index_is_object(value) ? member_of(value, "class_name") : value;
        if (shown && !json_index_is(shown, "null") && !json_index_is(value - 1, "name"))
            put_attribute(work->out, json_index_word(value - 1), json_index_word(shown));
    }
}

static void put_node(struct conversion *work, struct span name, const struct json_node *layer,
                     const name_list *inputs, const struct json_node *config)
{
    size_t node = wire_put_open(work->out, TF_GRAPH_NODE);
    wire_put_bytes(work->out, DEF_NAME, name);
    wire_put_bytes(work->out, DEF_OP, json_index_word(member_of(layer, "class_name")));
    VECTOR_FOREACH (input, inputs)
        wire_put_bytes(work->out, DEF_INPUT, *input);
    put_settings(work, config);
    wire_put_close(work->out, node);
}

/* Writes a model's layers. `tensors` names what the model is called with, and afterwards what it gives. */
static void put_layers(struct conversion *work, struct span scope, const struct json_node *config,
                       name_list *tensors)
{
    const struct json_node *outputs = member_of(config, "output_layers"); /* a Sequential has none */
    size_t fed = 0;
    JSON_INDEX_FOREACH (layer, member_of(config, "layers")) {
        const struct json_node *own = member_of(layer, "config"), *listed_as = member_of(layer, "name");
        if (!has_room(work))
            return;
        struct span name = name_in(work, scope, listed_as ? listed_as : member_of(own, "name"));
        name_list inputs = { 0 }, *taken = outputs ? &inputs : tensors;
        collect_tensors(work, scope, member_of(layer, "inbound_nodes"), &inputs);
        if (outputs && !inputs.count && fed < tensors->count)
            VECTOR_PUSH(&inputs, tensors->items[fed++]);
        bool is_model = json_index_is_array(member_of(own, "layers"));
        if (is_model)
            put_layers(work, name, own, taken);
        put_node(work, name, layer, taken, is_model ? NULL : own);
        taken->count = 0;
        VECTOR_PUSH(taken, name);
        VECTOR_FREE(&inputs);
    }
    if (outputs) {
        tensors->count = 0;
        collect_tensors(work, scope, outputs, tensors);
    }
}

bool keras_to_graph_def(struct buffer *out, struct span json, struct error *err)
{
    if (json.len > MAX_JSON_BYTES)
        return error_set(err, &OVER_LIMIT, "a Keras model may take at most %zu MiB", MAX_JSON_BYTES / MIB);
    struct conversion work = { out };
    struct json_index index = { 0 };
    name_list tensors = { 0 };
    const struct json_node *model = json_index_parse_all(&index, json), *config = member_of(model, "config");
    if (json_index_is_array(member_of(config, "layers")))
        put_layers(&work, SPAN(""), config, &tensors);
    else if (config) /* a subclass of Model tells nothing of its layers */
        put_node(&work, json_index_word(member_of(model, "class_name")), model, &tensors, config);
    bool ok = (config || error_set(err, &BAD_VALUE, "the JSON is no Keras model")) &&
              (has_room(&work) || error_set(err, &OVER_LIMIT, "the Keras model is too large"));
    VECTOR_FREE(&tensors);
    json_index_free(&index);
    arena_release(&work.arena);
    return ok;
}
