/* gRPC connections: bytes between a socket and nghttp2. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"
#include "reactor/grpc_internal.h"

/* With HTTP/2's 64 KiB defaults a tensor arrives at a third of the speed. */
enum { WINDOW_BYTES = 8 << 20, FRAME_BYTES = 1 << 20, MAX_STREAMS = 100 };

#define WRITE_BYTES (256 * KIB)
#define COMPRESSED_READ_BYTES (4 * KIB) /* which may inflate to a thousand times as much */

static void close_connection(struct grpc_connection *connection)
{
    struct grpc *grpc = connection->grpc;
    grpc_stream_free_all(connection);
    nghttp2_session_del(connection->session);
    alarm_free(connection->readable);
    alarm_free(connection->writable);
    close(connection->fd);
    buffer_free(&connection->output);
    TAILQ_REMOVE(&grpc->connections, connection, in_server);
    grpc->stats.connections--;
    if (connection->has_called)
        grpc->settings->service->disconnected(grpc->settings->context, connection->number);
    free(connection);
    loop_trim_soon(grpc->loop);
}

/* Gathers frames, so that a reply's three go out in one write. */
static bool gather(struct grpc_connection *connection)
{
    while (connection->output.len < WRITE_BYTES) {
        const uint8_t *frame;
        ssize_t length = nghttp2_session_mem_send(connection->session, &frame);
        if (length <= 0)
            return length == 0;
        buffer_add(&connection->output, (struct span){ (const char *)frame, (size_t)length });
    }
    return true;
}

static bool send_some(struct grpc_connection *connection)
{
    struct buffer *output = &connection->output;
    if (!gather(connection))
        return false;
    bool may_have_more = output->len >= WRITE_BYTES;
    ssize_t sent = output->len ? send(connection->fd, output->data, output->len, MSG_NOSIGNAL) : 0;
    if (sent < 0 && errno != EAGAIN && errno != EINTR)
        return false;
    buffer_drop_front(output, (size_t)MAX(sent, 0));
    if (output->len || may_have_more) {
        alarm_arm(connection->writable);
        return true;
    }
    alarm_clear(connection->writable);
    return nghttp2_session_want_read(connection->session) || nghttp2_session_want_write(connection->session);
}

void grpc_connection_flush(struct grpc_connection *connection)
{
    if (!send_some(connection))
        close_connection(connection);
}

static void on_writable(void *connection)
{
    grpc_connection_flush(connection);
}

static void on_readable(void *subject)
{
    struct grpc_connection *connection = subject;
    char *input = connection->grpc->input;
    ssize_t count =
        recv(connection->fd, input, connection->compresses ? COMPRESSED_READ_BYTES : GRPC_READ_BYTES, 0);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (count > 0 &&
        (count = nghttp2_session_mem_recv(connection->session, (uint8_t *)input, (size_t)count)) < 0) {
        log_warning("dropped %s from the debugger port, which speaks cleartext gRPC: %s",
                    address_with_port(&connection->peer).text, nghttp2_strerror((int)count));
        connection->grpc->stats.refusals++;
    }
    if (count <= 0)
        close_connection(connection);
    else
        grpc_connection_flush(connection);
}

/* Each session has a buffer for a frame of 16 KiB, of which a job's replies use the first bytes. */
static void *allocate_untouched(size_t size, void *unused)
{
    (void)unused;
    char *block = malloc(size);
    size_t page = (size_t)getpagesize(), to_page = -(uintptr_t)block % page;
    if (block && size >= to_page + page)
        madvise(block + to_page, (size - to_page) / page * page, MADV_DONTNEED);
    return block;
}

static void *allocate_zeros(size_t count, size_t size, void *unused)
{
    (void)unused;
    return calloc(count, size);
}

static void *reallocate(void *block, size_t size, void *unused)
{
    return block ? realloc(block, size) : allocate_untouched(size, unused);
}

static void release(void *block, void *unused)
{
    (void)unused;
    free(block);
}

static bool start_session(struct grpc_connection *connection)
{
    static const nghttp2_settings_entry settings[] = {
        { NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_STREAMS },
        { NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES },
        { NGHTTP2_SETTINGS_MAX_FRAME_SIZE, FRAME_BYTES },
    };
    nghttp2_option *option;
    if (nghttp2_option_new(&option) != 0)
        return false;
    nghttp2_option_set_no_closed_streams(option, 1);
    nghttp2_mem memory = { NULL, allocate_untouched, release, allocate_zeros, reallocate };
    int fault = nghttp2_session_server_new3(&connection->session, connection->grpc->callbacks, connection,
                                            option, &memory);
    nghttp2_option_del(option);
    return !fault &&
           nghttp2_submit_settings(connection->session, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings)) ==
               0 &&
           nghttp2_session_set_local_window_size(connection->session, NGHTTP2_FLAG_NONE, 0, WINDOW_BYTES) ==
               0;
}

/* A connection that has never made a call gives way, so that idle sockets cannot keep a job out. */
static bool make_room(struct grpc *grpc)
{
    if (!listener_is_full(&grpc->settings->limit, grpc->stats.connections))
        return true;
    grpc->stats.refusals++;
    struct grpc_connection *each;
    TAILQ_FOREACH (each, &grpc->connections, in_server) {
        if (!each->has_called) {
            close_connection(each);
            return true;
        }
    }
    log_warning("refused a job: all %zu debugger connections are in use; see ulimit -n",
                grpc->stats.connections);
    return false;
}

static void on_accepted(void *subject, int fd, const struct address *peer)
{
    struct grpc *grpc = subject;
    if (!make_room(grpc)) {
        close(fd);
        return;
    }
    struct grpc_connection *connection = xmalloc(sizeof *connection);
    *connection = (struct grpc_connection){
        .grpc = grpc,
        .fd = fd,
        .number = ++grpc->last_number,
        .peer = *peer,
        .is_trusted = access_trusts(grpc->settings->access, fd),
        .readable =
            alarm_for_descriptor(grpc->loop, "reading from a job", fd, READABLE, on_readable, connection),
        .writable =
            alarm_for_descriptor(grpc->loop, "writing to a job", fd, WRITABLE, on_writable, connection),
    };
    TAILQ_INSERT_TAIL(&grpc->connections, connection, in_server);
    grpc->stats.connections++;
    alarm_arm(connection->readable);
    if (start_session(connection))
        grpc_connection_flush(connection);
    else
        close_connection(connection);
}

struct grpc *grpc_new(struct loop *loop, int listener, const struct grpc_settings *settings)
{
    struct grpc *grpc = xcalloc(1, sizeof *grpc);
    grpc->loop = loop;
    grpc->settings = settings;
    grpc->listener = listener_new(loop, listener, on_accepted, grpc);
    TAILQ_INIT(&grpc->connections);
    nghttp2_session_callbacks_new(&grpc->callbacks);
    grpc_stream_set_callbacks(memory_or_abort(grpc->callbacks));
    return grpc;
}

void grpc_free(struct grpc *grpc)
{
    if (!grpc)
        return;
    listener_free(grpc->listener);
    for (struct grpc_connection *each = TAILQ_FIRST(&grpc->connections), *next; each; each = next) {
        next = TAILQ_NEXT(each, in_server);
        grpc_stream_refuse_all(each);
        send_some(each);
        close_connection(each);
    }
    nghttp2_session_callbacks_del(grpc->callbacks);
    free(grpc);
}

const struct grpc_stats *grpc_stats(const struct grpc *grpc)
{
    return &grpc->stats;
}
