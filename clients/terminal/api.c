#include "clients/terminal/api.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "clients/terminal/member.h"
#include "clients/terminal/response.h"
#include "clients/terminal/signals.h"
#include "reactor/peer.h"

#define PATIENCE_SECONDS 40.0
#define CONNECT_SECONDS 5.0
#define JSON_REPLY_BYTES GIB

const struct error_kind API_UNREACHABLE = { 502, "" };
const struct error_kind API_REFUSED = { 400, "" };
const struct error_kind API_INTERRUPTED = { 499, "" };

static bool read_token(struct api *api, const char *token_file, struct error *err)
{
    char content[sizeof api->token + 8];
    struct span token = span_of(getenv("STEPSCOPE_TOKEN"));
    if (token_file) {
        FILE *file = fopen(token_file, "re"); /* may be a pipe, as from <(pass show stepscope) */
        if (!file)
            return error_from_errno(err, "read the token in", token_file);
        token = span_without_mark((struct span){ content, fread(content, 1, sizeof content, file) });
        fclose(file);
    }
    token = span_trim(token);
    bool usable = token.len < sizeof api->token && (token.len || !token_file);
    for (size_t i = 0; i < token.len; i++)
        usable &= (unsigned char)token.ptr[i] >= ' ';
    if (!usable)
        return error_set(err, &BAD_VALUE, "the token in %s must be one line of 1 to %zu bytes",
                         token_file ? token_file : "STEPSCOPE_TOKEN", sizeof api->token - 1);
    snprintf(api->token, sizeof api->token, "%.*s", SPAN_ARGS(token));
    return true;
}

bool api_init(struct api *api, const char *url, const char *token_file, struct error *err)
{
    *api = (struct api){ .patience = PATIENCE_SECONDS, .socket = -1 };
    return endpoint_parse(&api->endpoint, url, err) && read_token(api, token_file, err);
}

struct api api_clone(const struct api *api)
{
    struct api clone = *api;
    clone.socket = -1;
    return clone;
}

void api_disconnect(struct api *api)
{
    if (api->socket >= 0)
        close(api->socket);
    api->socket = -1;
}

static bool unreachable(struct api *api, const char *reason, struct error *err)
{
    api_disconnect(api);
    return error_set(err, &API_UNREACHABLE, "cannot reach the server at %s: %s", api->endpoint.authority,
                     reason);
}

static bool wait_for_socket(struct api *api, short events, double seconds, struct error *err)
{
    for (double deadline = clock_steady() + seconds; seconds > 0; seconds = deadline - clock_steady()) {
        bool is_signalled = signals_pending(SIGINT) || signals_pending(SIGTERM) || signals_pending(SIGHUP);
        double grace = api->heeds_signals_after - clock_steady();
        if (is_signalled && grace <= 0) {
            api_disconnect(api);
            return error_set(err, &API_INTERRUPTED, "interrupted");
        }
        double longest = is_signalled ? MIN(seconds, grace) : seconds;
        struct pollfd waits[] = { { api->socket, events }, { signals_descriptor(), POLLIN } };
        if (poll(waits, COUNT_OF(waits), (int)MIN(longest * 1000 + 1, 1e9)) > 0 && waits[0].revents)
            return true;
        signals_drain();
    }
    return unreachable(api, "it does not answer", err);
}

static bool connect_to(struct api *api, const struct addrinfo *address, struct error *err)
{
    api->socket = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (api->socket < 0 ||
        (connect(api->socket, address->ai_addr, address->ai_addrlen) && errno != EINPROGRESS))
        return unreachable(api, strerror(errno), err);
    if (!wait_for_socket(api, POLLOUT, MIN(CONNECT_SECONDS, api->patience), err))
        return false;
    int failure = 0;
    getsockopt(api->socket, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){ sizeof failure });
    setsockopt(api->socket, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    if (failure)
        return unreachable(api, strerror(failure), err);
    return !api->must_be_own || peer_is_own_user(api->socket) ||
           unreachable(api, "it is not yours; to use another user's server, name it in STEPSCOPE_SERVER",
                       err);
}

static bool ensure_connected(struct api *api, struct error *err)
{
    /* An idle connection is readable only once the server has closed it. */
    if (api->socket >= 0 && poll(&(struct pollfd){ api->socket, POLLIN }, 1, 0) == 0)
        return true;
    api_disconnect(api);
    char port[8];
    snprintf(port, sizeof port, "%d", api->endpoint.port);
    struct addrinfo *addresses, hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    int failure = getaddrinfo(api->endpoint.host, port, &hints, &addresses);
    if (failure)
        return unreachable(api, gai_strerror(failure), err);
    for (struct addrinfo *address = addresses; address && !connect_to(api, address, err);)
        address = address->ai_next;
    freeaddrinfo(addresses);
    return api->socket >= 0;
}

static bool send_all(struct api *api, struct span bytes, struct error *err)
{
    while (bytes.len) {
        ssize_t sent = send(api->socket, bytes.ptr, bytes.len, MSG_NOSIGNAL);
        if (sent >= 0)
            span_take(&bytes, (size_t)sent);
        else if (errno != EAGAIN)
            return unreachable(api, strerror(errno), err);
        else if (!wait_for_socket(api, POLLOUT, api->patience, err))
            return false;
    }
    return true;
}

