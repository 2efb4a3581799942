/* Small graphs for unit tests. */
#pragma once

#include "proto/wire_put.h"
#include "streams/graph/builder.h"
#include "test/unit/unit.h"

/* Each line is an operator's full name, as SCOPE/TYPE-opID, and then its inputs. An input that starts with
 * a digit is an operator's id, and any other a parameter. */
static inline struct graph *graph_from_text(const char *name, const char *text)
{
    struct buffer proto = { 0 };
    wire_put_bytes(&proto, GRAPH_NAME, span_of(name));
    for (struct span lines = span_of(text); lines.ptr;) {
        struct span inputs = span_cut(&lines, '\n'), full_name = span_cut(&inputs, ' '), scope, id;
        span_split_last(full_name, '/', &scope, &id);
        size_t node = wire_put_open(&proto, GRAPH_NODE);
        wire_put_bytes(&proto, 3, span_cut(&id, '-'));
        wire_put_bytes(&proto, 2, id);
        wire_put_bytes(&proto, 4, scope);
        wire_put_bytes(&proto, 8, full_name);
        wire_put_bytes(&proto, 6, SPAN("\x08\x0b")); /* one DT_FLOAT32 */
        for (struct span rest = inputs; rest.ptr;) {
            size_t input = wire_put_open(&proto, 1);
            wire_put_bytes(&proto, 1, span_cut(&rest, ' '));
            wire_put_close(&proto, input);
        }
        wire_put_close(&proto, node);
        while (inputs.ptr) {
            struct span input = span_cut(&inputs, ' ');
            if (input.ptr[0] > '9') {
                size_t parameter = wire_put_open(&proto, GRAPH_PARAMETER);
                wire_put_bytes(&proto, 1, input);
                wire_put_close(&proto, parameter);
            }
        }
    }
    struct blob *bytes = blob_copy(buffer_span(&proto));
    struct graph_builder *builder = graph_builder_new(bytes, blob_span(bytes), (struct graph_options){ 0 });
    struct error err;
    while (graph_builder_step(builder) == AGAIN)
        continue;
    buffer_free(&proto);
    blob_release(bytes);
    return graph_builder_finish(builder, &err);
}
