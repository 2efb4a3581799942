/* HTTP connections, and the life of a request on one: read, handle, perhaps park, send.
 *
 * The sockets are plain events, not evhttp: an idle connection then holds no buffer, a request costs
 * one read and one write, and a parked client's hang-up is simply a read of nothing. */
#include "reactor/http.h"

#include <errno.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/log.h"
#include "reactor/http_parser.h"
#include "reactor/reply.h"

#define IDLE_SECONDS 120   /* between requests */
#define REQUEST_SECONDS 30 /* for a whole request to arrive */
#define STALLED_SECONDS 60 /* for a client to take more of its reply */
#define READ_BYTES (64 * KIB)
#define BUFFERED_BUDGET (512 * MIB) /* requests half read and replies half sent, of all connections */
#define TRIM_EVERY 256              /* connections closed */

static const struct error_kind TOO_SLOW = { 408, "50545408" };
static const struct error_kind UNAVAILABLE = { 503, "50545503" };

struct exchange {
    struct request request;
    struct connection *connection;
    enum { RECEIVING, HANDLING, SENDING, LINGERING } phase;
    struct http_parser parser;
    struct task task;
    bool is_parked;
    struct reply reply;
};

struct connection {
    struct http *http;
    int fd;
    bool is_trusted;
    struct alarm *readable, *writable, *deadline;
    struct exchange *exchange; /* NULL between requests */
    struct buffer pipelined;
    struct task next_request; /* takes up what is pipelined */
    size_t buffered;
    struct connection_list *list;
    TAILQ_ENTRY(connection) in_list;
};

TAILQ_HEAD(connection_list, connection);

struct http {
    struct loop *loop;
    const struct http_settings *settings;
    struct listener *listener;
    route_tables tables;
    struct connection_list handling;
    struct connection_list expendable; /* waiting on their client, the longest first */
    size_t buffered;
    size_t closed;
    struct http_stats stats;
    char input[READ_BYTES];
};

static void move_to(struct connection *connection, struct connection_list *list)
{
    if (connection->list)
        TAILQ_REMOVE(connection->list, connection, in_list);
    if (list)
        TAILQ_INSERT_TAIL(list, connection, in_list);
    connection->list = list;
}

/* Gives the client this long to do its part. */
static void wait_on_client(struct connection *connection, double seconds)
{
    move_to(connection, &connection->http->expendable);
    alarm_set(connection->deadline, seconds);
}

static void set_parked(struct exchange *exchange, bool is_parked)
{
    exchange->connection->http->stats.parked += (size_t)(is_parked - exchange->is_parked);
    exchange->is_parked = is_parked;
}

static void set_buffered(struct connection *connection, size_t bytes)
{
    connection->http->buffered += bytes - connection->buffered;
    connection->buffered = bytes;
}

/* The one way out for a request, whether it was answered, refused or abandoned. */
static void end_exchange(struct connection *connection)
{
    struct exchange *exchange = connection->exchange;
    if (!exchange)
        return;
    task_cancel(&exchange->task);
    set_parked(exchange, false);
    set_buffered(connection, 0);
    arena_release(&exchange->request.arena);
    http_parser_free(&exchange->parser);
    reply_free(&exchange->reply);
    free(exchange);
    connection->exchange = NULL;
}

static void close_connection(struct connection *connection)
{
    struct http *http = connection->http;
    end_exchange(connection);
    task_cancel(&connection->next_request);
    alarm_free(connection->readable);
    alarm_free(connection->writable);
    alarm_free(connection->deadline);
    close(connection->fd);
    buffer_free(&connection->pipelined);
    move_to(connection, NULL);
    free(connection);
    http->stats.connections--;
    if (++http->closed % TRIM_EVERY == 0)
        loop_trim_soon(http->loop);
}

/* Drops the clients that have kept us waiting longest, until the others' buffers fit the budget. */
static void shed_buffers(struct connection *spared)
{
    struct http *http = spared->http;
    for (struct connection *each = TAILQ_FIRST(&http->expendable), *next;
         each && http->buffered - spared->buffered > BUFFERED_BUDGET; each = next) {
        next = TAILQ_NEXT(each, in_list);
        if (each != spared && each->buffered) {
            http->stats.refusals++;
            close_connection(each);
        }
    }
}

