/* Takes a protobuf message in pieces, and hands over one large bytes field without assembling it.
 * The other fields are gathered into a small message of their own. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define SPLITTER_MAX_REST (64 * KIB)

/* Begin with `(struct splitter){ .field = NUMBER }`. */
struct splitter {
    uint32_t field;
    struct buffer rest;

    size_t header_len; /* of the tag and length that are being read, at the end of `rest` */
    uint64_t left;     /* of the field's bytes */
    bool in_bulk;
    bool had_bulk;
};

/* Takes from the front of `input`, and gives what it found there of the large field, which may be nothing.
 * Call it until `input` is empty. */
bool splitter_feed(struct splitter *splitter, struct span *input, struct span *bulk, struct error *err);

/* At the end of a message: gives the other fields, which last until the next feed, and starts afresh. */
bool splitter_finish(struct splitter *splitter, struct span *rest, struct error *err);

void splitter_free(struct splitter *splitter);
