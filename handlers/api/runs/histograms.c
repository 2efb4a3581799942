/* Logged histograms, with the counts that were logged. */
#include "handlers/api/runs/samples.h"
#include "handlers/api/runs/tags.h"

enum { MOST_STEPS = 1000, MOST_PARTS = 1000 };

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

/* The one that is asked for, or else evenly spaced ones of the leading strand. */
static struct stored_list *choose(struct request *req)
{
    if (parameter_is_given(req, "step") || parameter_is_given(req, "sample"))
        return samples_asked_for(req, TAG_HISTOGRAM);
    const struct strands *strands = lookup_asked_strands(req, TAG_HISTOGRAM);
    if (!strands)
        return NULL;
    struct strand leading = strands_get(strands, 0);
    size_t total = leading.end - leading.first, count = MIN(total, (size_t)parameter_int(req, "limit"));
    struct stored_list *list = stored_list_new(&req->arena, count);
    for (; list->count < count; list->count++) {
        size_t number = leading.first + list->count * (total - 1) / MAX(count - 1, 1);
        list->items[list->count] = stored_of(strands->tag, strands_at(strands, number));
    }
    return list;
}

static enum outcome list_histograms(struct request *req)
{
    struct stored_list *list = req->state;
    if (!list) {
        if (!(req->state = list = choose(req)))
            return FAILED;
        long_reply_begin(req, "histograms");
    }
    if (list->at == list->count)
        return long_reply_end(req);
    struct stored *stored = &list->items[list->at];
    struct histogram histogram = { 0 };
    enum outcome outcome = stored_histogram_step(stored, &histogram, &req->error);
    if (outcome == DONE) {
        struct buffer *out = samples_begin_reply(req, stored);
        emit_buckets(out, &histogram, parameter_int(req, "width"));
        emit_object_end(out);
        fetch_drop_bytes(&stored->fetch);
        list->at++;
    }
    VECTOR_FREE(&histogram.buckets);
    return outcome == FAILED ? FAILED : long_reply_again(req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/histograms", list_histograms, "Gives logged histograms: one, or some at evenly spaced steps.", "histograms",
      PARAMETERS(RUN_ROW, TAG_ROW, { "step", TAKES_INTEGER, NULL, "Only the one at this step.", INT64_MIN },
                 { "sample", TAKES_INTEGER, NULL, "Only this one of the tag's `samples`." },
                 { "limit", TAKES_INTEGER, "50", "The most steps.", 2, MOST_STEPS },
                 { "width", TAKES_INTEGER, "60", "Buckets are joined up to 1/`width` of the range.", 1, MOST_PARTS }) },
};
/* clang-format on */

const struct route_table HISTOGRAM_ROUTES = { RUNS_PREFIX, ROUTES(routes), "Runs" };
