/* The flight recorder's route. */
#include "handlers/api/sessions/lookup.h"

enum { WIDEST = 10000, MOST_BUCKETS = 4000000 };

/* One series is written in each turn. */
struct playback {
    struct step_range *ranges;
    struct extremes *extents;
    size_t range_count;
    struct map wanted; /* the names in the query; empty for all */
    size_t series;
};

static void free_playback(void *playback)
{
    map_free(&((struct playback *)playback)->wanted);
}

static bool begin_playback(struct request *req, struct playback *playback, const struct rank *rank)
{
    struct step_range steps = { parameter_is_given(req, "from") ? parameter_int(req, "from") : INT64_MIN,
                                parameter_is_given(req, "to") ? parameter_int(req, "to") : INT64_MAX };
    size_t width = (size_t)parameter_int(req, "width");
    arena_defer(&req->arena, free_playback, playback);
    for (size_t i = 0; i < req->query.count; i++)
        if (span_is(req->query.items[i].name, "series"))
            map_insert(&playback->wanted, req->query.items[i].value, NULL);
    playback->ranges = arena_alloc(&req->arena, width, sizeof *playback->ranges);
    playback->extents = arena_alloc(&req->arena, width, sizeof *playback->extents);
    playback->range_count =
        shared_series_divide(&rank->series, &rank->recorder, steps, playback->ranges, width);
    if (playback->range_count * (playback->wanted.count
                                     ? playback->wanted.count
                                     : shared_series_count(&rank->series, &rank->recorder)) >
        MOST_BUCKETS)
        return error_set(&req->error, &OVER_LIMIT,
                         "a reply has at most %d buckets: ask for fewer series, or less width", MOST_BUCKETS);

    struct buffer *out = reply_begin(req);
    for (int is_last = 0; is_last <= 1; is_last++) {
        emit_array(out, is_last ? "last_steps" : "steps");
        for (size_t i = 0; i < playback->range_count; i++)
            emit_int(out, NULL, is_last ? playback->ranges[i].last : playback->ranges[i].first);
        emit_array_end(out);
    }
    emit_array(out, "series");
    return true;
}

static void emit_series(struct buffer *out, struct span name, const struct extremes *extents, size_t count)
{
    emit_object(out, NULL);
    emit_span(out, "name", name);
    for (int is_max = 0; is_max <= 1; is_max++) {
        emit_array(out, is_max ? "max" : "min");
        for (const struct extremes *extent = extents; extent < extents + count; extent++) {
            EMIT_IF(extent->min <= extent->max, emit_double, out, NULL, is_max ? extent->max : extent->min);
        }
        emit_array_end(out);
    }
    emit_array(out, "nonfinite");
    for (size_t i = 0; i < count; i++)
        emit_uint(out, NULL, extents[i].nonfinite);
    emit_array_end(out);
    emit_object_end(out);
}

static enum outcome play_back(struct request *req)
{
    const struct rank *rank = lookup_asked_rank(req);
    if (!rank)
        return FAILED;
    if (!req->state && !begin_playback(req, req->state = ARENA_NEW(&req->arena, struct playback), rank))
        return FAILED;
    struct playback *playback = req->state;
    while (playback->series < shared_series_count(&rank->series, &rank->recorder)) {
        size_t series = playback->series++;
        struct span name = shared_series_name(&rank->series, &rank->recorder, series);
        if (playback->wanted.count && !map_find(&playback->wanted, name))
            continue;
        shared_series_extents(&rank->series, &rank->recorder, series, playback->ranges, playback->range_count,
                              playback->extents);
        emit_series(reply_json(req), name, playback->extents, playback->range_count);
        return AGAIN;
    }
    return long_reply_end(req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/recorder", play_back, "Gives one rank's flight recorder, in buckets.",
      "steps last_steps series",
      PARAMETERS(RANK_ROW, { "series", TAKES_TEXT, REPEATED, "A series' name. By default all are given." },
                 { "from", TAKES_INTEGER, NULL, "The first step.", INT64_MIN },
                 { "to", TAKES_INTEGER, NULL, "The last step.", INT64_MIN },
                 { "width", TAKES_INTEGER, "500", "The most buckets.", 1, WIDEST }) },
};
/* clang-format on */

const struct route_table RECORDER_ROUTES = { SESSION_PREFIX, ROUTES(routes), "Sessions",
                                             .prepare = lookup_session };
