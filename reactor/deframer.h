/* gRPC's framing: a flag, a length and a message, cut anywhere by HTTP/2. */
#pragma once

#include "base/error.h"
#include "base/span.h"

#define GRPC_MAX_MESSAGE (64 * MIB)

/* Gets a message's bytes as they come, inflated if need be. The last piece, which may be empty, is marked. */
typedef void deframer_sink(void *subject, struct span piece, bool ends_message);

/* All zeros is ready for a stream. */
struct deframer {
    unsigned char prefix[5];
    size_t prefix_len;
    size_t left; /* of the message as sent */
    size_t inflated;
    struct z_stream_s *inflater; /* while a compressed message is being read */
};

/* OVER_LIMIT or BAD_VALUE on failure, after which it takes no more. */
bool deframer_feed(struct deframer *deframer, struct span bytes, deframer_sink *sink, void *subject,
                   struct error *err);

static inline bool deframer_is_between_messages(const struct deframer *deframer)
{
    return deframer->prefix_len == 0;
}

void deframer_free(struct deframer *deframer);