/* Sending. Each of these may close the connection. */

/* Closing with input unread would reset the connection, and the client would lose the reply. */
static void linger(struct connection *connection)
{
    connection->exchange->phase = LINGERING;
    shutdown(connection->fd, SHUT_WR);
    alarm_arm(connection->readable);
    wait_on_client(connection, REQUEST_SECONDS);
}

static void finish_sending(struct connection *connection)
{
    const struct http_parser *parser = &connection->exchange->parser;
    if (connection->writable)
        alarm_clear(connection->writable);
    if (parser->stage != READ_ALL) {
        linger(connection);
    } else if (!parser->keeps_alive) {
        close_connection(connection);
    } else {
        end_exchange(connection);
        wait_on_client(connection, IDLE_SECONDS);
        if (connection->pipelined.len)
            task_schedule(&connection->next_request);
        else
            alarm_arm(connection->readable);
    }
}

static void send_some(void *subject)
{
    struct connection *connection = subject;
    struct reply *reply = &connection->exchange->reply;
    switch (reply_send(reply, connection->fd)) {
    case REPLY_SENT:
        finish_sending(connection);
        break;
    case REPLY_BROKEN:
        close_connection(connection);
        break;
    case REPLY_BLOCKED:
        if (!connection->writable)
            connection->writable = alarm_for_descriptor(connection->http->loop, "sending a reply",
                                                        connection->fd, WRITABLE, send_some, connection);
        alarm_arm(connection->writable);
        alarm_clear(connection->readable); /* a client that has half closed still gets all of it */
        wait_on_client(connection, STALLED_SECONDS);
        set_buffered(connection, reply->body.room);
        shed_buffers(connection);
        break;
    }
}

static void send_reply(struct exchange *exchange)
{
    const struct http_parser *parser = &exchange->parser;
    exchange->phase = SENDING;
    reply_seal(&exchange->reply, parser->keeps_alive && parser->stage == READ_ALL, parser->is_head_request);
    send_some(exchange->connection);
}

static void send_error(struct exchange *exchange)
{
    struct request *req = &exchange->request;
    if (!req->error.kind)
        error_set(&req->error, &INTERNAL_FAULT, "the handler failed without saying why");
    log_write(req->error.kind == &INTERNAL_FAULT ? LOG_LEVEL_ERROR : LOG_LEVEL_DEBUG, "%.*s: %s",
              SPAN_ARGS(req->path), req->error.message);
    if (req->error.kind == &OVER_LIMIT)
        exchange->connection->http->stats.refusals++;
    reply_set_error(&exchange->reply, &req->error);
    send_reply(exchange);
}

static void refuse(struct exchange *exchange)
{
    exchange->connection->http->stats.refusals++;
    send_error(exchange);
}

/* Handling. */

static enum outcome call_handler(struct exchange *exchange)
{
    struct request *req = &exchange->request;
    set_parked(exchange, false);
    loop_note_activity(exchange->connection->http->loop, exchange->task.name);
    return !req->table->prepare || req->table->prepare(req) ? req->route->handler(req) : FAILED;
}

static void run_handler(struct task *task)
{
    struct exchange *exchange = container_of(task, struct exchange, task);
    switch (call_handler(exchange)) {
    case FAILED:
        send_error(exchange);
        break;
    case DONE:
        if (exchange->request.table->subject && !exchange->request.route->reply)
            buffer_add(reply_json(&exchange->request), SPAN("null"));
        send_reply(exchange);
        break;
    case AGAIN:
        task_schedule(task);
        break;
    case PARKED:
        break;
    }
}

enum outcome request_park(struct request *req, struct task_line *waiters, double seconds)
{
    struct exchange *exchange = container_of(req, struct exchange, request);
    if (!alarm_is_set(exchange->connection->deadline))
        alarm_set(exchange->connection->deadline, seconds);
    task_wait(&exchange->task, waiters);
    set_parked(exchange, true);
    return PARKED;
}

