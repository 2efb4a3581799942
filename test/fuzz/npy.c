#include "proto/npy.h"
#include "test/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct npy_header header;
    struct error err;
    if (npy_read_header(&header, (struct span){ (const char *)data, size }, size, &err) &&
        header.data_offset + shape_count(&header.shape) * datatype_size(header.type) > size)
        abort();
    return 0;
}
