/* The protobuf walker: what it reads, written again, reads the same. And the guard around protobuf-c. */
#include "proto/debugger.pb-c.h"
#include "proto/stepscope.pb-c.h"
#include "proto/wire_put.h"
#include "test/fuzz/fuzz.h"

static void rewrite(struct buffer *out, struct span message)
{
    struct wire_reader reader = { message };
    for (struct wire_field field; wire_next(&reader, &field);) {
        size_t opened = wire_put_open(out, field.number);
        if (field.type == WIRE_BYTES)
            buffer_add(out, field.bytes);
        else
            wire_put_varint(out, 1, field.value);
        wire_put_close(out, opened);
        uint64_t number;
        for (struct wire_reader packed = { 0 }; wire_next_repeated(&packed, &field, WIRE_VARINT, &number);)
            continue;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const ProtobufCMessageDescriptor *types[] = {
        &debugger__metadata__descriptor,
        &debugger__watchpoint_hit__descriptor,
        &debugger__tensor_summary__descriptor,
        &stepscope__report__descriptor,
    };
    struct span message = { (const char *)data, size };
    struct buffer once = { 0 }, twice = { 0 };
    rewrite(&once, message);
    rewrite(&twice, buffer_span(&once));
    if (!span_equal(buffer_span(&once), buffer_span(&twice)))
        abort();
    buffer_free(&once);
    buffer_free(&twice);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct arena arena = { .limit = MIB };
        struct error err;
        wire_unpack(&arena, types[i], message, &err);
        arena_release(&arena);
    }
    return 0;
}