/* Frees `target`. */
static bool send_request(struct api *api, const char *verb, struct buffer *target, const char *body,
                         struct error *err)
{
    struct buffer request = { 0 };
    buffer_format(&request, "%s %s%s", verb, api->endpoint.prefix, buffer_string(target));
    buffer_free(target);
    buffer_format(&request, " HTTP/1.1\r\nHost: %s\r\n", api->endpoint.authority);
    if (*api->token)
        buffer_format(&request, "Authorization: Bearer %s\r\n", api->token);
    if (body)
        buffer_format(&request, "Content-Type: application/json\r\nContent-Length: %zu\r\n", strlen(body));
    buffer_format(&request, "\r\n%s", body ? body : "");
    api->status = 0;
    api->code[0] = '\0';
    bool sent = ensure_connected(api, err) && send_all(api, buffer_span(&request), err);
    buffer_free(&request);
    return sent;
}

static bool receive_some(struct api *api, struct response *response, struct error *err)
{
    char bytes[64 * KIB];
    if (!wait_for_socket(api, POLLIN, api->patience, err))
        return false;
    ssize_t count = recv(api->socket, bytes, sizeof bytes, 0);
    if (count < 0)
        return errno == EAGAIN || unreachable(api, strerror(errno), err);
    if (count == 0)
        return response_end(response) || unreachable(api, "it closed the connection", err);
    if (!response_feed(response, (struct span){ bytes, (size_t)count }))
        return unreachable(api, "its answer is not HTTP", err);
    return response->body.len <= JSON_REPLY_BYTES || unreachable(api, "its answer is over 1 GiB", err);
}

static json_t *parse_body(const struct response *response)
{
    struct span body = buffer_span(&response->body);
    json_error_t fault;
    json_t *json = json_loadb(body.ptr, body.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, &fault);
    if (!json && json_error_code(&fault) == json_error_numeric_overflow) /* a uint64 */
        json =
            json_loadb(body.ptr, body.len, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
    return json;
}

static bool refused(struct api *api, const struct response *response, struct error *err)
{
    json_t *reply = parse_body(response);
    snprintf(api->code, sizeof api->code, "%s", member_text(reply, "error_code"));
    if (api->status == 401)
        error_describe(err, &API_REFUSED, "the server at %s %s: set STEPSCOPE_TOKEN or give --token-file",
                       api->endpoint.authority, *api->token ? "wants another token" : "wants a token");
    else if (*member_text(reply, "error_msg"))
        error_describe(err, &API_REFUSED, "%s", member_text(reply, "error_msg"));
    else
        error_describe(err, &API_REFUSED, "the server at %s answered with HTTP status %d",
                       api->endpoint.authority, api->status);
    json_decref(reply);
    return false;
}

/* With `into`, a good reply's body goes there and is not kept. */
static bool receive(struct api *api, struct response *response, FILE *into, struct error *err)
{
    while (response->stage != RESPONSE_DONE) {
        if (!receive_some(api, response, err))
            return false;
        if (!into || response->status != 200 || !response->body.len)
            continue;
        if (fwrite(response->body.data, response->body.len, 1, into) != 1) {
            error_from_errno(err, "write", "the download");
            api_disconnect(api);
            return false;
        }
        response->body.len = 0;
    }
    if (response->closes)
        api_disconnect(api);
    api->status = response->status;
    return response->status == 200 || refused(api, response, err);
}

json_t *api_finish(struct api *api, struct error *err)
{
    struct response response = { 0 };
    json_t *reply = NULL;
    if (receive(api, &response, NULL, err) && !(reply = parse_body(&response)))
        unreachable(api, "its answer is not JSON", err);
    response_free(&response);
    return reply;
}

#define FORMAT_TARGET(buffer, format)                \
    do {                                             \
        va_list arguments;                           \
        va_start(arguments, format);                 \
        endpoint_vformat(buffer, format, arguments); \
        va_end(arguments);                           \
    } while (0)

bool api_begin(struct api *api, struct error *err, const char *format, ...)
{
    struct buffer target = { 0 };
    FORMAT_TARGET(&target, format);
    return send_request(api, "GET", &target, NULL, err);
}

json_t *api_get_target(struct api *api, struct buffer *target, struct error *err)
{
    return send_request(api, "GET", target, NULL, err) ? api_finish(api, err) : NULL;
}

json_t *api_get(struct api *api, struct error *err, const char *format, ...)
{
    struct buffer target = { 0 };
    FORMAT_TARGET(&target, format);
    return api_get_target(api, &target, err);
}

json_t *api_delete(struct api *api, struct error *err, const char *format, ...)
{
    struct buffer target = { 0 };
    FORMAT_TARGET(&target, format);
    return send_request(api, "DELETE", &target, NULL, err) ? api_finish(api, err) : NULL;
}

json_t *api_post(struct api *api, json_t *body, struct error *err, const char *format, ...)
{
    char *text = json_dumps(body, JSON_COMPACT);
    json_decref(body);
    if (!text) /* json_pack gives NULL for such text */
        return error_null(err, &BAD_VALUE, "a name in the request is not UTF-8");
    struct buffer target = { 0 };
    FORMAT_TARGET(&target, format);
    bool sent = send_request(api, "POST", &target, text, err);
    free(text);
    return sent ? api_finish(api, err) : NULL;
}

bool api_download_target(struct api *api, struct buffer *target, FILE *into, struct error *err)
{
    struct response response = { 0 };
    bool received = send_request(api, "GET", target, NULL, err) && receive(api, &response, into, err);
    response_free(&response);
    return received;
}

bool api_download(struct api *api, FILE *into, struct error *err, const char *format, ...)
{
    struct buffer target = { 0 };
    FORMAT_TARGET(&target, format);
    return api_download_target(api, &target, into, err);
}
