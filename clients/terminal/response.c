#include "clients/terminal/response.h"

#include "reactor/url.h"

enum { LINE_BYTES = 16 * 1024 };

static bool read_status(struct response *response, struct span line)
{
    int64_t status;
    struct span version = span_cut(&line, ' ');
    if (!span_starts_with(version, SPAN("HTTP/1.")) || !span_to_int(span_cut(&line, ' '), &status) ||
        status < 100 || status > 599)
        return false;
    response->status = (int)status;
    response->closes = span_is(version, "HTTP/1.0");
    response->stage = RESPONSE_HEADERS;
    return true;
}

static enum response_stage stage_after_headers(const struct response *response)
{
    if (response->status < 200)
        return RESPONSE_STATUS;
    if (response->status == 204 || response->status == 304)
        return RESPONSE_DONE;
    if (response->chunked)
        return RESPONSE_CHUNK_SIZE;
    if (!response->sized)
        return RESPONSE_BODY_TO_CLOSE;
    return response->remaining ? RESPONSE_SIZED_BODY : RESPONSE_DONE;
}

static bool read_header(struct response *response, struct span line)
{
    if (!line.len) {
        response->stage = stage_after_headers(response);
        return true;
    }
    struct span name = span_cut(&line, ':'), value = span_trim(line);
    if (span_equal_nocase(name, SPAN("content-length"))) {
        int64_t length;
        if (!span_to_int(value, &length) || length < 0)
            return false;
        response->sized = true;
        response->remaining = (uint64_t)length;
    }
    if (span_equal_nocase(name, SPAN("transfer-encoding")))
        response->chunked = span_equal_nocase(value, SPAN("chunked"));
    if (span_equal_nocase(name, SPAN("connection")))
        response->closes = span_equal_nocase(value, SPAN("close"));
    return true;
}

static bool read_chunk_size(struct response *response, struct span line)
{
    struct span digits = span_trim(span_cut(&line, ';'));
    response->remaining = 0;
    for (size_t i = 0; i < digits.len; i++) {
        int digit = url_hex_digit(digits.ptr[i]);
        if (digit < 0 || response->remaining >> 56)
            return false;
        response->remaining = response->remaining * 16 + (uint64_t)digit;
    }
    response->stage = response->remaining ? RESPONSE_CHUNK : RESPONSE_TRAILERS;
    return digits.len > 0;
}

static bool read_line(struct response *response, struct span line)
{
    line.len -= span_ends_with(line, SPAN("\r"));
    switch (response->stage) {
    case RESPONSE_STATUS:
        return read_status(response, line);
    case RESPONSE_HEADERS:
        return read_header(response, line);
    case RESPONSE_CHUNK_SIZE:
        return read_chunk_size(response, line);
    case RESPONSE_CHUNK_END:
        response->stage = RESPONSE_CHUNK_SIZE;
        return !line.len;
    default:
        response->stage = line.len ? RESPONSE_TRAILERS : RESPONSE_DONE;
        return true;
    }
}

static bool take_line(struct response *response, struct span *bytes)
{
    buffer_add(&response->line, span_cut(bytes, '\n'));
    if (response->line.len > LINE_BYTES)
        return false;
    if (!bytes->ptr)
        return true;
    struct span line = buffer_span(&response->line);
    response->line.len = 0;
    return read_line(response, line);
}

static void take_counted(struct response *response, struct span *bytes)
{
    struct span piece = span_take(bytes, MIN(response->remaining, bytes->len));
    buffer_add(&response->body, piece);
    response->remaining -= piece.len;
    if (!response->remaining)
        response->stage = response->stage == RESPONSE_CHUNK ? RESPONSE_CHUNK_END : RESPONSE_DONE;
}

bool response_feed(struct response *response, struct span bytes)
{
    while (bytes.len && response->stage != RESPONSE_DONE) {
        if (response->stage == RESPONSE_BODY_TO_CLOSE)
            buffer_add(&response->body, span_take(&bytes, bytes.len));
        else if (response->stage == RESPONSE_SIZED_BODY || response->stage == RESPONSE_CHUNK)
            take_counted(response, &bytes);
        else if (!take_line(response, &bytes))
            return false;
    }
    response->closes |= bytes.len > 0; /* more than was asked for: the connection is out of step */
    return true;
}

bool response_end(struct response *response)
{
    response->closes = true;
    if (response->stage == RESPONSE_BODY_TO_CLOSE)
        response->stage = RESPONSE_DONE;
    return response->stage == RESPONSE_DONE;
}

void response_free(struct response *response)
{
    buffer_free(&response->line);
    buffer_free(&response->body);
    *response = (struct response){ 0 };
}
