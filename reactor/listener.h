/* Listening sockets, and accepting from them. */
#pragma once

#include "reactor/address.h"
#include "reactor/loop.h"

/* -1 on failure. */
int listener_bind(const char *host, int port, struct error *err);

/* Raises the limit on open files as far as it goes, and returns it. */
size_t listener_raise_descriptor_limit(void);

/* How many connections a port may have: by itself, and together with another port. */
struct connection_limit {
    size_t own, together;
    const size_t *others; /* may be NULL */
};

static inline bool listener_is_full(const struct connection_limit *limit, size_t open)
{
    return open >= limit->own || (limit->others && open + *limit->others >= limit->together);
}

struct listener;
typedef void listener_callback(void *subject, int fd, const struct address *peer);

/* Takes over the socket. Each accepted one is non-blocking, has no Nagle delay and is kept alive. */
struct listener *listener_new(struct loop *loop, int fd, listener_callback *accepted, void *subject);
void listener_free(struct listener *listener);
