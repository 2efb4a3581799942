#include "reactor/access.h"

#include <stdio.h>
#include <unistd.h>

#include "reactor/peer.h"

const struct error_kind NOT_AUTHORISED = { 401, "50545401" };
static const struct error_kind FOREIGN_SITE = { 403, "50545403" };
static const struct error_kind OTHER_USER = { 403, "50545407" };

void access_free(struct access *access)
{
    VECTOR_FREE(&access->hosts);
    VECTOR_FREE(&access->trusted_jobs);
}

static struct span without_port(struct span authority)
{
    struct span host, port;
    return span_split_last(authority, ':', &host, &port) && !span_ends_with(port, SPAN("]")) ? host
                                                                                             : authority;
}

static bool is_listed(const struct access *access, struct span authority)
{
    return VECTOR_ANY(name, &access->hosts,
                      span_equal_nocase(*name, authority) ||
                          span_equal_nocase(*name, without_port(authority)));
}

/* Any other name may be one that an attacker's DNS points at this machine. */
static bool is_our_host(const struct access *access, struct span authority)
{
    struct span host = without_port(authority);
    struct address address;
    if (address_parse(host, &address) && (access->is_public || address_is_loopback(&address)))
        return true;
    return span_equal_nocase(host, SPAN("localhost")) || is_listed(access, authority);
}

/* A proxy may rewrite Host, so a listed name is our origin too. Another port of localhost is not. */
static bool is_our_origin(const struct access *access, struct span origin, struct span host)
{
    return (span_skip(&origin, SPAN("http://")) || span_skip(&origin, SPAN("https://"))) &&
           (span_equal_nocase(origin, host) || is_listed(access, origin));
}

/* An image or script tag sends no Origin. A link from another site is fine. */
static bool is_embedded_elsewhere(const struct request *req)
{
    struct span site = request_header(req, "sec-fetch-site");
    return (span_is(site, "cross-site") || span_is(site, "same-site")) &&
           !(req->method == HTTP_GET && span_is(request_header(req, "sec-fetch-dest"), "document"));
}

bool access_check_site(const struct access *access, struct request *req)
{
    struct span host = req->host, origin = request_header(req, "origin");
    if (host.ptr && !is_our_host(access, host))
        return error_set(&req->error, &FOREIGN_SITE,
                         "this server is not known as %.*s; --allow-host adds a name", SPAN_ARGS(host));
    if (origin.ptr && !is_our_origin(access, origin, host))
        return error_set(&req->error, &FOREIGN_SITE,
                         "pages from %.*s may not use this server; --allow-host adds a name",
                         SPAN_ARGS(origin));
    return !is_embedded_elsewhere(req) ||
           error_set(&req->error, &FOREIGN_SITE, "other sites may not use this server");
}

bool access_token_is(const struct access *access, struct span offered)
{
    volatile unsigned char difference = offered.len != access->token.len;
    for (size_t i = 0; i < offered.len && access->token.len; i++)
        difference |= (unsigned char)(offered.ptr[i] ^ access->token.ptr[i % access->token.len]);
    return !difference;
}

static bool bears_token(const struct access *access, struct span authorization)
{
    struct span scheme = span_cut(&authorization, ' ');
    return span_equal_nocase(scheme, SPAN("bearer")) && access_token_is(access, span_trim(authorization));
}

static bool has_token_cookie(const struct access *access, struct span cookies)
{
    while (cookies.ptr) {
        struct span value = span_trim(span_cut(&cookies, ';')), name = span_cut(&value, '=');
        if (span_starts_with(name, SPAN(ACCESS_COOKIE_PREFIX)) && access_token_is(access, value))
            return true;
    }
    return false;
}

bool access_trusts(const struct access *access, int fd)
{
    return !access->token.len && (access->admits_anyone || peer_is_own_user(fd));
}

static bool refuse_other_user(struct error *err)
{
    return error_set(err, &OTHER_USER,
                     "this server admits only the user who started it; with --token-file it admits others");
}

bool access_check_token(const struct access *access, struct request *req)
{
    if (!access->token.len)
        return refuse_other_user(&req->error);
    return bears_token(access, request_header(req, "authorization")) ||
           has_token_cookie(access, request_header(req, "cookie")) ||
           error_set(&req->error, &NOT_AUTHORISED,
                     "this server needs its token: give --token-file or STEPSCOPE_TOKEN");
}

bool access_check_job(const struct access *access, struct span authorization, const struct address *peer,
                      struct error *err)
{
    VECTOR_FOREACH (network, &access->trusted_jobs)
        if (address_is_in_network(network, peer))
            return true;
    if (!access->token.len)
        return refuse_other_user(err);
    return bears_token(access, authorization) ||
           error_set(err, &NOT_AUTHORISED,
                     "a job at %s sent no valid token: set STEPSCOPE_TOKEN, or name it with --allow-job-from",
                     address_host(peer).text);
}

struct token access_make_token(void)
{
    struct token token;
    unsigned char secret[sizeof token.text / 2];
    if (getentropy(secret, sizeof secret) != 0)
        abort();
    for (size_t i = 0; i < sizeof secret; i++)
        snprintf(token.text + 2 * i, 3, "%02x", secret[i]);
    return token;
}
