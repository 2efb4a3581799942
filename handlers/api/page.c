#include "handlers/api/page.h"

#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/file.h"
#include "handlers/api/page_files.h"

#define INDEX "index.html"

static const char OWN_POLICY[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' blob:; media-src 'self'; connect-src 'self'; worker-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'";

/* MindInsight's UI does not start without eval. */
static const char FOLDER_POLICY[] = "default-src 'self'; script-src 'self' 'unsafe-eval'; "
                                    "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
                                    "font-src 'self' data:; frame-ancestors 'self'";

static const struct {
    const char *ending, *type;
} TYPES[] = {
    { ".html", "text/html; charset=utf-8" },
    { ".js", "text/javascript; charset=utf-8" },
    { ".txt", "text/plain; charset=utf-8" },
    { ".css", "text/css; charset=utf-8" },
    { ".json", "application/json" },
    { ".wasm", "application/wasm" },
    { ".svg", "image/svg+xml" },
    { ".png", "image/png" },
    { ".ico", "image/x-icon" },
    { ".woff", "font/woff" },
    { ".woff2", "font/woff2" },
    { ".ttf", "font/ttf" },
};

static const char *type_of(struct span name)
{
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (span_ends_with(name, span_of(TYPES[i].ending)))
            return TYPES[i].type;
    return "application/octet-stream";
}

/* "gzip;q=0" is a refusal. */
static bool accepts_gzip(const struct request *req)
{
    for (struct span rest = request_header(req, "accept-encoding"); rest.ptr;) {
        struct span weight = span_cut(&rest, ',');
        if (!span_equal_nocase(span_trim(span_cut(&weight, ';')), SPAN("gzip")))
            continue;
        double value;
        weight = span_trim(weight);
        return !(span_skip(&weight, SPAN("q=")) && span_to_double(weight, &value) && value == 0);
    }
    return false;
}

static bool add_inflated(struct buffer *body, struct span gzipped, struct error *err)
{
    uint32_t size; /* a gzip file ends with it */
    memcpy(&size, gzipped.ptr + gzipped.len - sizeof size, sizeof size);
    z_stream stream = {
        .next_in = (const Bytef *)gzipped.ptr,
        .avail_in = (uInt)gzipped.len,
        .next_out = (Bytef *)buffer_reserve(body, size),
        .avail_out = size,
    };
    bool ok = inflateInit2(&stream, 16 + MAX_WBITS) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
    inflateEnd(&stream);
    body->len += stream.total_out;
    return ok || error_set(err, &INTERNAL_FAULT, "cannot unpack the built-in page");
}

static enum outcome serve_built_in(struct request *req, struct span name)
{
    const struct page_file *file = PAGE_FILES;
    while (file->name && !span_is(name, file->name))
        file++;
    if (!file->name)
        return error_set(&req->error, &NO_SUCH_ROUTE, "the page has no file %.*s", SPAN_ARGS(name));

    struct buffer *body = reply_body(req, type_of(name));
    reply_header(req, "Content-Security-Policy", "%s", OWN_POLICY);
    reply_header(req, "Cache-Control", "%s",
                 span_is(name, INDEX) ? "no-cache" : "public, max-age=31536000, immutable");
    reply_header(req, "Vary", "Accept-Encoding");
    if (!accepts_gzip(req))
        return add_inflated(body, file->gzipped, &req->error);
    reply_header(req, "Content-Encoding", "gzip");
    buffer_add(body, file->gzipped);
    return DONE;
}

/* Opens a file that lies inside the folder, wherever links to the folder itself lead. -1 on failure. */
static int open_inside(struct arena *arena, const char *folder, struct span name, uint64_t *size,
                       struct error *err)
{
    char *base = realpath(folder, NULL);
    if (!base) {
        error_from_errno(err, "open", folder);
        return -1;
    }
    const char *path = file_resolve_inside(arena, base, name, false, err);
    free(base);
    return path ? file_open(path, size, err) : -1;
}

static enum outcome serve_from_folder(struct request *req, const char *folder, struct span name)
{
    uint64_t size;
    struct error cause = { 0 }; /* it may name a path, and these routes ask for no token */
    int fd = open_inside(&req->arena, folder, name, &size, &cause);
    if (fd < 0)
        return error_set(&req->error, &NO_SUCH_ROUTE, "the page has no file %.*s", SPAN_ARGS(name));
    reply_body(req, type_of(name));
    reply_header(req, "Content-Security-Policy", "%s", FOLDER_POLICY);
    reply_header(req, "Cache-Control", "no-cache");
    reply_attach_file(req, fd, 0, size);
    return DONE;
}

static enum outcome serve_file(struct request *req, struct span name)
{
    const char *folder = ((const struct app *)req->context)->ui_dir;
    return folder ? serve_from_folder(req, folder, name) : serve_built_in(req, name);
}

static enum outcome get_index(struct request *req)
{
    return serve_file(req, SPAN(INDEX));
}

static enum outcome get_static(struct request *req)
{
    struct span path = request_capture(req, "path");
    if (span_find(path, SPAN("..")) || memchr(path.ptr, '\0', path.len))
        return error_set(&req->error, &NO_SUCH_ROUTE, "the page has no such file");
    return serve_file(req, arena_format(&req->arena, "static/%s", path.ptr));
}

/* In Firefox, MindInsight's UI looks for this file beside its index. */
static enum outcome get_graphviz(struct request *req)
{
    reply_status(req, 307);
    reply_header(req, "Location", "static/js/graphvizlib.wasm");
    return DONE;
}

bool page_check_folder(const char *folder, struct error *err)
{
    if (!folder)
        return true;
    struct arena scratch = { 0 };
    struct error cause = { 0 };
    int fd = open_inside(&scratch, folder, SPAN(INDEX), NULL, &cause);
    arena_release(&scratch);
    if (fd < 0)
        return error_set(err, &BAD_VALUE, "--ui-dir needs a folder with an " INDEX ": %s", cause.message);
    close(fd);
    return true;
}

static const struct route routes[] = {
    { HTTP_GET, "/", get_index, "The web page." },
    { HTTP_GET, "/static/*path", get_static, "The page's files." },
    { HTTP_GET, "/graphvizlib.wasm", get_graphviz, "A file that MindInsight's page asks for." },
};

const struct route_table PAGE_ROUTES = { "", ROUTES(routes), .needs_no_token = true };
