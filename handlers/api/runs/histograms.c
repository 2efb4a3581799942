/* Logged histograms, with the counts that were logged. */
#include "handlers/api/runs/tags.h"
#include "streams/runs/stored.h"

enum { MOST_STEPS = 1000, MOST_PARTS = 1000 };

struct histograms {
    struct stored_list *list;
    size_t written;
};

/* Neighbours are joined until they are as wide as one of so many equal parts. Counts are only added up. */
static void emit_buckets(struct buffer *out, const struct histogram *histogram, int64_t parts)
{
    double narrowest = (histogram->max - histogram->min) / (double)parts, count = 0;
    const struct histogram_bucket *first = histogram->buckets.items;
    emit_array(out, "buckets");
    VECTOR_FOREACH (bucket, &histogram->buckets) {
        double width = bucket->left + bucket->width - first->left;
        count += bucket->count;
        if (bucket != VECTOR_LAST(&histogram->buckets) && width + bucket[1].width <= narrowest)
            continue;
        emit_array(out, NULL);
        emit_double(out, NULL, first->left);
        emit_double(out, NULL, width);
        emit_double(out, NULL, count);
        emit_array_end(out);
        first = bucket + 1;
        count = 0;
    }
    emit_array_end(out);
}

static enum outcome list_histograms(struct request *req)
{
    struct histograms *state = req->state;
    if (!state) {
        const struct tag *tag = lookup_asked_tag(req, TAG_HISTOGRAM);
        if (!tag)
            return FAILED;
        state = req->state = ARENA_NEW(&req->arena, struct histograms);
        state->list = stored_list_of(&req->arena, tag, (size_t)parameter_int(req, "limit"));
        long_reply_begin(req, "histograms");
    }
    if (state->written == state->list->count)
        return long_reply_end(req);
    struct stored *stored = &state->list->items[state->written];
    struct histogram histogram = { 0 };
    enum outcome outcome = stored_histogram_step(stored, &histogram, &req->error);
    if (outcome == DONE) {
        struct buffer *out = reply_begin(req);
        emit_int(out, "step", stored->step);
        emit_double(out, "time", stored->time);
        emit_buckets(out, &histogram, parameter_int(req, "width"));
        emit_object_end(out);
        fetch_drop_bytes(&stored->fetch);
        state->written++;
    }
    VECTOR_FREE(&histogram.buckets);
    return outcome == FAILED ? FAILED : long_reply_again(req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/histograms", list_histograms, "Gives logged histograms, at evenly spaced steps.", "histograms",
      PARAMETERS(RUN_ROW, TAG_ROW, { "limit", TAKES_INTEGER, "50", "The most steps.", 2, MOST_STEPS },
                 { "width", TAKES_INTEGER, "60", "Buckets are joined up to 1/`width` of the range.", 1, MOST_PARTS }) },
};
/* clang-format on */

const struct route_table HISTOGRAM_ROUTES = { RUNS_PREFIX, ROUTES(routes), "Runs" };
