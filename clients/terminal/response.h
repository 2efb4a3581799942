/* Reads an HTTP/1.1 response from bytes as they arrive. */
#pragma once

#include "base/buffer.h"

enum response_stage {
    RESPONSE_STATUS,
    RESPONSE_HEADERS,
    RESPONSE_SIZED_BODY,
    RESPONSE_BODY_TO_CLOSE,
    RESPONSE_CHUNK_SIZE,
    RESPONSE_CHUNK,
    RESPONSE_CHUNK_END,
    RESPONSE_TRAILERS,
    RESPONSE_DONE,
};

/* All zeros is a response of which nothing has come. */
struct response {
    enum response_stage stage;
    int status;
    bool chunked, sized, closes;
    uint64_t remaining; /* of the body or the chunk */
    struct buffer line;
    struct buffer body; /* the reader may empty it between feeds */
};

/* False if the bytes are not HTTP. */
bool response_feed(struct response *response, struct span bytes);

/* The peer has closed the connection. False if that cuts the response short. */
bool response_end(struct response *response);

void response_free(struct response *response);
