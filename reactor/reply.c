#include "reactor/reply.h"

#include <errno.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/decimal.h"
#include "base/emit.h"
#include "reactor/request.h"
#include "reactor/url.h"

#define BYTES_PER_TURN MIB
#define LARGEST_SPARE (256 * KIB)

/* Most replies are written and sent in one turn, so one buffer serves them all without growing anew. */
static struct buffer spare_body;

static const struct {
    int status;
    const char *reason;
} reasons[] = {
    { 200, "OK" },
    { 308, "Permanent Redirect" },
    { 400, "Bad Request" },
    { 401, "Unauthorized" },
    { 403, "Forbidden" },
    { 404, "Not Found" },
    { 405, "Method Not Allowed" },
    { 408, "Request Timeout" },
    { 413, "Content Too Large" },
    { 431, "Request Header Fields Too Large" },
    { 500, "Internal Server Error" },
    { 503, "Service Unavailable" },
};

static struct buffer *open_body(struct reply *reply, const char *type)
{
    if (!reply->body.data) {
        reply->body = spare_body;
        spare_body = (struct buffer){ 0 };
    }
    reply->type = type;
    return &reply->body;
}

struct buffer *reply_body(struct request *req, const char *type)
{
    return open_body(req->reply, type);
}

struct buffer *reply_json(struct request *req)
{
    return reply_body(req, "application/json");
}

void reply_attach_blob(struct request *req, struct blob *blob)
{
    req->reply->blob = blob_pin(blob);
}

void reply_attach_file(struct request *req, int fd, uint64_t offset, uint64_t length)
{
    struct reply *reply = req->reply;
    reply->has_file = true;
    reply->fd = fd;
    reply->file_offset = offset;
    reply->file_length = length;
}

void reply_status(struct request *req, int status)
{
    req->reply->status = status;
}

void reply_header(struct request *req, const char *name, const char *format, ...)
{
    struct reply *reply = req->reply;
    reply->sets_caching |= span_equal_nocase(span_of(name), SPAN("cache-control"));
    reply->sets_policy |= span_equal_nocase(span_of(name), SPAN("content-security-policy"));
    buffer_format(&reply->headers, "%s: ", name);

    size_t value_at = reply->headers.len;
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&reply->headers, format, arguments);
    va_end(arguments);
    for (char *c = reply->headers.data + value_at; c < reply->headers.data + reply->headers.len; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = ' ';
    buffer_add(&reply->headers, SPAN("\r\n"));
}

void reply_as_download(struct request *req, struct span file_name)
{
    /* The quoted name is for simple clients; RFC 8187's form follows where it had to change. */
    struct buffer value = { 0 };
    for (size_t i = 0; i < file_name.len; i++) {
        char c = file_name.ptr[i];
        buffer_add_byte(&value, (signed char)c < ' ' || c == 0x7f || strchr("\"\\/%;", c) ? '_' : c);
    }
    bool is_exact = span_equal(buffer_span(&value), file_name);
    buffer_add(&value, is_exact ? SPAN("\"") : SPAN("\"; filename*=UTF-8''"));
    if (!is_exact)
        url_encode(&value, file_name);
    reply_header(req, "Content-Disposition", "attachment; filename=\"%s", buffer_string(&value));
    buffer_free(&value);
}

void reply_set_error(struct reply *reply, const struct error *err)
{
    reply_free(reply);
    reply->status = err->kind->http_status;
    if (reply->status == 401)
        buffer_add(&reply->headers, SPAN("WWW-Authenticate: Bearer\r\n"));
    struct buffer *out = open_body(reply, "application/json");
    emit_object(out, NULL);
    emit_string(out, "error_code", err->kind->code);
    emit_string(out, "error_msg", err->message);
    emit_object_end(out);
}

static void add_number(struct buffer *out, uint64_t value)
{
    size_t length = decimal_from_uint(buffer_reserve(out, DECIMAL_MAX_LENGTH), value);
    out->len += length;
}

static void add_status_line(struct buffer *head, int status)
{
    buffer_add(head, SPAN("HTTP/1.1 "));
    add_number(head, (uint64_t)status);
    buffer_add_byte(head, ' ');
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (reasons[i].status == status)
            buffer_add(head, span_of(reasons[i].reason));
}

