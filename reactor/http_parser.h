/* Bytes to requests (RFC 9112), with no socket in sight. Anything ambiguous is refused, so that a proxy
 * in front can never disagree with us about where a request ends. */
#pragma once

#include "reactor/request.h"

#define HTTP_MAX_HEAD (256 * KIB)
#define HTTP_MAX_BODY (4 * MIB)

extern const struct error_kind BODY_TOO_LARGE;

/* All zeros is ready for a request. */
struct http_parser {
    enum {
        READING_HEAD,
        READING_BODY,
        READING_CHUNK_SIZE,
        READING_CHUNK_END,
        READING_TRAILERS,
        READ_ALL
    } stage;
    struct buffer line; /* the head, or a line of chunk framing, so far */
    struct buffer body;
    size_t body_left; /* of the body, or of the current chunk */
    bool is_chunked;

    /* Known once the head is read. */
    bool is_head_request;
    bool keeps_alive;
    bool expects_continue;
};

/* Takes what belongs to this request from the front of `input`, and fills `req`. */
enum outcome http_parser_feed(struct http_parser *parser, struct span *input, struct request *req);
void http_parser_free(struct http_parser *parser);
