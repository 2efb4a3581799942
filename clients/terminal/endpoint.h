/* A server's address, and the targets of requests to it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct endpoint {
    char host[256]; /* an IPv6 address has no brackets here */
    int port;
    char authority[272]; /* host and port, as in a Host header */
    char prefix[256];    /* "" or "/some/path" */
    char session[24];    /* from a page's address that ends in #/debug/ID, else "" */
    char job[24];        /* from one with #/jobs/ID or ?id=ID, else "" */
};

/* Reads [http://]HOST[:PORT][/PREFIX][#FRAGMENT]. */
bool endpoint_parse(struct endpoint *endpoint, const char *text, struct error *err);

/* Like printf, for %s, %d, %lld, %zu and %g alone. Every argument is percent-encoded; a NULL string is
 * empty, which the server takes for an absent parameter. */
PRINTF_LIKE(2, 0) void endpoint_vformat(struct buffer *target, const char *format, va_list arguments);
PRINTF_LIKE(2, 3) void endpoint_format(struct buffer *target, const char *format, ...);
