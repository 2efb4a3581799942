/* The life of a gRPC call on an HTTP/2 stream: headers, messages, the handler, the reply and its trailers. */
#include "base/log.h"
#include "reactor/deframer.h"
#include "reactor/grpc_internal.h"
#include "reactor/url.h"

#define ASSEMBLY_BUDGET (512 * MIB)

enum { MAX_METADATA = 16, MAX_METADATA_BYTES = 4096, PREFIX_BYTES = 5 };

#define GRPC_OK "0"
#define GRPC_INVALID_ARGUMENT "3"
#define GRPC_RESOURCE_EXHAUSTED "8"
#define GRPC_UNIMPLEMENTED "12"
#define GRPC_UNAVAILABLE "14"
#define GRPC_UNAUTHENTICATED "16"

struct grpc_stream {
    struct call call;
    struct grpc_connection *connection;
    int32_t id;
    /* DISCARDING: the handler has failed, and is told so when the client has finished. */
    enum { OPENING, RECEIVING, DISCARDING, HANDLING, ANSWERED } phase;
    struct deframer deframer;
    struct buffer assembly;
    struct task task;
    bool is_parked;
    size_t reply_sent;
    LIST_ENTRY(grpc_stream) in_connection;
};

static nghttp2_nv header(const char *name, const char *value)
{
    return (nghttp2_nv){ (uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
                         NGHTTP2_NV_FLAG_NONE };
}

static void set_parked(struct grpc_stream *stream, bool is_parked)
{
    stream->connection->grpc->stats.parked += (size_t)(is_parked - stream->is_parked);
    stream->is_parked = is_parked;
}

static void drop_assembly(struct grpc_stream *stream)
{
    stream->connection->grpc->assembled_bytes -= stream->assembly.len;
    buffer_free(&stream->assembly);
}

/* The one way out for a call, whether it was answered, cancelled or cut off. */
static void free_stream(struct grpc_stream *stream)
{
    task_cancel(&stream->task);
    set_parked(stream, false);
    arena_release(&stream->call.arena);
    buffer_free(&stream->call.reply);
    deframer_free(&stream->deframer);
    drop_assembly(stream);
    LIST_REMOVE(stream, in_connection);
    free(stream);
}

/* Answering. These only submit frames. */

static const char *encoded_error(struct call *call)
{
    struct buffer text = { 0 };
    url_encode(&text, span_of(call->error.message));
    return arena_take(&call->arena, &text).ptr;
}

/* A status with no message. The stream is not reset, since the client would then lose the status. */
static void answer_status(struct grpc_stream *stream, const char *status)
{
    const nghttp2_nv headers[] = {
        header(":status", "200"),
        header("content-type", "application/grpc"),
        header("grpc-status", status),
        header("grpc-message", encoded_error(&stream->call)),
    };
    task_cancel(&stream->task);
    stream->phase = ANSWERED;
    nghttp2_submit_response(stream->connection->session, stream->id, headers, COUNT_OF(headers), NULL);
}

static void refuse(struct grpc_stream *stream, const char *status)
{
    log_warning("refused a call from %s: %s", address_with_port(stream->call.peer).text,
                stream->call.error.message);
    stream->connection->grpc->stats.refusals++;
    answer_status(stream, status);
}

static ssize_t read_reply(nghttp2_session *session, int32_t id, uint8_t *into, size_t room, uint32_t *flags,
                          nghttp2_data_source *source, void *connection)
{
    (void)connection;
    struct grpc_stream *stream = source->ptr;
    struct call *call = &stream->call;
    size_t length = MIN(room, call->reply.len - stream->reply_sent);
    memcpy(into, call->reply.data + stream->reply_sent, length);
    if ((stream->reply_sent += length) == call->reply.len) {
        const nghttp2_nv trailers[] = {
            header("grpc-status", GRPC_OK),
            header("stepscope-error", call->error.kind ? encoded_error(call) : ""),
        };
        *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
        nghttp2_submit_trailer(session, id, trailers, call->error.kind ? 2 : 1);
    }
    return (ssize_t)length;
}

static void answer(struct grpc_stream *stream)
{
    const nghttp2_nv headers[] = { header(":status", "200"), header("content-type", "application/grpc") };
    struct buffer *reply = &stream->call.reply;
    uint32_t length = htonl((uint32_t)(reply->len - PREFIX_BYTES));
    memcpy(reply->data + 1, &length, sizeof length);
    stream->phase = ANSWERED;
    nghttp2_submit_response(stream->connection->session, stream->id, headers, COUNT_OF(headers),
                            &(nghttp2_data_provider){ .source.ptr = stream, .read_callback = read_reply });
}

static void answer_failure(struct grpc_stream *stream)
{
    stream->call.reply.len = PREFIX_BYTES;
    stream->connection->grpc->settings->service->refuse(&stream->call);
    answer(stream);
}

/* Handling. */

static void run_handler(struct grpc_stream *stream)
{
    set_parked(stream, false);
    loop_note_activity(stream->connection->grpc->loop, stream->task.name);
    switch (stream->call.rpc->finish(&stream->call)) {
    case FAILED:
        answer_failure(stream);
        break;
    case DONE:
        answer(stream);
        break;
    case AGAIN:
        task_schedule(&stream->task);
        break;
    case PARKED:
        break;
    }
}

static void resume_handler(struct task *task)
{
    struct grpc_stream *stream = container_of(task, struct grpc_stream, task);
    run_handler(stream);
    if (stream->phase == ANSWERED)
        grpc_connection_flush(stream->connection);
}

enum outcome call_park(struct call *call, struct task_line *waiters)
{
    struct grpc_stream *stream = container_of(call, struct grpc_stream, call);
    task_wait(&stream->task, waiters);
    set_parked(stream, true);
    return PARKED;
}

/* Receiving. */

static bool deliver(struct call *call, struct span message)
{
    if (call->rpc->receive)
        return call->rpc->receive(call, message);
    call->message = arena_copy(&call->arena, message);
    return true;
}

static bool assemble(struct grpc_stream *stream, struct span piece, bool ends_message)
{
    if (stream->call.message.ptr)
        return error_set(&stream->call.error, &BAD_VALUE, "the method takes one message");
    if (ends_message && !stream->assembly.len)
        return deliver(&stream->call, piece);
    struct grpc *grpc = stream->connection->grpc;
    if (grpc->assembled_bytes + piece.len > ASSEMBLY_BUDGET)
        return error_set(&stream->call.error, &OVER_LIMIT,
                         "over %zu MiB of messages are half sent or unanswered", ASSEMBLY_BUDGET / MIB);
    buffer_add(&stream->assembly, piece);
    grpc->assembled_bytes += piece.len;
    if (!ends_message)
        return true;
    if (!stream->call.rpc->receive) { /* it stays where it is, and counted, until the call ends */
        stream->call.message = buffer_span(&stream->assembly);
        return true;
    }
    bool ok = deliver(&stream->call, buffer_span(&stream->assembly));
    drop_assembly(stream);
    return ok;
}

static void take_piece(void *subject, struct span piece, bool ends_message)
{
    struct grpc_stream *stream = subject;
    const struct rpc *rpc = stream->call.rpc;
    if (stream->phase == RECEIVING &&
        !(rpc->receive_piece ? rpc->receive_piece(&stream->call, piece, ends_message)
                             : assemble(stream, piece, ends_message)))
        stream->phase = DISCARDING;
}

static void open_call(struct grpc_stream *stream)
{
    struct grpc *grpc = stream->connection->grpc;
    struct call *call = &stream->call;
    grpc->stats.calls++;
    if (!stream->connection->is_trusted &&
        !access_check_job(grpc->settings->access, request_find_value(&call->metadata, "authorization"),
                          call->peer, &call->error)) {
        refuse(stream, GRPC_UNAUTHENTICATED);
    } else if (!call->rpc) {
        error_set(&call->error, &BAD_VALUE, "there is no such method");
        refuse(stream, GRPC_UNIMPLEMENTED);
    } else {
        stream->connection->has_called = true;
        stream->phase = RECEIVING;
        stream->task.name = call->rpc->path;
        buffer_add(&call->reply, (struct span){ (const char[PREFIX_BYTES]){ 0 }, PREFIX_BYTES });
    }
}

static void end_of_messages(struct grpc_stream *stream)
{
    if (stream->phase == DISCARDING) {
        answer_failure(stream);
    } else if (stream->phase == RECEIVING && !deframer_is_between_messages(&stream->deframer)) {
        error_set(&stream->call.error, &BAD_VALUE, "the stream ends inside a message");
        refuse(stream, GRPC_INVALID_ARGUMENT);
    } else if (stream->phase == RECEIVING) {
        stream->phase = HANDLING;
        run_handler(stream);
    }
}

/* nghttp2's callbacks. */

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *subject)
{
    struct grpc_connection *connection = subject;
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    struct grpc_stream *stream = xcalloc(1, sizeof *stream);
    stream->call.context = connection->grpc->settings->context;
    stream->call.connection = connection->number;
    stream->call.peer = &connection->peer;
    stream->connection = connection;
    stream->id = frame->hd.stream_id;
    stream->task =
        (struct task){ .run = resume_handler, .scheduler = loop_scheduler(connection->grpc->loop) };
    LIST_INSERT_HEAD(&connection->streams, stream, in_connection);
    return nghttp2_session_set_stream_user_data(session, stream->id, stream);
}

