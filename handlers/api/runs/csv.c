/* Every point of some curves, for a spreadsheet. */
#include "proto/csv.h"
#include "base/decimal.h"
#include "handlers/api/runs/tags.h"

#define BYTES_PER_TURN (128 * KIB)

struct points {
    struct pairs pairs;
    int64_t offset, limit;
    bool names_strands;

    /* Of the current pair. */
    bool has_begun;
    size_t begins_at; /* in the reply */
    struct strands *strands;
    size_t at, end;
    struct buffer before, after; /* what a row has on each side of its numbers */
};

static bool begin_points(struct request *req)
{
    struct points *points = req->state = ARENA_NEW(&req->arena, struct points);
    arena_own(&req->arena, &points->before.data);
    arena_own(&req->arena, &points->after.data);
    points->offset = parameter_int(req, "offset");
    points->limit = parameter_is_given(req, "limit") ? parameter_int(req, "limit") : INT64_MAX;
    points->names_strands = parameter_bool(req, "strands");
    points->strands = lookup_new_strands(req);
    if (!lookup_pairs(req, "run", &points->pairs))
        return false;
    const struct names *tags = &points->pairs.tags;
    struct span name = tags->count == 1 ? tags->items[0] : SPAN("scalar");
    reply_as_download(req, arena_format(&req->arena, "%.*s.csv", SPAN_ARGS(name)));
    struct buffer *out = reply_body(req, "text/csv; charset=utf-8");
    if (parameter_bool(req, "header"))
        buffer_format(out, "tag,step,wall_time,value,run%s\r\n",
                      points->names_strands ? ",strand,superseded" : "");
    return true;
}

static void begin_curve(struct points *points, const struct tag *tag)
{
    strands_arrange(points->strands, tag);
    points->at = MIN((size_t)points->offset, points->strands->count);
    points->end = points->at + MIN((size_t)points->limit, points->strands->count - points->at);
    points->before.len = 0;
    struct buffer room = { 0 };
    csv_add_text(&points->before, run_show_name(lookup_pair_tag(&points->pairs), &room));
    buffer_free(&room);
    points->has_begun = true;
}

/* For the rows of the strand that comes next. */
static void set_ending(struct points *points)
{
    size_t strand = strands_which(points->strands, points->at);
    buffer_set(&points->after, SPAN(","));
    csv_add_text(&points->after, lookup_pair_run(&points->pairs));
    if (points->names_strands)
        buffer_format(&points->after, ",%zu,%d", strand, strands_get(points->strands, strand).is_superseded);
    buffer_add(&points->after, SPAN("\r\n"));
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
    struct buffer *out = reply_body(req, "text/csv; charset=utf-8");
    if (points->has_begun && !strands_follow(points->strands, tag)) { /* its run is being read afresh */
        out->len = points->begins_at;
        points->has_begun = false;
    }
    if (tag && !points->has_begun) {
        points->begins_at = out->len;
        begin_curve(points, tag);
    }
    struct sample samples[SERIES_BLOCK];
    for (size_t enough = out->len + BYTES_PER_TURN; tag && points->at < points->end;) {
        size_t count = strands_read(points->strands, points->at, points->end, samples);
        set_ending(points);
        for (size_t i = 0; i < count; i++)
            write_row(out, points, samples[i]);
        points->at += count;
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
                 { "header", TAKES_BOOL, "true", "Begin with the columns' names." },
                 { "strands", TAKES_BOOL, "false", "Add the columns `strand` and `superseded`." }) },
};
/* clang-format on */

const struct route_table CSV_ROUTES = { RUNS_PREFIX, ROUTES(routes), "Runs" };
