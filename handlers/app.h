/* The parts of a running server. Every route and RPC gets this as its context. */
#pragma once

#include "reactor/http.h"
#include "reactor/loop.h"
#include "server/settings.h"

struct app {
    const struct settings *settings;
    struct loop *loop;
    struct http *http;
    struct grpc *grpc; /* NULL when the debugger port is off */
    struct address http_address, debugger_address;

    struct debugger *debugger;

    struct runs *runs;

    struct profiler *profiler;
};

/* A subject of the server: `open` builds its store and adds its routes; `close` frees it, after every
 * request has ended. main.c lists them. */
struct part {
    bool (*open)(struct app *app, struct error *err);
    void (*close)(struct app *app); /* may be NULL */
};