static const struct rpc *find_rpc(const struct service *service, struct span path)
{
    for (size_t i = 0; i < service->count; i++)
        if (span_is(path, service->rpcs[i].path))
            return &service->rpcs[i];
    return NULL;
}

static bool is_metadata(struct span name)
{
    return !span_starts_with(name, SPAN(":")) && !span_starts_with(name, SPAN("grpc-")) &&
           !span_is(name, "te") && !span_is(name, "content-type") && !span_is(name, "user-agent");
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name_bytes,
                     size_t name_len, const uint8_t *value_bytes, size_t value_len, uint8_t flags,
                     void *subject)
{
    (void)flags;
    struct grpc_connection *connection = subject;
    struct grpc_stream *stream = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (!stream || stream->phase != OPENING)
        return 0;
    struct call *call = &stream->call;
    struct span name = { (const char *)name_bytes, name_len },
                value = { (const char *)value_bytes, value_len };
    if (span_is(name, ":path")) {
        call->rpc = find_rpc(connection->grpc->settings->service, value);
    } else if (span_is(name, "grpc-encoding")) {
        connection->compresses = !span_is(value, "identity");
    } else if (is_metadata(name) && call->metadata.count < MAX_METADATA &&
               name.len + value.len <= MAX_METADATA_BYTES) {
        if (!call->metadata.items)
            call->metadata.items = arena_alloc(&call->arena, MAX_METADATA, sizeof *call->metadata.items);
        call->metadata.items[call->metadata.count++] =
            (struct name_value){ arena_copy(&call->arena, name), arena_copy(&call->arena, value) };
    }
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data, size_t length,
                   void *subject)
{
    (void)flags;
    struct grpc_connection *connection = subject;
    struct grpc_stream *stream = nghttp2_session_get_stream_user_data(session, id);
    if (!stream || stream->phase != RECEIVING)
        return 0;
    loop_note_activity(connection->grpc->loop, stream->task.name);
    struct error *err = &stream->call.error;
    if (!deframer_feed(&stream->deframer, (struct span){ (const char *)data, length }, take_piece, stream,
                       err))
        refuse(stream, err->kind == &OVER_LIMIT ? GRPC_RESOURCE_EXHAUSTED : GRPC_INVALID_ARGUMENT);
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *subject)
{
    (void)subject;
    if (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA)
        return 0;
    struct grpc_stream *stream = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (stream && stream->phase == OPENING)
        open_call(stream);
    if (stream && frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        end_of_messages(stream);
    return 0;
}

static int on_stream_close(nghttp2_session *session, int32_t id, uint32_t code, void *subject)
{
    (void)code;
    (void)subject;
    struct grpc_stream *stream = nghttp2_session_get_stream_user_data(session, id);
    if (stream)
        free_stream(stream);
    return 0;
}

void grpc_stream_set_callbacks(nghttp2_session_callbacks *callbacks)
{
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
}

void grpc_stream_refuse_all(struct grpc_connection *connection)
{
    struct grpc_stream *stream;
    LIST_FOREACH (stream, &connection->streams, in_connection) {
        if (stream->phase != ANSWERED) {
            error_set(&stream->call.error, &INTERNAL_FAULT, "the server is stopping");
            answer_status(stream, GRPC_UNAVAILABLE);
        }
    }
}

void grpc_stream_free_all(struct grpc_connection *connection)
{
    for (struct grpc_stream *stream = LIST_FIRST(&connection->streams), *next; stream; stream = next) {
        next = LIST_NEXT(stream, in_connection);
        free_stream(stream);
    }
}
