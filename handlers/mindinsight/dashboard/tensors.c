/* Tensors in MindSpore's summaries. Their values are read from disk one tensor at a time. */
#include <inttypes.h>

#include "handlers/api/values.h"
#include "handlers/mindinsight/dashboard/dashboard.h"
#include "handlers/mindinsight/statistics.h"
#include "streams/runs/stored.h"
#include "streams/tensor/slice.h"

enum { MAX_LISTED = 20, MAX_SLICE_VALUES = 100000 };

#define BINNED_PER_TURN (32 * KIB)

static const struct error_kind SLICE_TOO_LARGE = { 400, "50545013" };

enum detail { DETAIL_NONE, DETAIL_STATS, DETAIL_HISTOGRAM, DETAIL_DATA };

/* What is kept of a tensor once its values are dropped. */
struct digest {
    enum datatype type;
    struct shape shape;
    struct stats stats;
    size_t binned;
    double counts[BINS_MAX];
};

/* The work on one tag. */
struct tag_work {
    struct stored_list *list;
    struct digest digests[MAX_LISTED];
    enum { BINDING, MEASURING, WRITING } slicing;
    struct view view;
    struct walk walk;
    struct stats part;
    struct values_writer writer;
};

struct tensors {
    struct pairs pairs;
    enum detail detail;
    int64_t step;
    struct slice slice;
    struct tensor_load load;
    struct tag_work work;
};

static bool read_query(struct request *req, struct tensors *tensors)
{
    struct span text;
    if (!query_required(req, "train_id", &text) || !query_required(req, "tag", &text) ||
        !lookup_pairs(req, "train_id", &tensors->pairs))
        return false;
    int detail = span_choice(request_query(req, "detail"), "|stats|histogram|data");
    if (detail < 0)
        return error_set(&req->error, &BAD_VALUE, "'detail' must be stats, histogram or data");
    tensors->detail = detail;
    return tensors->detail != DETAIL_DATA ||
           (query_required(req, "step", &text) && query_required(req, "dims", &text) &&
            query_int(req, "step", INT64_MIN, INT64_MAX, &tensors->step) &&
            slice_parse(&tensors->slice, text, SLICE_STRICT, &BAD_VALUE, &req->error));
}

static void emit_value_head(struct buffer *out, const struct stored *stored, const struct digest *digest)
{
    dashboard_begin_sample(out, stored->step, stored->time);
    emit_object(out, "value");
    values_emit_dims(out, "dims", digest->shape.dims, digest->shape.rank);
    emit_string(out, "data_type", datatype_name(digest->type));
}

static void emit_statistics_of(struct buffer *out, const struct stats *part, const struct stats *whole)
{
    emit_object(out, "statistics");
    statistics_emit_slice(out, part, whole);
    emit_object_end(out);
}

static void emit_value_end(struct buffer *out)
{
    emit_object_end(out);
    emit_object_end(out);
}

static bool begin_tag(struct request *req, struct tensors *tensors)
{
    const struct pairs *pairs = &tensors->pairs;
    const struct tag *tag = lookup_tag(req, lookup_pair_run(pairs), TAG_TENSOR,
                                       dashboard_tag_name(lookup_pair_tag(pairs), TAG_TENSOR));
    if (!tag)
        return false;
    struct sample sample;
    if (tensors->detail == DETAIL_DATA && !series_find(&tag->samples, tensors->step, &sample))
        return error_set(&req->error, &NO_SUCH_TENSOR_STEP, "'%s' has no step %" PRId64, tag->name.ptr,
                         tensors->step);
    size_t count = tensors->detail == DETAIL_DATA ? 1 : MIN(tag->samples.count, MAX_LISTED);
    struct tag_work *work = &tensors->work;
    work->list = stored_list_new(&req->arena, count);
    for (size_t i = 0; i < count; i++) {
        if (tensors->detail != DETAIL_DATA)
            sample = stored_pick(tag, MAX_LISTED, i);
        const struct tensor_outline *outline = tag->places.items[sample.place].tensor;
        work->list->items[work->list->count++] = stored_of(tag, sample);
        work->digests[i].type = outline->type;
        for (size_t axis = 0; axis < outline->rank; axis++)
            shape_add_axis(&work->digests[i].shape, outline->dims[axis]);
    }
    work->list->at = tensors->detail == DETAIL_NONE ? count : 0;
    struct buffer *out = reply_begin(req);
    emit_span(out, "train_id", lookup_pair_run(pairs));
    emit_span(out, "tag", lookup_pair_tag(pairs));
    emit_array(out, "values");
    return true;
}

static struct bins own_bins(const struct stats *stats)
{
    return bins_between((double)stats->min, (double)stats->max, bins_for((double)stats_finite(stats)));
}

/* True once every value is counted. */
static bool count_some(struct digest *digest, const struct tensor *tensor)
{
    struct bins bins = own_bins(&tensor->stats);
    size_t count = MIN(tensor->stats.count - digest->binned, BINNED_PER_TURN);
    bins_count(&bins, tensor_address(tensor, digest->binned), count, digest->counts);
    digest->binned += count;
    return digest->binned == tensor->stats.count;
}

