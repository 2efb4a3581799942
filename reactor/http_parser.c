#include "reactor/http_parser.h"

#include "reactor/url.h"

enum { MAX_HEADERS = 100, MAX_QUERY_ITEMS = 10000 };

static const struct error_kind MALFORMED = { 400, "50545400" };
const struct error_kind BODY_TOO_LARGE = { 413, "50545413" };
static const struct error_kind HEAD_TOO_LARGE = { 431, "50545431" };

static const struct {
    const char *name;
    enum http_method method;
} methods[] = {
    { "GET", HTTP_GET },       { "POST", HTTP_POST }, { "PUT", HTTP_PUT },
    { "DELETE", HTTP_DELETE }, { "HEAD", HTTP_GET },
};

static size_t count_items(struct span text, char separator)
{
    size_t count = 0;
    for (; text.ptr; count++)
        span_cut(&text, separator);
    return count;
}

static struct span cut_line(struct span *rest)
{
    struct span line = span_cut(rest, '\n');
    line.len -= span_ends_with(line, SPAN("\r"));
    return line;
}

static bool has_word(struct span list, struct span word)
{
    while (list.ptr)
        if (span_equal_nocase(span_trim(span_cut(&list, ',')), word))
            return true;
    return false;
}

static bool parse_query(struct span query, struct request *req)
{
    size_t most = count_items(query, '&');
    if (most > MAX_QUERY_ITEMS)
        return error_set(&req->error, &HEAD_TOO_LARGE, "the query has more than %d parameters",
                         MAX_QUERY_ITEMS);
    req->query.items = arena_alloc(&req->arena, most, sizeof *req->query.items);
    while (query.ptr) {
        struct span value = span_cut(&query, '&'), name = span_cut(&value, '=');
        if (name.len)
            req->query.items[req->query.count++] =
                (struct name_value){ url_decode(&req->arena, name, true),
                                     url_decode(&req->arena, value, true) };
    }
    return true;
}

/* Takes "http://HOST" from the front of a target in absolute form, which is how a proxy is asked. */
static struct span take_authority(struct span *target)
{
    struct span rest = *target, scheme = span_cut(&rest, ':');
    if (!(span_equal_nocase(scheme, SPAN("http")) || span_equal_nocase(scheme, SPAN("https"))) ||
        !span_skip(&rest, SPAN("//")))
        return (struct span){ 0 };
    struct span authority = span_take(&rest, strcspn(rest.ptr, "/? "));
    *target = rest;
    return authority;
}

static bool parse_request_line(struct http_parser *parser, struct span line, struct request *req)
{
    struct span method = span_cut(&line, ' '), target = span_cut(&line, ' ');
    req->host = take_authority(&target);
    parser->keeps_alive = span_is(line, "HTTP/1.1");
    if (!(req->host.ptr ? req->host.len : span_starts_with(target, SPAN("/"))) ||
        !(parser->keeps_alive || span_is(line, "HTTP/1.0")))
        return error_set(&req->error, &MALFORMED,
                         "this is no HTTP/1.1 request; jobs connect to the debugger port");
    parser->is_head_request = span_is(method, "HEAD");
    req->method = HTTP_OTHER;
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (span_is(method, methods[i].name))
            req->method = methods[i].method;
    req->path = span_cut(&target, '?');
    req->path = req->path.len ? req->path : SPAN("/");
    return parse_query(target, req);
}

static bool parse_header(struct span line, struct request *req)
{
    struct span name = span_cut(&line, ':');
    if (!line.ptr || !name.len || span_trim(name).len != name.len || memchr(line.ptr, '\r', line.len))
        return error_set(&req->error, &MALFORMED, "a header is malformed");
    static const char *const single[] = { "host", "content-length", "transfer-encoding" };
    for (size_t i = 0; i < COUNT_OF(single); i++)
        if (span_equal_nocase(name, span_of(single[i])) && request_header(req, single[i]).ptr)
            return error_set(&req->error, &MALFORMED, "the header %s is repeated", single[i]);
    req->headers.items[req->headers.count++] = (struct name_value){ name, span_trim(line) };
    return true;
}

static bool expect_body(struct http_parser *parser, uint64_t size, struct request *req)
{
    if (size > HTTP_MAX_BODY - parser->body.len)
        return error_set(&req->error, &BODY_TOO_LARGE, "the body is larger than %zu MiB",
                         HTTP_MAX_BODY / MIB);
    parser->body_left = size;
    parser->stage = size ? READING_BODY : parser->is_chunked ? READING_TRAILERS : READ_ALL;
    return true;
}

