#include "proto/splitter.h"

#include "proto/wire.h"

enum { LONGEST_HEADER = 20 }; /* two varints */

static bool malformed(struct error *err)
{
    return error_set(err, &BAD_VALUE, "a message is malformed");
}

/* Another byte of a field's tag, and its length or number, has come. */
static bool read_header(struct splitter *splitter, struct error *err)
{
    struct span header = buffer_span(&splitter->rest);
    span_take(&header, header.len - splitter->header_len);
    uint64_t tag, value;
    if (!wire_take_varint(&header, &tag) ||
        !wire_take_number(&header, (tag & 7) == WIRE_BYTES ? WIRE_VARINT : tag & 7, &value))
        return splitter->header_len < LONGEST_HEADER || malformed(err);

    splitter->left = (tag & 7) == WIRE_BYTES ? value : 0;
    splitter->in_bulk = tag == (splitter->field << 3 | WIRE_BYTES);
    if (splitter->in_bulk) {
        if (splitter->had_bulk) /* protobuf would keep the last, but the first has been handed over */
            return malformed(err);
        splitter->had_bulk = true;
        splitter->rest.len -= splitter->header_len;
    }
    splitter->header_len = 0;
    return true;
}

bool splitter_feed(struct splitter *splitter, struct span *input, struct span *bulk, struct error *err)
{
    *bulk = (struct span){ 0 };
    while (input->len) {
        bool in_header = !splitter->left;
        struct span piece = span_take(input, in_header ? 1 : splitter->left);
        splitter->left -= in_header ? 0 : piece.len;
        if (!in_header && splitter->in_bulk) {
            *bulk = piece;
            return true;
        }
        if (splitter->rest.len + piece.len > SPLITTER_MAX_REST)
            return error_set(err, &OVER_LIMIT, "a message has more than %zu KiB beside its content",
                             SPLITTER_MAX_REST / KIB);
        buffer_add(&splitter->rest, piece);
        splitter->header_len += in_header;
        if (in_header && !read_header(splitter, err))
            return false;
    }
    return true;
}

bool splitter_finish(struct splitter *splitter, struct span *rest, struct error *err)
{
    bool is_whole = !splitter->left && !splitter->header_len;
    *rest = buffer_span(&splitter->rest);
    splitter->rest.len = 0;
    *splitter = (struct splitter){ .field = splitter->field, .rest = splitter->rest };
    return is_whole || malformed(err);
}

void splitter_free(struct splitter *splitter)
{
    buffer_free(&splitter->rest);
}
