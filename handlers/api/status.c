#include "handlers/api/status.h"

#include "base/emit.h"
#include "config.h"
#include "handlers/api/metrics.h"
#include "handlers/api/params.h"

enum { COOKIE_SECONDS = 30 * 24 * 3600 }; /* as the login form says */

static enum outcome ui_config(struct request *req)
{
    const struct app *app = req->context;
    struct buffer *out = reply_json(req);
    emit_object(out, NULL);
    emit_bool(out, "enable_debugger", app->settings->enable_debugger);
    emit_object_end(out);
    return DONE;
}

static enum outcome info(struct request *req)
{
    const struct app *app = req->context;
    struct buffer *out = reply_json(req);
    emit_object(out, NULL);
    emit_string(out, "version", PACKAGE_VERSION);
    emit_string(out, "logdir", app->settings->logdir);
    emit_bool(out, "has_token", app->settings->access.token.len);
    if (app->grpc) {
        emit_object(out, "debugger");
        emit_string(out, "host", address_host(&app->debugger_address).text);
        emit_int(out, "port", app->debugger_address.port);
        emit_object_end(out);
    } else {
        emit_null(out, "debugger");
    }
    emit_object_end(out);
    return DONE;
}

static enum outcome list_routes(struct request *req)
{
    static const char *const verbs[] = { "GET", "POST", "PUT", "DELETE" };
    const struct app *app = req->context;
    struct buffer *out = reply_json(req);
    emit_object(out, NULL);
    emit_array(out, "routes");
    VECTOR_FOREACH (mounted, http_routes(app->http)) {
        const struct route_table *table = mounted->table;
        for (const struct route *route = table->routes; route < table->routes + table->count; route++)
            emit_format(out, NULL, "%s %s%s", verbs[route->method], table->prefix ? table->prefix : "",
                        route->pattern);
    }
    emit_array_end(out);
    emit_object_end(out);
    return DONE;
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
    reply_header(req, "Set-Cookie",
                 ACCESS_COOKIE_PREFIX "-%u=%.*s; Max-Age=%d; Path=%s/; HttpOnly; SameSite=Strict%s",
                 app->http_address.port, SPAN_ARGS(token), seconds, app->settings->url_path_prefix,
                 is_https ? "; Secure" : "");
}

static enum outcome login(struct request *req)
{
    const struct app *app = req->context;
    const struct access *access = &app->settings->access;
    struct fields body = { body_object(req, &BAD_VALUE), &BAD_VALUE, &req->error };
    struct span token = { 0 };
    if (!body.json || !field_string(body, "token", &token))
        return FAILED;
    if (access->token.len) {
        if (!access_token_is(access, span_trim(token)))
            return error_set(&req->error, &NOT_AUTHORISED, "that is not this server's token");
        set_cookie(req, access->token, COOKIE_SECONDS);
    }
    emit_null(reply_json(req), NULL);
    return DONE;
}

static enum outcome logout(struct request *req)
{
    set_cookie(req, SPAN(""), 0);
    emit_null(reply_json(req), NULL);
    return DONE;
}

static const struct route guarded_routes[] = {
    { HTTP_GET, "/v1/mindinsight/ui-config", ui_config },
    { HTTP_GET, "/api/v1/info", info },
    { HTTP_GET, "/api/v1/routes", list_routes },
    { HTTP_GET, "/metrics", serve_metrics },
};

static const struct route open_routes[] = {
    { HTTP_GET, "/healthz", healthz },
    { HTTP_POST, "/api/v1/login", login },
    { HTTP_POST, "/api/v1/logout", logout },
};

static bool open_status(struct app *app, struct error *err)
{
    (void)err;
    static const struct route_table guarded = { "", guarded_routes, COUNT_OF(guarded_routes) };
    static const struct route_table open = { "", open_routes, COUNT_OF(open_routes), .needs_no_token = true };
    http_add_routes(app->http, &open, app);
    http_add_routes(app->http, &guarded, app);
    return true;
}

const struct part STATUS_PART = { open_status };
