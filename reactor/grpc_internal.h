/* What grpc.c, which has the connections, and grpc_stream.c, which has the calls, know of each other. */
#pragma once

#include <nghttp2/nghttp2.h>
#include <sys/queue.h>

#include "reactor/grpc.h"

#define GRPC_READ_BYTES (256 * KIB)

struct grpc_connection {
    struct grpc *grpc;
    int fd;
    uint64_t number;
    struct address peer;
    bool is_trusted;
    nghttp2_session *session;
    struct alarm *readable, *writable;
    struct buffer output;
    /* nghttp2 closes no streams when a connection dies, so we keep our own list. */
    LIST_HEAD(, grpc_stream) streams;
    bool has_called; /* it has made a call that was let in */
    bool compresses;
    TAILQ_ENTRY(grpc_connection) in_server;
};

struct grpc {
    struct loop *loop;
    const struct grpc_settings *settings;
    struct listener *listener;
    nghttp2_session_callbacks *callbacks;
    TAILQ_HEAD(, grpc_connection) connections; /* the oldest first */
    uint64_t last_number;
    size_t assembled_bytes; /* of messages that have partly arrived */
    struct grpc_stats stats;
    char input[GRPC_READ_BYTES];
};

/* Sends what has been submitted, and may close the connection. Never from inside an nghttp2 callback. */
void grpc_connection_flush(struct grpc_connection *connection);

void grpc_stream_set_callbacks(nghttp2_session_callbacks *callbacks);
void grpc_stream_refuse_all(struct grpc_connection *connection);
void grpc_stream_free_all(struct grpc_connection *connection);