static struct histogram histogram_of(const struct digest *digest, struct histogram_bucket room[BINS_MAX])
{
    struct bins bins = own_bins(&digest->stats);
    size_t count = stats_finite(&digest->stats) ? bins.count : 0;
    for (size_t i = 0; i < count; i++) {
        double left = bins_edge(&bins, i);
        room[i] = (struct histogram_bucket){ left, bins_edge(&bins, i + 1) - left, digest->counts[i] };
    }
    return (struct histogram){ (double)digest->stats.min, (double)digest->stats.max, { room, count } };
}

static void emit_digests(struct buffer *out, const struct tag_work *work, enum detail detail)
{
    struct histogram_bucket room[BINS_MAX];
    struct histogram_span span = { 0 };
    for (size_t i = 0; i < work->list->count; i++) {
        struct histogram histogram = histogram_of(&work->digests[i], room);
        bins_span_add(&span, &histogram);
    }
    struct bins shared = bins_of_span(&span);
    for (size_t i = 0; i < work->list->count; i++) {
        const struct digest *digest = &work->digests[i];
        emit_value_head(out, &work->list->items[i], digest);
        if (detail != DETAIL_NONE)
            emit_statistics_of(out, &digest->stats, &digest->stats);
        if (detail == DETAIL_HISTOGRAM) {
            double counts[BINS_MAX];
            struct histogram histogram = histogram_of(digest, room);
            bins_fill(&shared, &histogram, counts);
            dashboard_emit_bins(out, "histogram_buckets", &shared, counts);
        }
        emit_value_end(out);
    }
}

static enum outcome write_slice(struct request *req, struct tensors *tensors)
{
    struct tag_work *work = &tensors->work;
    const struct tensor *tensor = tensors->load.tensor;
    struct buffer *out = reply_json(req);
    if (work->slicing == BINDING) {
        if (!slice_bind(&tensors->slice, &tensor->shape, &work->view, &BAD_VALUE, &req->error))
            return FAILED;
        if (values_count(&work->view) > MAX_SLICE_VALUES)
            return error_set(&req->error, &SLICE_TOO_LARGE, "a slice may hold %d values", MAX_SLICE_VALUES);
        work->walk = view_walk(&work->view);
        work->part = (struct stats){ .type = tensor->type };
        work->slicing = MEASURING;
    }
    if (work->slicing == MEASURING) {
        if (view_add_stats(&work->walk, tensor, &work->part) == AGAIN)
            return AGAIN;
        emit_value_head(out, work->list->items, work->digests);
        emit_statistics_of(out, &work->part, &tensor->stats);
        values_begin(&work->writer, out, "data", tensor, &work->view, NONFINITE_AS_CAPS);
        work->slicing = WRITING;
    }
    if (values_step(&work->writer, out) == AGAIN)
        return AGAIN;
    emit_value_end(out);
    return DONE;
}

/* DONE once the tag's current tensor has been dealt with. */
static enum outcome take_tensor(struct request *req, struct tensors *tensors)
{
    struct fetch *fetch = &tensors->work.list->items[tensors->work.list->at].fetch;
    struct digest *digest = &tensors->work.digests[tensors->work.list->at];
    enum outcome state = stored_tensor_fetch(&tensors->load, fetch, &req->error);
    if (state != DONE)
        return state;
    digest->stats = tensors->load.tensor->stats;
    if (tensors->detail == DETAIL_DATA)
        return write_slice(req, tensors);
    return tensors->detail == DETAIL_STATS || count_some(digest, tensors->load.tensor) ? DONE : AGAIN;
}

static enum outcome list_tensors(struct request *req)
{
    struct tensors *tensors = req->state;
    if (!tensors) {
        tensors = req->state = ARENA_NEW(&req->arena, struct tensors);
        arena_defer(&req->arena, stored_tensor_clear, &tensors->load);
        if (!read_query(req, tensors))
            return FAILED;
        long_reply_begin(req, "tensors");
    }
    struct tag_work *work = &tensors->work;
    if (!work->list && !begin_tag(req, tensors))
        return FAILED;
    if (work->list->at < work->list->count) {
        enum outcome outcome = take_tensor(req, tensors);
        if (outcome != DONE)
            return outcome;
        stored_tensor_clear(&tensors->load);
        work->list->at++;
        return AGAIN;
    }
    if (tensors->detail != DETAIL_DATA)
        emit_digests(reply_json(req), work, tensors->detail);
    long_reply_end(req);
    memset(work, 0, sizeof *work);
    return ++tensors->pairs.at == tensors->pairs.count ? long_reply_end(req) : long_reply_again(req);
}

static const struct route routes[] = {
    { HTTP_GET, "/tensors", list_tensors, "Statistics or a slice of logged tensors." },
};

const struct route_table PEER_TENSOR_LOG_ROUTES = { DASHBOARD_PREFIX, ROUTES(routes) };