void reply_seal(struct reply *reply, bool keeps_alive, bool omit_body)
{
    struct span attached = reply->blob ? blob_span(reply->blob) : (struct span){ 0 };
    struct buffer head = { 0 };
    buffer_reserve(&head, 400 + reply->headers.len);
    add_status_line(&head, reply->status ? reply->status : 200);
    buffer_add(&head, SPAN("\r\nContent-Type: "));
    buffer_add(&head, span_of(reply->type ? reply->type : "application/octet-stream"));
    buffer_add(&head, SPAN("\r\nContent-Length: "));
    add_number(&head, reply->body.len + attached.len + reply->file_length);
    buffer_add(&head, SPAN("\r\nX-Content-Type-Options: nosniff\r\n"));
    if (!reply->sets_caching)
        buffer_add(&head, SPAN("Cache-Control: no-store\r\n"));
    if (!reply->sets_policy)
        buffer_add(&head, SPAN("Content-Security-Policy: default-src 'none'\r\n"));
    if (!keeps_alive)
        buffer_add(&head, SPAN("Connection: close\r\n"));
    buffer_add(&head, buffer_span(&reply->headers));
    buffer_add(&head, SPAN("\r\n"));
    buffer_free(&reply->headers);
    reply->headers = head;

    reply->unsent[0] = buffer_span(&head);
    if (omit_body) {
        reply->file_length = 0;
    } else {
        reply->unsent[1] = buffer_span(&reply->body);
        reply->unsent[2] = attached;
    }
}

static enum reply_progress failed_send(void)
{
    return errno == EAGAIN || errno == EINTR ? REPLY_BLOCKED : REPLY_BROKEN;
}

static enum reply_progress send_memory(struct reply *reply, int socket)
{
    struct iovec pieces[COUNT_OF(reply->unsent)];
    size_t total = 0, offered = 0;
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        pieces[i] = (struct iovec){ (void *)reply->unsent[i].ptr,
                                    MIN(reply->unsent[i].len, BYTES_PER_TURN - offered) };
        offered += pieces[i].iov_len;
        total += reply->unsent[i].len;
    }
    if (!total)
        return REPLY_SENT;
    ssize_t sent =
        sendmsg(socket, &(struct msghdr){ .msg_iov = pieces, .msg_iovlen = COUNT_OF(pieces) }, MSG_NOSIGNAL);
    if (sent < 0)
        return failed_send();
    for (size_t i = 0, left = (size_t)sent; i < COUNT_OF(pieces); i++)
        left -= span_take(&reply->unsent[i], left).len;
    return (size_t)sent == total ? REPLY_SENT : REPLY_BLOCKED;
}

enum reply_progress reply_send(struct reply *reply, int socket)
{
    enum reply_progress progress = send_memory(reply, socket);
    if (progress != REPLY_SENT || !reply->file_length)
        return progress;
    off_t offset = (off_t)reply->file_offset;
    ssize_t sent = sendfile(socket, reply->fd, &offset, MIN(reply->file_length, BYTES_PER_TURN));
    if (sent <= 0) /* 0: the file has shrunk, and only a broken connection can tell the client so */
        return sent < 0 ? failed_send() : REPLY_BROKEN;
    reply->file_offset += (uint64_t)sent;
    reply->file_length -= (uint64_t)sent;
    return reply->file_length ? REPLY_BLOCKED : REPLY_SENT;
}

void reply_free(struct reply *reply)
{
    if (reply->body.room > spare_body.room && reply->body.room <= LARGEST_SPARE) {
        buffer_free(&spare_body);
        spare_body = (struct buffer){ reply->body.data, 0, reply->body.room };
    } else {
        buffer_free(&reply->body);
    }
    buffer_free(&reply->headers);
    blob_release(reply->blob);
    if (reply->has_file)
        close(reply->fd);
    *reply = (struct reply){ 0 };
}

struct buffer *reply_begin(struct request *req)
{
    emit_object(reply_json(req), NULL);
    return reply_json(req);
}

enum outcome reply_end(struct request *req)
{
    emit_object_end(reply_json(req));
    return DONE;
}
