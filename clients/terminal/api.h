/* Blocking calls to a stepscope server, on one kept-alive connection.
 *
 * A target is written as for endpoint_vformat, without the server's prefix:
 *     api_get(api, err, "/api/v1/sessions/%s/hits?rank=%d", session, rank)
 * The caller owns a JSON result; NULL is a failure. If the program catches SIGINT, SIGTERM or SIGHUP
 * (signals.h), each ends a wait with API_INTERRUPTED, and its note is left for the caller to take. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "clients/terminal/endpoint.h"

extern const struct error_kind API_UNREACHABLE; /* no connection, no answer in time, or not our protocol */
extern const struct error_kind API_REFUSED;     /* the server answered with an error */
extern const struct error_kind API_INTERRUPTED;

struct api {
    struct endpoint endpoint;
    char token[1024];
    bool must_be_own; /* nobody named this server, so nothing is sent to it unless our own user runs it */
    double patience;  /* seconds of silence after which a call fails; longer than a long poll by default */
    double heeds_signals_after; /* on the steady clock: until then they do not end a wait */
    int socket;                 /* -1 while not connected */
    int status;                 /* of the last reply */
    char code[24];              /* its error_code, or "" */
};

/* Connects only when called upon. The token is in `token_file` or, if that is NULL, STEPSCOPE_TOKEN. */
bool api_init(struct api *api, const char *url, const char *token_file, struct error *err);

/* Another connection to the same server. */
struct api api_clone(const struct api *api);

/* Drops the connection and any call begun on it. The next call makes a new one. */
void api_disconnect(struct api *api);

PRINTF_LIKE(3, 4) json_t *api_get(struct api *api, struct error *err, const char *format, ...);
PRINTF_LIKE(3, 4) json_t *api_delete(struct api *api, struct error *err, const char *format, ...);

/* Takes over `body`. */
PRINTF_LIKE(4, 5) json_t *api_post(struct api *api, json_t *body, struct error *err, const char *format, ...);

/* Writes the reply's body to `into` as it arrives. */
PRINTF_LIKE(4, 5) bool api_download(struct api *api, FILE *into, struct error *err, const char *format, ...);

/* The same two for a target that was built in steps. They free it. */
json_t *api_get_target(struct api *api, struct buffer *target, struct error *err);
bool api_download_target(struct api *api, struct buffer *target, FILE *into, struct error *err);

/* A GET in two halves, for a caller that polls `socket` along with other things in between. */
PRINTF_LIKE(3, 4) bool api_begin(struct api *api, struct error *err, const char *format, ...);
json_t *api_finish(struct api *api, struct error *err);
