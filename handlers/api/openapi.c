/* The route tables, as a list and as an OpenAPI 3.1 document. docs/api/reference.md is made from these. */
#include "config.h"
#include "handlers/api/long_reply.h"
#include "handlers/api/routes.h"

#define JSON "application/json"

static const char *const VERBS[] = { "GET", "POST", "PUT", "DELETE" };

static json_t *list_of(const char *words, char separator)
{
    json_t *list = json_array();
    for (struct span rest = span_of(words), word; rest.len;) {
        word = span_cut(&rest, separator);
        json_array_append_new(list, json_stringn(word.ptr, word.len));
    }
    return list;
}

static json_t *schema_of(const struct parameter *row)
{
    static const char *const types[] = {
        "string", "string", "integer", "number", "boolean", "array", "object"
    };
    json_t *schema = json_pack("{ss,ss}", "type", types[row->type], "description", row->help);
    if (row->type == TAKES_INTEGER && row->least != INT64_MIN)
        json_object_set_new(schema, "minimum", json_integer(row->least));
    if (row->most)
        json_object_set_new(schema, "maximum", json_integer(row->most));
    if (row->type == TAKES_LIST || row->fallback == REPEATED)
        json_object_update_new(schema, json_pack("{ss,s{ss}}", "type", "array", "items", "type", "string"));
    if (row->type == TAKES_CHOICE) {
        json_t *choices = list_of(row->fallback, '|');
        json_object_update_new(schema,
                               json_pack("{sO,so}", "default", json_array_get(choices, 0), "enum", choices));
    } else if (row->fallback && row->fallback != REQUIRED && row->fallback != REPEATED) {
        json_object_set_new(schema, "default", json_loads(row->fallback, JSON_DECODE_ANY, NULL));
    }
    return schema;
}

/* Writes the path with "{name}" for each ":name", and lists those. */
static json_t *describe_path(struct buffer *path, struct span pattern)
{
    json_t *parameters = json_array();
    for (span_cut(&pattern, '/'); pattern.ptr;) {
        struct span segment = span_cut(&pattern, '/');
        bool is_id = span_skip(&segment, SPAN(":"));
        buffer_format(path, "/%s%.*s%s", is_id ? "{" : "", SPAN_ARGS(segment), is_id ? "}" : "");
        if (!is_id)
            continue;
        json_t *schema = span_is(segment, "job")
                             ? json_pack("{ss,ss}", "type", "string", "pattern", "^[0-9a-f-]+$")
                             : json_pack("{ss,si}", "type", "integer", "minimum", 0);
        json_array_append_new(parameters, json_pack("{ss%,ss,sb,so}", "name", segment.ptr, segment.len, "in",
                                                    "path", "required", true, "schema", schema));
    }
    return parameters;
}

static void describe_parameters(json_t *operation, const struct route_table *table, const struct route *route)
{
    const struct parameter *lists[] = { route->parameters, table->parameters };
    json_t *members = json_object(), *required = json_array();
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct parameter *row = lists[i]; row && row->name; row++) {
            if (!parameter_is_in_body(route->method)) {
                json_array_append_new(json_object_get(operation, "parameters"),
                                      json_pack("{ss,ss,ss,sb,sb,so}", "name", row->name, "in", "query",
                                                "description", row->help, "required",
                                                row->fallback == REQUIRED, "allowEmptyValue", true, "schema",
                                                schema_of(row)));
                continue;
            }
            json_object_set_new(members, row->name, schema_of(row));
            if (row->fallback == REQUIRED)
                json_array_append_new(required, json_string(row->name));
        }
    }
    json_t *body = json_pack("{sb,s{s{s{ss,so,so,sb}}}}", "required", json_array_size(required) > 0,
                             "content", JSON, "schema", "type", "object", "properties", members, "required",
                             required, "additionalProperties", false);
    if (json_object_size(members))
        json_object_set(operation, "requestBody", body);
    json_decref(body);
}

static json_t *describe_reply(const char *description, const char *reply)
{
    json_t *content = !reply               ? json_pack("{s{s{ss}}}", JSON, "schema", "type", "null")
                      : strchr(reply, '/') ? json_pack("{s{}}", reply)
                                           : json_pack("{s{s{ss,so}}}", JSON, "schema", "type", "object",
                                                       "required", list_of(reply, ' '));
    return json_pack("{ss,so}", "description", description, "content", content);
}

static void describe_route(json_t *paths, const struct route_table *table, const struct route *route)
{
    static const char *const verbs[] = { "get", "post", "put", "delete" };
    char *pattern = xformat("%s%s", table->prefix, route->pattern);
    struct buffer path = { 0 };
    json_t *operation =
        json_pack("{s[s],ss,so,s{so,so}}", "tags", table->subject, "summary", route->help, "parameters",
                  describe_path(&path, span_of(pattern)), "responses", "200",
                  describe_reply("The reply.", route->reply), "default",
                  describe_reply("An error. Its code is stable, and its message is for people.",
                                 "error_code error_msg"));
    describe_parameters(operation, table, route);
    if (table->needs_no_token)
        json_object_set_new(operation, "security", json_array());
    if (!json_object_get(paths, buffer_string(&path)))
        json_object_set_new(paths, buffer_string(&path), json_object());
    json_object_set_new(json_object_get(paths, buffer_string(&path)), verbs[route->method], operation);
    buffer_free(&path);
    free(pattern);
}

static enum outcome send_document(struct request *req)
{
    const struct app *app = req->context;
    json_t *paths = json_object();
    VECTOR_FOREACH (mounted, http_routes(app->http))
        for (size_t i = 0; mounted->table->subject && i < mounted->table->count; i++)
            describe_route(paths, mounted->table, &mounted->table->routes[i]);
    json_t *document =
        json_pack("{ss,s{ss,ss},s[{ss}],s[{},{s[]}],s{s{s{ss,ss}}},so}", "openapi", "3.1.0", "info", "title",
                  PACKAGE_NAME, "version", PACKAGE_VERSION, "servers", "url",
                  *app->url_path_prefix ? app->url_path_prefix : "/", "security", "token", "components",
                  "securitySchemes", "token", "type", "http", "scheme", "bearer", "paths", paths);
    field_emit(reply_json(req), NULL, document);
    json_decref(document);
    return DONE;
}

static void emit_routes(struct request *req, bool as_help)
{
    VECTOR_FOREACH (mounted, http_routes(((const struct app *)req->context)->http)) {
        const struct route_table *table = mounted->table;
        for (const struct route *route = table->routes; route < table->routes + table->count; route++) {
            if (as_help)
                emit_string(reply_json(req), NULL, route->help);
            else
                emit_format(reply_json(req), NULL, "%s %s%s", VERBS[route->method], table->prefix,
                            route->pattern);
        }
    }
}

static enum outcome list_routes(struct request *req)
{
    long_reply_begin(req, "routes");
    emit_routes(req, false);
    emit_array_end(reply_json(req));
    emit_array(reply_json(req), "help");
    emit_routes(req, true);
    return long_reply_end(req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/openapi.json", send_document, "Describes these routes in OpenAPI 3.1.", "openapi info paths" },
    { HTTP_GET, "/routes", list_routes, "Lists every route, MindInsight's too, and its help.", "routes help" },
};
/* clang-format on */

const struct route_table OPENAPI_ROUTES = { "/api/v1", ROUTES(routes), "The server" };
