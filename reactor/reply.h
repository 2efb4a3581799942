/* An HTTP reply: what a handler has written, and sending it as the socket drains. */
#pragma once

#include "base/blob.h"
#include "base/buffer.h"
#include "base/error.h"

/* All zeros is an empty 200. */
struct reply {
    int status;
    const char *type;
    struct buffer headers; /* whole lines */
    bool sets_caching, sets_policy;

    struct buffer body;
    struct blob *blob;
    bool has_file;
    int fd;
    uint64_t file_offset, file_length;

    struct span unsent[3]; /* the head, the body and the blob */
};

enum reply_progress { REPLY_SENT, REPLY_BLOCKED, REPLY_BROKEN };

/* Replaces whatever was written. */
void reply_set_error(struct reply *reply, const struct error *err);

/* Writes the head. Nothing may be added afterwards. */
void reply_seal(struct reply *reply, bool keeps_alive, bool omit_body);

/* Sends a bounded amount. */
enum reply_progress reply_send(struct reply *reply, int socket);

void reply_free(struct reply *reply);
