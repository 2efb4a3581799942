/* A gRPC stream of chunks. The first byte says where it is cut, which must not change what comes out. */
#include "proto/splitter.h"
#include "reactor/deframer.h"
#include "test/fuzz/fuzz.h"

struct outcome {
    struct splitter splitter;
    struct buffer whole; /* the messages that ended: each one's bulk, then its other fields */
    struct buffer bulk;
    bool has_failed;
};

static void take(void *subject, struct span piece, bool ends_message)
{
    struct outcome *outcome = subject;
    struct error err;
    struct span part;
    while (piece.len && !outcome->has_failed &&
           !(outcome->has_failed = !splitter_feed(&outcome->splitter, &piece, &part, &err)))
        buffer_add(&outcome->bulk, part);
    if (!ends_message || outcome->has_failed ||
        (outcome->has_failed = !splitter_finish(&outcome->splitter, &part, &err)))
        return;
    buffer_add(&outcome->whole, buffer_span(&outcome->bulk));
    buffer_add(&outcome->whole, part);
    outcome->bulk.len = 0;
}

static struct buffer read_stream(struct span stream, size_t cut)
{
    struct deframer deframer = { 0 };
    struct outcome outcome = { .splitter.field = 3 };
    struct error err;
    while (stream.len && deframer_feed(&deframer, span_take(&stream, cut), take, &outcome, &err))
        continue;
    deframer_free(&deframer);
    splitter_free(&outcome.splitter);
    buffer_free(&outcome.bulk);
    return outcome.whole;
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
