/* Every point of some curves, for a spreadsheet. */
#include "proto/csv.h"
#include "base/decimal.h"
#include "handlers/api/runs/tags.h"

#define BYTES_PER_TURN (128 * KIB)

struct points {
    struct pairs pairs;
    int64_t offset, limit;
    bool has_begun; /* the current pair */
    struct series_cursor cursor;
    struct buffer before, after; /* a row's tag, and its run */
};

static void end_points(void *subject)
{
    struct points *points = subject;
    buffer_free(&points->before);
    buffer_free(&points->after);
}

static bool begin_points(struct request *req)
{
    struct points *points = req->state = ARENA_NEW(&req->arena, struct points);
    arena_defer(&req->arena, end_points, points);
    points->offset = parameter_int(req, "offset");
    points->limit = parameter_is_given(req, "limit") ? parameter_int(req, "limit") : INT64_MAX;
    if (!lookup_pairs(req, "run", &points->pairs))
        return false;
    const struct names *tags = &points->pairs.tags;
    struct span name = tags->count == 1 ? tags->items[0] : SPAN("scalar");
    reply_as_download(req, arena_format(&req->arena, "%.*s.csv", SPAN_ARGS(name)));
    buffer_add(reply_body(req, "text/csv; charset=utf-8"),
               parameter_bool(req, "header") ? SPAN("tag,step,wall_time,value,run\r\n") : SPAN(""));
    return true;
}

static void begin_curve(struct points *points, const struct tag *tag)
{
    size_t count = tag->samples.count, first = MIN((size_t)points->offset, count);
    size_t end = first + MIN((size_t)points->limit, count - first);
    points->cursor.is_done = true;
    if (first < end)
        points->cursor = (struct series_cursor){ series_at(&tag->samples, first).step,
                                                 series_at(&tag->samples, end - 1).step };
    points->before.len = points->after.len = 0;
    csv_add_text(&points->before, tag->name);
    buffer_add_byte(&points->after, ',');
    csv_add_text(&points->after, lookup_pair_run(&points->pairs));
    buffer_add(&points->after, SPAN("\r\n"));
    points->has_begun = true;
}

static void write_row(struct buffer *out, const struct points *points, struct sample sample)
{
    buffer_add(out, buffer_span(&points->before));
    char *at = buffer_reserve(out, 3 * (1 + (size_t)DECIMAL_MAX_LENGTH));
    *at++ = ',';
    at += decimal_from_int(at, sample.step);
    *at++ = ',';
    at += decimal_from_double(at, sample.time);
    *at++ = ',';
    at += decimal_from_double(at, sample.value);
    out->len = (size_t)(at - out->data);
    buffer_add(out, buffer_span(&points->after));
}

static enum outcome send_points(struct request *req)
{
    if (!req->state && !begin_points(req))
        return FAILED;
    struct points *points = req->state;
    struct pairs *pairs = &points->pairs;
    if (pairs->at == pairs->count)
        return DONE;
    const struct tag *tag =
        lookup_tag_if_any(req->context, lookup_pair_run(pairs), TAG_SCALAR, lookup_pair_tag(pairs));
    if (tag && !points->has_begun)
        begin_curve(points, tag);
    struct buffer *out = reply_body(req, "text/csv; charset=utf-8");
    struct sample samples[SERIES_BLOCK];
    for (size_t enough = out->len + BYTES_PER_TURN; tag && !points->cursor.is_done;) {
        for (size_t i = 0, count = series_read(&tag->samples, &points->cursor, samples); i < count; i++)
            write_row(out, points, samples[i]);
        if (out->len > enough)
            return long_reply_again(req);
    }
    points->has_begun = false;
    pairs->at++;
    return long_reply_again(req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/csv", send_points, "Gives every point of some curves.", "text/csv",
      PARAMETERS(PAIR_ROWS, OFFSET_ROW, { "limit", TAKES_INTEGER, NULL, "The most points of each curve.", 1 },
                 { "header", TAKES_BOOL, "true", "Begin with the columns' names." }) },
};
/* clang-format on */

const struct route_table CSV_ROUTES = { RUNS_PREFIX, ROUTES(routes), "Runs" };
