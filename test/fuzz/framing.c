/* A gRPC stream of chunks. The first byte says where it is cut, which must not change what comes out. */
#include "proto/splitter.h"
#include "reactor/deframer.h"
#include "test/fuzz/fuzz.h"

struct result {
    struct splitter splitter;
    struct buffer whole; /* the messages that ended: each one's bulk, then its other fields */
    struct buffer bulk;
    bool has_failed;
};

static void take(void *subject, struct span piece, bool ends_message)
{
    struct result *result = subject;
    struct error err;
    struct span part;
    while (piece.len && !result->has_failed &&
           !(result->has_failed = !splitter_feed(&result->splitter, &piece, &part, &err)))
        buffer_add(&result->bulk, part);
    if (!ends_message || result->has_failed ||
        (result->has_failed = !splitter_finish(&result->splitter, &part, &err)))
        return;
    buffer_add(&result->whole, buffer_span(&result->bulk));
    buffer_add(&result->whole, part);
    result->bulk.len = 0;
}

static struct buffer read_stream(struct span stream, size_t cut)
{
    struct deframer deframer = { 0 };
    struct result result = { .splitter.field = 3 };
    struct error err;
    while (stream.len && deframer_feed(&deframer, span_take(&stream, cut), take, &result, &err))
        continue;
    deframer_free(&deframer);
    splitter_free(&result.splitter);
    buffer_free(&result.bulk);
    return result.whole;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct span stream = { (const char *)data + 1, size - 1 };
    struct buffer at_once = read_stream(stream, SIZE_MAX), in_pieces = read_stream(stream, data[0] + 1u);
    if (!span_equal(buffer_span(&at_once), buffer_span(&in_pieces)))
        abort();
    buffer_free(&at_once);
    buffer_free(&in_pieces);
    return 0;
}
