/* An HTTP request, with its query and route. The first byte says where it is cut, which must not matter. */
#include "handlers/mindinsight/debugger/feed.h"
#include "reactor/access.h"
#include "reactor/http_parser.h"
#include "reactor/route.h"
#include "test/fuzz/fuzz.h"

static void describe_pairs(struct buffer *out, const struct name_values *pairs)
{
    for (size_t i = 0; i < pairs->count; i++) {
        uint64_t position;
        buffer_add(out, pairs->items[i].name);
        buffer_add_byte(out, feed_parse_position(pairs->items[i].value, &position) ? '@' : '=');
        buffer_add(out, pairs->items[i].value);
    }
}

static void describe_request(struct buffer *out, struct request *req)
{
    static const struct route rows[] = { { HTTP_GET, "/:one/x/:two" }, { HTTP_POST, "/*rest" } };
    static const struct route_table table = { "/api", rows, COUNT_OF(rows) };
    const struct access access = { .token = SPAN("token") };
    route_tables tables = { &(struct mounted_table){ &table }, 1 };
    buffer_format(out, "%d %d %d", access_check_site(&access, req), access_check_token(&access, req),
                  !route_find(&tables, req));
    describe_pairs(out, &req->headers);
    describe_pairs(out, &req->query);
    describe_pairs(out, &req->captures);
    buffer_add(out, req->body);
}

static struct buffer read_request(struct span input, size_t cut)
{
    struct http_parser parser = { 0 };
    struct request req = { 0 };
    struct buffer outcome = { 0 };
    enum outcome progress = AGAIN;
    struct span piece = { 0 };
    while (input.len && progress == AGAIN) {
        piece = span_take(&input, cut);
        progress = http_parser_feed(&parser, &piece, &req);
    }
    buffer_format(&outcome, "%d %zu ", progress, progress == DONE ? piece.len + input.len : 0);
    if (progress == DONE)
        describe_request(&outcome, &req);
    http_parser_free(&parser);
    arena_release(&req.arena);
    return outcome;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct span input = { (const char *)data + 1, size - 1 };
    struct buffer at_once = read_request(input, SIZE_MAX), in_pieces = read_request(input, data[0] + 1u);
    if (!span_equal(buffer_span(&at_once), buffer_span(&in_pieces)))
        abort();
    buffer_free(&at_once);
    buffer_free(&in_pieces);
    return 0;
}
