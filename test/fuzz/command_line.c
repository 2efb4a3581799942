/* Any line splits into commands and words, or is refused; so does any list of ranges. */
#include "clients/terminal/debug/array.h"
#include "clients/terminal/debug/line.h"
#include "test/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = { 0 };
    struct error err;
    for (struct span line = arena_copy(&arena, (struct span){ (const char *)data, size }); line.ptr;) {
        struct span command = line_next_command(&line);
        for (int is_expression = 0; is_expression <= 1; is_expression++) {
            struct words words;
            struct ranges ranges;
            line_split(command, is_expression, &arena, &words, &err);
            VECTOR_FOREACH (word, &words.list)
                array_parse_ranges(&ranges, *word, &err);
            VECTOR_FREE(&words.list);
        }
    }
    arena_release(&arena);
    return 0;
}
