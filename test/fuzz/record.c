/* A file of records, which grows once while it is read. */
#include "proto/record.h"

#include <sys/mman.h>
#include <unistd.h>

#include "test/fuzz/fuzz.h"

static const char *check_payload(void *file, struct span payload, uint64_t offset)
{
    struct span whole = *(struct span *)file;
    if (offset + payload.len > whole.len || memcmp(whole.ptr + offset, payload.ptr, payload.len) != 0)
        abort();
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span file = { (const char *)data, size };
    struct buffer scratch = { 0 };
    struct record_reader reader = { .may_lack_checksums = size % 2 };
    struct record_input source = { memfd_create("records", 0), size / 2, &scratch, check_payload, &file };
    if (write(source.fd, data, size) != (ssize_t)size)
        abort();
    for (int pass = 0; pass < 2; pass++, source.size = size)
        while (record_reader_step(&reader, &source) == AGAIN)
            continue;
    if (!record_reader_is_current(&reader, source.fd))
        abort();
    record_reader_reset(&reader);
    buffer_free(&scratch);
    close(source.fd);
    return 0;
}
