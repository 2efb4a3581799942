/* Logged histograms. They are read twice: to find the bins that they will share, and to fill those. */
#include "handlers/mindinsight/dashboard/dashboard.h"
#include "streams/runs/stored.h"

enum { MAX_LISTED = 50 };

struct histograms {
    struct stored_list *list;
    size_t measured;
    struct histogram_span span;
    struct histogram decoded;
};

static bool begin(struct request *req)
{
    const struct tag *tag = dashboard_tag(req, TAG_HISTOGRAM);
    if (!tag)
        return false;
    struct histograms *histograms = req->state = ARENA_NEW(&req->arena, struct histograms);
    arena_own(&req->arena, &histograms->decoded.buckets.items);
    histograms->list = stored_list_of(&req->arena, tag, MAX_LISTED);
    struct buffer *out = reply_begin(req);
    emit_span(out, "train_id", request_query(req, "train_id"));
    emit_span(out, "tag", request_query(req, "tag"));
    emit_array(out, "histograms");
    return true;
}

static enum outcome list_histograms(struct request *req)
{
    if (!req->state && !begin(req))
        return FAILED;
    struct histograms *histograms = req->state;
    if (histograms->list->at == histograms->list->count)
        return long_reply_end(req);
    bool is_measuring = histograms->measured < histograms->list->count;
    struct stored *stored =
        &histograms->list->items[is_measuring ? histograms->measured : histograms->list->at];
    enum outcome state = stored_histogram_step(stored, &histograms->decoded, &req->error);
    if (state != DONE)
        return state;
    if (is_measuring) {
        bins_span_add(&histograms->span, &histograms->decoded);
        histograms->measured++;
        return AGAIN;
    }
    double counts[BINS_MAX];
    struct bins bins = bins_of_span(&histograms->span);
    bins_fill(&bins, &histograms->decoded, counts);
    struct buffer *out = reply_json(req);
    dashboard_begin_sample(out, stored->step, stored->time);
    dashboard_emit_bins(out, "buckets", &bins, counts);
    emit_object_end(out);
    histograms->list->at++;
    return AGAIN;
}

static const struct route routes[] = {
    { HTTP_GET, "/histograms", list_histograms, "A tag's histograms." },
};

const struct route_table PEER_HISTOGRAM_ROUTES = { DASHBOARD_PREFIX, ROUTES(routes) };
