#include "reactor/deframer.h"

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_OR_ZLIB = MAX_WBITS + 32 };

static bool too_large(struct error *err)
{
    return error_set(err, &OVER_LIMIT, "a message is larger than %zu MiB", GRPC_MAX_MESSAGE / MIB);
}

static bool begin_message(struct deframer *deframer, struct error *err)
{
    const unsigned char *prefix = deframer->prefix;
    deframer->left = (size_t)prefix[1] << 24 | (size_t)prefix[2] << 16 | (size_t)prefix[3] << 8 | prefix[4];
    if (prefix[0] > 1)
        return error_set(err, &BAD_VALUE, "a message has the unknown flag %u", prefix[0]);
    if (deframer->left > GRPC_MAX_MESSAGE)
        return too_large(err);
    if (!prefix[0])
        return true;
    deframer->inflated = 0;
    deframer->inflater = xcalloc(1, sizeof *deframer->inflater);
    return inflateInit2(deframer->inflater, GZIP_OR_ZLIB) == Z_OK ||
           error_set(err, &OVER_LIMIT, "out of memory");
}

static bool inflate_piece(struct deframer *deframer, struct span piece, deframer_sink *sink, void *subject,
                          struct error *err)
{
    z_stream *stream = deframer->inflater;
    stream->next_in = (const Bytef *)piece.ptr;
    stream->avail_in = (uInt)piece.len;
    int status;
    do {
        char plain[32 * KIB];
        stream->next_out = (Bytef *)plain;
        stream->avail_out = sizeof plain;
        status = inflate(stream, Z_NO_FLUSH);
        size_t length = sizeof plain - stream->avail_out;
        if ((deframer->inflated += length) > GRPC_MAX_MESSAGE)
            return too_large(err);
        if (length)
            sink(subject, (struct span){ plain, length }, false);
    } while (status == Z_OK && (stream->avail_in || !stream->avail_out));

    bool is_sound = deframer->left ? status == Z_OK || status == Z_BUF_ERROR
                                   : status == Z_STREAM_END && !stream->avail_in;
    if (!is_sound)
        return error_set(err, &BAD_VALUE, "a compressed message is not gzip or deflate, or is damaged");
    if (!deframer->left) {
        deframer_free(deframer);
        sink(subject, SPAN(""), true);
    }
    return true;
}

bool deframer_feed(struct deframer *deframer, struct span bytes, deframer_sink *sink, void *subject,
                   struct error *err)
{
    while (bytes.len) {
        if (deframer->prefix_len < sizeof deframer->prefix) {
            struct span part = span_take(&bytes, sizeof deframer->prefix - deframer->prefix_len);
            memcpy(deframer->prefix + deframer->prefix_len, part.ptr, part.len);
            if ((deframer->prefix_len += part.len) < sizeof deframer->prefix)
                return true;
            if (!begin_message(deframer, err))
                return false;
        }
        struct span piece = span_take(&bytes, deframer->left);
        deframer->left -= piece.len;
        if (!deframer->left)
            deframer->prefix_len = 0;
        if (!deframer->inflater)
            sink(subject, piece, !deframer->left);
        else if (!inflate_piece(deframer, piece, sink, subject, err))
            return false;
    }
    return true;
}

void deframer_free(struct deframer *deframer)
{
    if (deframer->inflater)
        inflateEnd(deframer->inflater);
    free(deframer->inflater);
    deframer->inflater = NULL;
}
