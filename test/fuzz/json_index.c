#include "proto/json_index.h"

#include "test/fuzz/fuzz.h"

/* Whatever is taken must be written back as proper JSON of the same size. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct json_index json = { 0 }, again = { 0 };
    struct buffer out = { 0 };
    const struct json_node *root = json_index_parse_all(&json, (struct span){ (const char *)data, size });
    if (root) {
        json_index_emit(&out, NULL, root);
        const struct json_node *written = json_index_parse_all(&again, buffer_span(&out));
        if (!written || written->is_irregular || written->size != root->size)
            abort();
    }
    buffer_free(&out);
    json_index_free(&again);
    json_index_free(&json);
    return 0;
}
