/* The imported nodes that are shown become a GraphProto, which takes the place of the file. All are
 * operators: a parameter or constant of MindSpore's has no scope, inputs or attributes of its own. */
#include "proto/graph_writer.h"
#include "proto/wire_put.h"
#include "streams/graph/build.h"

/* The attributes that we add have a space in their names, which TensorFlow's cannot. */
#define LOGGED_NAME SPAN("logged as")
#define ARGUMENTS SPAN("called with")
#define DEVICE SPAN("placed on")

static void begin_transcoding(struct graph_builder *builder)
{
    builder->import.proto = blob_new();
}

/* The later of two edges from one node gives their type, and data matters more. */
static void put_inputs(struct import *import, const struct imported *node, bool control)
{
    for (size_t i = 0; i < node->inputs.count; i++) {
        if (import->inputs.items[node->inputs.first + i].is_control != control)
            continue;
        const struct imported *producer = import_producer(import, node, i);
        if (producer && !producer->is_hidden)
            graph_writer_input(&import->message, producer->stands_for, control);
    }
}

/* What edges cannot say: the inputs' order and slots, literals, and those that name no node. */
static struct span describe_inputs(struct graph_builder *builder, const struct imported *node)
{
    struct buffer *text = &builder->text;
    text->len = 0;
    for (size_t i = 0; i < node->inputs.count && text->len <= GRAPH_MAX_SHOWN_VALUE; i++) {
        struct graph_input input = builder->import.inputs.items[node->inputs.first + i];
        const struct imported *producer = import_producer(&builder->import, node, i);
        struct span word = { input.name, input.name_len };
        buffer_add(text, i ? SPAN(", ") : SPAN(""));
        buffer_add(text, input.is_control ? SPAN("^") : SPAN(""));
        if (producer && producer->literal.ptr) {
            word = producer->literal;
        } else if (producer && node->role != ROLE_NONE) {
            buffer_add_byte(text, '%'); /* as in TorchScript, or the value named 3 would pass for a number */
            word = build_last_segment(producer->logged_name);
        }
        buffer_add(text, span_take(&word, GRAPH_MAX_NAME));
    }
    return buffer_span(text);
}

static bool put_attributes(struct graph_builder *builder, const struct imported *node)
{
    struct buffer *out = &builder->import.message;
    struct wire_reader reader = { .rest = node->message };
    if (node->inputs.count && node->role != ROLE_MEMBER)
        graph_writer_attribute(out, ARGUMENTS, describe_inputs(builder, node));
    for (struct graph_attribute attribute; tf_node_next_attribute(&reader, &attribute);) {
        builder->text.len = 0;
        builder->effort -= 5 * (ptrdiff_t)MIN(attribute.value.len, 4 * KIB);
        if (!tf_attribute_print(&builder->text, attribute.value))
            return false;
        struct span text = buffer_span(&builder->text);
        if (!span_is(attribute.name, TRACE_ATTRIBUTE) || (text.len && !span_is(text, "{}")))
            graph_writer_attribute(out, attribute.name, text);
    }
    if (node->device.len)
        graph_writer_attribute(out, DEVICE, node->device);
    if (!span_equal(node->name, node->logged_name))
        graph_writer_attribute(out, LOGGED_NAME, node->logged_name);
    return !reader.damaged;
}

static void transcode_node(struct graph_builder *builder, size_t id)
{
    struct import *import = &builder->import;
    const struct imported *node = &import->nodes.items[id];
    struct buffer *out = &import->message;
    struct graph_slot slots[TF_MOST_ELEMENTS];
    if (node->is_hidden)
        return;
    out->len = 0;
    size_t opened = wire_put_open(out, GRAPH_NODE);
    graph_writer_identity(out, (uint32_t)id, node->name, node->op);
    put_inputs(import, node, true);
    put_inputs(import, node, false);
    graph_writer_outputs(out, slots, tf_node_outputs(node->message, slots));
    if (!put_attributes(builder, node))
        build_refuse_damage(builder, node->message);
    wire_put_close(out, opened);
    builder->effort -= 5 * (ptrdiff_t)out->len + 50 * (ptrdiff_t)node->inputs.count;
    if (builder->error.kind || !build_spend(builder, out->len))
        return;
    if (import->proto->len + out->len > INT32_MAX || !blob_add(import->proto, buffer_span(out)))
        error_set(&builder->error, &OVER_LIMIT,
                  "the graph's nodes would take over 2 GiB, or more than is free");
}

static void replace_file(struct graph_builder *builder)
{
    struct graph *graph = builder->graph;
    blob_release(graph->bytes);
    graph->bytes = blob_pin(builder->import.proto);
    graph->proto = blob_span(graph->bytes);
    builder->text.len = 0;
    build_free_import(&builder->import);
}

static const struct pass PASSES[] = {
    { build_imported_count, transcode_node, 800, begin_transcoding },
    { .begin = replace_file },
};

const struct stage TRANSCODE_STAGE = { PASSES, COUNT_OF(PASSES), build_is_imported };
