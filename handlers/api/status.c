/* What the server says of itself: its configuration, health and routes, and signing in to it. */
#include "handlers/api/routes.h"

#include <limits.h>
#include <unistd.h>

#include "base/emit.h"
#include "config.h"
#include "streams/jobs/mirror.h"

enum { COOKIE_SECONDS = 30 * 24 * 3600 }; /* as the login form says */

static enum outcome info(struct request *req)
{
    const struct app *app = req->context;
    struct buffer *out = reply_begin(req);
    emit_string(out, "version", PACKAGE_VERSION);
    emit_string(out, "logdir", app->logdir);
    emit_bool(out, "has_token", app->access->token.len);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    emit_object(out, "history");
    emit_string(out, "host", host);
    emit_string(out, "folder", app->mirror->history.folder);
    emit_uint(out, "size", app->mirror->history.size);
    emit_object_end(out);
    if (app->grpc) {
        emit_object(out, "debugger");
        emit_string(out, "host", address_host(&app->debugger_address).text);
        emit_int(out, "port", app->debugger_address.port);
        emit_object_end(out);
    } else {
        emit_null(out, "debugger");
    }
    return reply_end(req);
}

static enum outcome healthz(struct request *req)
{
    buffer_add(reply_body(req, "text/plain; charset=utf-8"), SPAN("ok\n"));
    return DONE;
}

/* Cookies ignore ports, so the name keeps two servers on one machine apart. */
static void set_cookie(struct request *req, struct span token, int seconds)
{
    const struct app *app = req->context;
    bool is_https = span_starts_with(request_header(req, "origin"), SPAN("https://"));
    reply_header(
        req, "Set-Cookie", ACCESS_COOKIE_PREFIX "-%u=%.*s; Max-Age=%d; Path=%s/; HttpOnly; SameSite=Strict%s",
        app->http_address.port, SPAN_ARGS(token), seconds, app->url_path_prefix, is_https ? "; Secure" : "");
}

static enum outcome login(struct request *req)
{
    const struct app *app = req->context;
    const struct access *access = app->access;
    if (access->token.len) {
        if (!access_token_is(access, span_trim(parameter_text(req, "token"))))
            return error_set(&req->error, &NOT_AUTHORISED, "that is not this server's token");
        set_cookie(req, access->token, COOKIE_SECONDS);
    }
    return DONE;
}

static enum outcome logout(struct request *req)
{
    set_cookie(req, SPAN(""), 0);
    return DONE;
}

static const struct route guarded_routes[] = {
    { HTTP_GET, "/api/v1/info", info, "Describes the server.", "version logdir has_token history debugger" },
};

const struct route_table STATUS_ROUTES = { "", ROUTES(guarded_routes), "The server" };

/* clang-format off */
static const struct route open_routes[] = {
    { HTTP_GET, "/healthz", healthz, "Says `ok`, from the event loop.", "text/plain" },
    { HTTP_POST, "/api/v1/login", login, "Sets the cookie that stands for the token, for 30 days.", NULL,
      PARAMETERS({ "token", TAKES_TEXT, NULL, "The server's token." }) },
    { HTTP_POST, "/api/v1/logout", logout, "Removes that cookie." },
};
/* clang-format on */

const struct route_table OPEN_ROUTES = { "", ROUTES(open_routes), "The server", .needs_no_token = true };
