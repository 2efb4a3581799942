#include "proto/tape.h"

#include "test/fuzz/fuzz.h"

/* Whatever is taken must be written back as proper JSON of the same size. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tape tape = { 0 }, again = { 0 };
    struct buffer out = { 0 };
    const struct tape_node *root = tape_parse_all(&tape, (struct span){ (const char *)data, size });
    if (root) {
        tape_emit(&out, NULL, root);
        const struct tape_node *written = tape_parse_all(&again, buffer_span(&out));
        if (!written || written->is_irregular || written->size != root->size)
            abort();
    }
    buffer_free(&out);
    tape_free(&again);
    tape_free(&tape);
    return 0;
}
