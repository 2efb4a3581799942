/* The gRPC server: cleartext HTTP/2 with prior knowledge. */
#pragma once

#include "reactor/access.h"
#include "reactor/call.h"
#include "reactor/listener.h"

struct grpc;

struct grpc_stats {
    size_t connections;
    size_t parked;
    uint64_t calls;
    uint64_t refusals;
};

struct grpc_settings {
    struct connection_limit limit;
    const struct access *access;
    const struct service *service;
    void *context;
};

/* Serves the listening socket, which it takes over. The settings must outlive the server. */
struct grpc *grpc_new(struct loop *loop, int listener, const struct grpc_settings *settings);

/* Ends the open calls with UNAVAILABLE, closes every connection and frees the server. */
void grpc_free(struct grpc *grpc);

const struct grpc_stats *grpc_stats(const struct grpc *grpc);