static bool parse_framing(struct http_parser *parser, struct request *req)
{
    struct span length = request_header(req, "content-length"),
                coding = request_header(req, "transfer-encoding");
    parser->keeps_alive &= !has_word(request_header(req, "connection"), SPAN("close"));
    parser->expects_continue = has_word(request_header(req, "expect"), SPAN("100-continue"));
    if (coding.ptr) {
        parser->is_chunked = true;
        parser->stage = READING_CHUNK_SIZE;
        return (!length.ptr && span_equal_nocase(coding, SPAN("chunked"))) ||
               error_set(&req->error, &MALFORMED,
                         "Transfer-Encoding must be chunked, with no Content-Length");
    }
    int64_t size = 0;
    if (length.ptr && !(span_to_int(length, &size) && length.ptr[0] != '-' && length.ptr[0] != '+'))
        return error_set(&req->error, &MALFORMED, "Content-Length is no number");
    return expect_body(parser, (uint64_t)size, req);
}

static bool parse_head(struct http_parser *parser, struct span head, struct request *req)
{
    head = arena_copy(&req->arena, span_trim(head));
    size_t header_count = count_items(head, '\n') - 1;
    if (header_count > MAX_HEADERS)
        return error_set(&req->error, &HEAD_TOO_LARGE, "there are more than %d headers", MAX_HEADERS);
    if (!parse_request_line(parser, cut_line(&head), req))
        return false;
    req->headers.items = arena_alloc(&req->arena, header_count, sizeof *req->headers.items);
    while (head.ptr)
        if (!parse_header(cut_line(&head), req))
            return false;
    struct span host = request_header(req, "host");
    if (!host.ptr && parser->keeps_alive)
        return error_set(&req->error, &MALFORMED, "an HTTP/1.1 request must have a Host header");
    req->host = req->host.ptr ? req->host : host;
    return parse_framing(parser, req);
}

static bool parse_chunk_size(struct http_parser *parser, struct span line, struct request *req)
{
    struct span digits = span_trim(span_cut(&line, ';'));
    uint64_t size = 0;
    bool ok = digits.len > 0 && digits.len <= 16;
    for (size_t i = 0; ok && i < digits.len; i++) {
        ok = url_hex_digit(digits.ptr[i]) >= 0;
        size = size << 4 | (uint64_t)url_hex_digit(digits.ptr[i]);
    }
    return ok ? expect_body(parser, size, req)
              : error_set(&req->error, &MALFORMED, "a chunk's size is no number");
}

/* `parser->line` has just gained a line end. */
static bool line_ended(struct http_parser *parser, struct request *req)
{
    struct span text = buffer_span(&parser->line);
    bool is_blank = span_is(text, "\r\n") || span_is(text, "\n"), ok = true;
    if (parser->stage == READING_HEAD && !is_blank) {
        if (!span_ends_with(text, SPAN("\n\r\n")) && !span_ends_with(text, SPAN("\n\n")))
            return true;
        ok = parse_head(parser, text, req);
    } else if (parser->stage == READING_CHUNK_SIZE) {
        ok = parse_chunk_size(parser, text, req);
    } else if (parser->stage == READING_CHUNK_END) {
        ok = is_blank || error_set(&req->error, &MALFORMED, "a chunk is longer than its size");
        parser->stage = READING_CHUNK_SIZE;
    } else if (parser->stage == READING_TRAILERS && is_blank) {
        parser->stage = READ_ALL;
    }
    parser->line.len = 0;
    return ok;
}

static bool take_line(struct http_parser *parser, struct span *input, struct request *req)
{
    const char *end = memchr(input->ptr, '\n', input->len);
    buffer_add(&parser->line, span_take(input, end ? (size_t)(end - input->ptr) + 1 : input->len));
    if (parser->line.len > HTTP_MAX_HEAD)
        return error_set(&req->error, &HEAD_TOO_LARGE, "the URL and headers are larger than %zu KiB",
                         HTTP_MAX_HEAD / KIB);
    return !end || line_ended(parser, req);
}

static void take_body(struct http_parser *parser, struct span *input)
{
    struct span piece = span_take(input, parser->body_left);
    buffer_add(&parser->body, piece);
    parser->body_left -= piece.len;
    if (!parser->body_left)
        parser->stage = parser->is_chunked ? READING_CHUNK_END : READ_ALL;
}

enum outcome http_parser_feed(struct http_parser *parser, struct span *input, struct request *req)
{
    while (input->len && parser->stage != READ_ALL) {
        if (parser->stage == READING_BODY)
            take_body(parser, input);
        else if (!take_line(parser, input, req))
            return FAILED;
    }
    if (parser->stage != READ_ALL)
        return AGAIN;
    buffer_free(&parser->line);
    req->body = buffer_span(&parser->body);
    return DONE;
}

void http_parser_free(struct http_parser *parser)
{
    buffer_free(&parser->line);
    buffer_free(&parser->body);
}
