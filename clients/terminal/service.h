/* The server that a tool talks to: one that is running, or a private one that ends with the tool.
 *
 * Each way of opening it fills the whole struct. Call service_close afterwards, even after a failure. */
#pragma once

#include <sys/types.h>

#include "clients/terminal/api.h"

#define SERVICE_PROBE_SECONDS 2.0 /* for the first answer of a server that is running already */

struct service {
    struct api api;
    json_t *info;     /* the reply to /api/v1/info */
    pid_t pid;        /* of a private server, else 0 */
    int lifeline;     /* a private server stops when this pipe closes, however the tool ends */
    char *scratch;    /* see service_scratch */
    char *token_file; /* of a private server that has a token */
};

/* The server at `url`. With NULL, that in STEPSCOPE_SERVER, or else this machine's at the default port. */
bool service_connect(struct service *service, const char *url, const char *token_file, struct error *err);

/* A private server for `logdir`, or for no folder if that is NULL. It keeps nothing afterwards. */
bool service_start(struct service *service, const char *logdir, struct error *err);

/* A server for a job. `wish` is a URL or "private"; with neither that nor STEPSCOPE_SERVER, it is our own
 * at the default port if that takes jobs. A private one stands in for any that cannot be reached. */
bool service_for_job(struct service *service, const char *wish, const char *token_file, struct error *err);

/* The server whose history a job of this user is in, or else a private one on the default workspace's. `wish`
 * is as above, and a `workspace` outranks it. Each may be NULL. */
bool service_for_history(struct service *service, const char *wish, const char *workspace,
                         const char *token_file, struct error *err);

/* Whether the server's history is a folder of our own on this machine. */
bool service_is_near(const struct service *service);

/* A private server's workspace goes with it, so it is given a link to the real history. */
void service_show_history(struct service *service, const char *folder);

enum { SESSION_ID_SIZE = 24 };

/* A private server with these dumps open, wherever they lie. It gives each one's session. */
bool service_start_with_dumps(struct service *service, const char *const *folders, size_t count,
                              char ids[][SESSION_ID_SIZE], struct error *err);

/* An empty folder of our own, which service_close removes with its content. */
const char *service_scratch(struct service *service, struct error *err);

void service_close(struct service *service);
