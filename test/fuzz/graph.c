/* A GraphProto or a GraphDef: built, and then written in every way, always as sound JSON. The first byte
 * picks the options.
 */
#include <jansson.h>

#include "base/emit.h"
#include "handlers/api/graph/json.h"
#include "proto/graph_value.h"
#include "streams/graph/builder.h"
#include "test/fuzz/fuzz.h"

static void write_all(struct buffer *out, struct graph_json *writer)
{
    while (graph_json_step(writer, out) == AGAIN)
        continue;
}

static void write_node(struct buffer *out, struct arena *arena, const struct graph_view *view,
                       struct graph_ref ref)
{
    struct graph_slot slot;
    if (graph_find(ref.graph, node_name(ref.graph, ref.node)) == NO_NODE)
        abort();
    if (node_is_scope(ref.graph, ref.node)) {
        write_all(out, graph_json_listing(arena, NULL, view, ref, NULL));
        return;
    }
    for (size_t i = 0; node_slot(ref.graph, ref.node, i, &slot); i++)
        emit_string(out, NULL, datatype_name(slot.dtype));
    if (node_kind(ref.graph, ref.node) == NODE_CONSTANT && graph_dialect(ref.graph) == DIALECT_DEBUGGER) {
        enum graph_value_kind kind = graph_value_read(node_value(ref.graph, ref.node), arena).kind;
        if (kind == VALUE_NUMBER || kind == VALUE_OTHER)
            graph_value_emit(out, NULL, node_value(ref.graph, ref.node));
    }
}

static void write_graph(struct graph *graph)
{
    struct arena arena = { 0 };
    struct buffer out = { 0 };
    const struct graph_view *view = graph_set_view_of(&arena, graph);
    emit_array(&out, NULL);
    for (node_id node = GRAPH_TOP; node < graph_node_count(graph); node++)
        write_node(&out, &arena, view, (struct graph_ref){ graph, node });
    write_all(&out, graph_json_search(&arena, NULL, view, (struct graph_query){ .name = SPAN("a") }, NULL));
    write_all(&out,
              graph_json_search(&arena, NULL, view, (struct graph_query){ .stack_word = SPAN("py") }, NULL));
    const struct stack_index *stacks;
    for (struct stack_search *search = stack_search_new(&arena, view, SPAN(""));
         stack_search_step(search, &stacks) == AGAIN;)
        continue;
    write_all(&out, graph_json_stacks(&arena, NULL, stacks, 0, 0));
    emit_array_end(&out);

    json_error_t fault;
    json_t *json = json_loadb(out.data, out.len, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &fault);
    if (!json && json_error_code(&fault) != json_error_null_byte_in_key) /* which only jansson minds */
        abort();
    json_decref(json);
    buffer_free(&out);
    arena_release(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct graph_options options = { data[0] & 1 ? DIALECT_ANF_IR : DIALECT_DEBUGGER, 0, data[0] & 2,
                                     data[0] & 4 ? 2 : 0 };
    if (data[0] & 8)
        options.dialect = DIALECT_IMPORTED;
    struct blob *bytes = blob_copy((struct span){ (const char *)data + 1, size - 1 });
    struct graph_builder *builder = graph_builder_new(bytes, blob_span(bytes), options);
    struct error err;
    while (graph_builder_step(builder) == AGAIN)
        continue;
    struct graph *graph = graph_builder_finish(builder, &err);
    if (graph)
        write_graph(graph);
    graph_release(graph);
    blob_release(bytes);
    return 0;
}
