/* Who may talk to the server. docs/security.md gives the reasons. */
#pragma once

#include "base/vector.h"
#include "reactor/address.h"
#include "reactor/request.h"

#define ACCESS_COOKIE_PREFIX "stepscope-token"

struct access {
    struct span token;         /* with none, only the server's own user gets in */
    bool admits_anyone;        /* unless there is a token */
    VECTOR(struct span) hosts; /* names that the server may be called by, besides loopback's */
    bool is_public;            /* it listens beyond loopback, so any literal address may be its own */
    VECTOR(struct network) trusted_jobs; /* these need no token on the debugger port */
};

extern const struct error_kind NOT_AUTHORISED;

void access_free(struct access *access);

/* Refuses what a page of another site can make a browser send. */
bool access_check_site(const struct access *access, struct request *req);

/* Whether whoever has just connected may do without a token. */
bool access_trusts(const struct access *access, int fd);

/* For the requests and calls of a connection that is not trusted. */
bool access_check_token(const struct access *access, struct request *req);
bool access_check_job(const struct access *access, struct span authorization, const struct address *peer,
                      struct error *err);

/* A new secret that will do as a token. */
struct token {
    char text[33];
};

struct token access_make_token(void);

/* Takes the same time wherever the two differ. */
bool access_token_is(const struct access *access, struct span offered);