static void redirect_below_prefix(struct exchange *exchange)
{
    reply_status(&exchange->request, 308);
    reply_header(&exchange->request, "Location", "%s/", exchange->connection->http->settings->path_prefix);
    send_reply(exchange);
}

static void route(struct exchange *exchange)
{
    struct http *http = exchange->connection->http;
    struct request *req = &exchange->request;
    bool is_ours =
        span_skip(&req->path, span_of(http->settings->path_prefix)) ||
        error_set(&req->error, &NO_SUCH_ROUTE, "this server is at %s/", http->settings->path_prefix);
    bool is_found = is_ours && req->path.len && route_find(&http->tables, req);
    if (is_ours && !req->path.len) {
        redirect_below_prefix(exchange);
    } else if (is_found && !req->table->needs_no_token && !exchange->connection->is_trusted &&
               !access_check_token(http->settings->access, req)) {
        refuse(exchange);
    } else if (!is_found || !route_admit(req)) {
        send_error(exchange);
    } else {
        exchange->task.name = *req->route->pattern ? req->route->pattern : req->table->prefix;
        run_handler(&exchange->task);
    }
}

static void dispatch(struct exchange *exchange)
{
    struct connection *connection = exchange->connection;
    struct http *http = connection->http;
    struct request *req = &exchange->request;
    http->stats.requests++;
    exchange->phase = HANDLING;
    move_to(connection, &http->handling);
    alarm_clear(connection->deadline);

    if (access_check_site(http->settings->access, req))
        route(exchange);
    else
        refuse(exchange);
}

/* Receiving. */

static struct exchange *begin_exchange(struct connection *connection)
{
    struct exchange *exchange = xcalloc(1, sizeof *exchange);
    exchange->request.reply = &exchange->reply;
    exchange->connection = connection;
    exchange->task = (struct task){ .run = run_handler, .scheduler = loop_scheduler(connection->http->loop) };
    return connection->exchange = exchange;
}

static void await_rest(struct exchange *exchange, bool is_new)
{
    struct connection *connection = exchange->connection;
    struct http_parser *parser = &exchange->parser;
    if (parser->expects_continue) {
        struct span line = SPAN("HTTP/1.1 100 Continue\r\n\r\n");
        send(connection->fd, line.ptr, line.len, MSG_NOSIGNAL);
        parser->expects_continue = false;
    }
    if (is_new)
        wait_on_client(connection, REQUEST_SECONDS);
    set_buffered(connection, parser->line.room + parser->body.room + exchange->request.arena.used);
    shed_buffers(connection);
}

static void receive(struct connection *connection, struct span input)
{
    bool is_new = !connection->exchange;
    struct exchange *exchange = is_new ? begin_exchange(connection) : connection->exchange;
    switch (http_parser_feed(&exchange->parser, &input, &exchange->request)) {
    case AGAIN:
    case PARKED:
        await_rest(exchange, is_new);
        break;
    case FAILED:
        refuse(exchange);
        break;
    case DONE:
        buffer_add(&connection->pipelined, input);
        dispatch(exchange);
        break;
    }
}

static void receive_pipelined(struct task *task)
{
    struct connection *connection = container_of(task, struct connection, next_request);
    struct buffer input = connection->pipelined;
    connection->pipelined = (struct buffer){ 0 };
    alarm_arm(connection->readable);
    receive(connection, buffer_span(&input));
    buffer_free(&input);
}

static void on_readable(void *subject)
{
    struct connection *connection = subject;
    const struct exchange *exchange = connection->exchange;
    if (task_is_in_line(&connection->next_request) || connection->pipelined.len >= READ_BYTES) {
        alarm_clear(connection->readable); /* until what came earlier has been served */
        return;
    }
    ssize_t count = recv(connection->fd, connection->http->input, READ_BYTES, 0);
    if (count <= 0) {
        if (count == 0 || (errno != EAGAIN && errno != EINTR))
            close_connection(connection);
        return;
    }
    struct span input = { connection->http->input, (size_t)count };
    if (!exchange || exchange->phase == RECEIVING)
        receive(connection, input);
    else if (exchange->phase != LINGERING)
        buffer_add(&connection->pipelined, input);
}

