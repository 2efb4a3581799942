/* One gRPC call, as its handler sees it. The client sends any number of messages and gets one. */
#pragma once

#include "reactor/address.h"
#include "reactor/request.h"

struct call {
    const struct rpc *rpc;
    void *context;               /* as in the server's settings */
    struct name_values metadata; /* the headers that are not gRPC's own, as sent */
    uint64_t connection;         /* a number that no other connection has had */
    const struct address *peer;

    struct span message; /* for a method with no `receive`: the last message */
    struct buffer reply; /* the reply's message is appended here */

    struct arena arena; /* released however the call ends, a cancellation included */
    struct error error;
    void *state; /* the handler's own; NULL at first */
};

struct rpc {
    const char *path; /* "/package.Service/Method" */
    /* Runs once the client has sent everything, and again after AGAIN or PARKED. */
    enum outcome (*finish)(struct call *);
    /* At most one of these. After false the rest of the stream is dropped, and the call fails. */
    bool (*receive)(struct call *, struct span message);
    bool (*receive_piece)(struct call *, struct span piece, bool ends_message); /* with no copy */
};

struct service {
    const struct rpc *rpcs;
    size_t count;
    /* Writes the reply of a call whose handler failed. */
    void (*refuse)(struct call *);
    void (*disconnected)(void *context, uint64_t connection);
};

/* Waits in the line, for as long as it takes. */
enum outcome call_park(struct call *call, struct task_line *waiters);
