/* A Keras model's JSON, which must become sound NodeDefs or be refused. */
#include "proto/keras.h"

#include "proto/tf_node.h"
#include "test/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer graph = { 0 };
    struct error ignored;
    graph_inputs inputs = { 0 };
    struct tf_node node;
    if (keras_to_graph_def(&graph, (struct span){ (const char *)data, size }, &ignored)) {
        struct wire_reader reader = { .rest = buffer_span(&graph) };
        for (struct wire_field field; wire_next(&reader, &field);)
            reader.damaged |= !tf_node_read(field.bytes, SIZE_MAX, SIZE_MAX, &node, &inputs);
        if (reader.damaged)
            abort();
    }
    VECTOR_FREE(&inputs);
    buffer_free(&graph);
    return 0;
}
