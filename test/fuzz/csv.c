#include "proto/csv.h"

#include "test/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct csv csv = { .input = { .name = "fuzz", .unread = { (const char *)data, size }, .ended = true } };
    struct error err;
    size_t total = 0;
    while (csv_next(&csv, &err) && csv.cells.count)
        VECTOR_FOREACH (cell, &csv.cells)
            total += span_trim(*cell).len;
    if (total > size)
        abort();
    csv_close(&csv);
    return 0;
}