static void on_deadline(void *subject)
{
    struct connection *connection = subject;
    struct exchange *exchange = connection->exchange;
    if (exchange && exchange->phase == HANDLING) {
        exchange->request.timed_out = true;
        task_schedule(&exchange->task);
    } else if (exchange && exchange->phase == RECEIVING) {
        error_set(&exchange->request.error, &TOO_SLOW, "the request did not arrive within %d s",
                  REQUEST_SECONDS);
        refuse(exchange);
    } else {
        close_connection(connection);
    }
}

static void turn_away(struct http *http, int fd)
{
    struct reply reply = { 0 };
    struct error err;
    error_set(&err, &UNAVAILABLE, "all %zu connections are in use; see --max-connections",
              http->stats.connections);
    reply_set_error(&reply, &err);
    reply_seal(&reply, false, false);
    recv(fd, http->input, READ_BYTES, 0); /* or closing would reset the connection */
    reply_send(&reply, fd);
    reply_free(&reply);
    close(fd);
}

static void on_accepted(void *subject, int fd, const struct address *peer)
{
    (void)peer;
    struct http *http = subject;
    if (listener_is_full(&http->settings->limit, http->stats.connections)) {
        http->stats.refusals++;
        if (TAILQ_EMPTY(&http->expendable)) {
            turn_away(http, fd);
            return;
        }
        close_connection(TAILQ_FIRST(&http->expendable));
    }
    struct connection *connection = xmalloc(sizeof *connection);
    *connection = (struct connection){
        .http = http,
        .fd = fd,
        .is_trusted = access_trusts(http->settings->access, fd),
        .readable =
            alarm_for_descriptor(http->loop, "reading a request", fd, READABLE, on_readable, connection),
        .deadline = alarm_new(http->loop, "a connection's time limit", on_deadline, connection),
        .next_request = { "a pipelined request", receive_pipelined, loop_scheduler(http->loop) },
    };
    http->stats.connections++;
    alarm_arm(connection->readable);
    wait_on_client(connection, IDLE_SECONDS);
}

struct http *http_new(struct loop *loop, int listener, const struct http_settings *settings)
{
    struct http *http = xcalloc(1, sizeof *http);
    http->loop = loop;
    http->settings = settings;
    http->listener = listener_new(loop, listener, on_accepted, http);
    TAILQ_INIT(&http->handling);
    TAILQ_INIT(&http->expendable);
    return http;
}

static void answer_for_the_last_time(struct exchange *exchange)
{
    task_cancel(&exchange->task);
    exchange->request.timed_out = true;
    exchange->parser.keeps_alive = false;
    enum outcome outcome = call_handler(exchange);
    if (outcome == AGAIN || outcome == PARKED)
        error_set(&exchange->request.error, &UNAVAILABLE, "the server is stopping");
    if (outcome == DONE)
        send_reply(exchange);
    else
        send_error(exchange);
}

void http_free(struct http *http)
{
    if (!http)
        return;
    listener_free(http->listener);
    while (!TAILQ_EMPTY(&http->handling))
        answer_for_the_last_time(TAILQ_FIRST(&http->handling)->exchange);
    for (struct connection *each = TAILQ_FIRST(&http->expendable), *next; each; each = next) {
        next = TAILQ_NEXT(each, in_list);
        close_connection(each);
    }
    VECTOR_FREE(&http->tables);
    free(http);
}

void http_add_routes(struct http *http, const struct route_table *table, void *context)
{
    VECTOR_PUSH(&http->tables, (struct mounted_table){ table, context });
}

const route_tables *http_routes(const struct http *http)
{
    return &http->tables;
}

const struct http_stats *http_stats(const struct http *http)
{
    return &http->stats;
}
