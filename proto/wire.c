#include "proto/wire.h"

/* protobuf-c recurses without a bound, but allocates at each level. This admits about 200 levels. */
#define UNPACK_STACK_BYTES (256 * KIB)

struct unpacking {
    struct arena *arena;
    uintptr_t stack_top;
    bool refused;
};

bool wire_next_repeated(struct wire_reader *reader, struct wire_field *field, enum wire_type element,
                        uint64_t *value)
{
    if (field->type == element) {
        *value = field->value;
        field->type = WIRE_BYTES; /* from here on it reads as an empty packed list */
        return true;
    }
    if (!field->bytes.len)
        return false;
    if (wire_take_number(&field->bytes, element, value))
        return true;
    *reader = (struct wire_reader){ .damaged = true };
    return false;
}

bool wire_find_bytes(struct span message, uint32_t number, struct span *found)
{
    *found = (struct span){ 0 };
    struct wire_reader reader = { .rest = message };
    while (wire_next_bytes(&reader, number, found))
        continue;
    return !reader.damaged;
}

static void *allocate(void *data, size_t size)
{
    struct unpacking *unpacking = data;
    bool too_deep = unpacking->stack_top - (uintptr_t)__builtin_frame_address(0) > UNPACK_STACK_BYTES;
    void *memory = too_deep ? NULL : arena_try_alloc(unpacking->arena, 1, size);
    unpacking->refused |= !memory;
    return memory;
}

static void leave_to_arena(void *data, void *memory)
{
    (void)data;
    (void)memory;
}

void *wire_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, struct span bytes,
                  struct error *err)
{
    struct unpacking unpacking = { arena, (uintptr_t)__builtin_frame_address(0), false };
    ProtobufCAllocator allocator = { allocate, leave_to_arena, &unpacking };
    void *message = protobuf_c_message_unpack(type, &allocator, bytes.len, (const uint8_t *)bytes.ptr);
    if (!message)
        error_set(err, &BAD_VALUE, "a %s message is %s", type->short_name,
                  unpacking.refused ? "too large or nested too deeply" : "malformed");
    return message;
}
