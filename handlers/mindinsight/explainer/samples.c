/* A job's samples, filtered, sorted and paged, with their saliency maps or their occlusions. */
#include <math.h>

#include "handlers/api/values.h"
#include "handlers/app.h"
#include "handlers/mindinsight/explainer/explainer.h"
#include "reactor/url.h"
#include "streams/table/table.h"

enum { DEFAULT_LIMIT = 10, MAX_LIMIT = 100, PREDICTION_KINDS = 4 };

static const char *const PREDICTION_NAMES[PREDICTION_KINDS] = {
    [TRUE_POSITIVE] = "TP",
    [FALSE_NEGATIVE] = "FN",
    [FALSE_POSITIVE] = "FP",
};

struct samples {
    bool shows_occlusions, drops_empty;
    struct span id;
    struct map labels, explainers; /* sets of names; an empty one is no filter */
    unsigned predictions;          /* a bit for each that is wanted; 0 for all */
    bool needs_both;               /* our page's: one inference must have both the label and the prediction */
    enum { UNSORTED, BY_CONFIDENCE, BY_UNCERTAINTY } order;
    bool is_ascending;
    struct table_query query;

    struct explainer_job job;
    size_t examined, written;
    struct table table; /* of the matches */
    struct table_selection *selection;
    bool is_selected;
    struct buffer url;
};

enum { SORT_KEY, SAMPLE_INDEX, COLUMNS };

static bool read_names(struct fields body, const char *key, struct map *set)
{
    json_t *names = NULL;
    if (!field_strings(body, key, &names))
        return false;
    for (size_t i = 0; i < json_array_size(names); i++)
        map_insert(set, field_span(json_array_get(names, i)), NULL);
    return true;
}

static bool read_predictions(struct fields body, unsigned *predictions)
{
    json_t *names = NULL;
    if (!field_strings(body, "prediction_types", &names))
        return false;
    for (size_t i = 0; i < json_array_size(names); i++) {
        unsigned kind = TRUE_POSITIVE;
        while (!span_is(field_span(json_array_get(names, i)), PREDICTION_NAMES[kind]))
            if (++kind == PREDICTION_KINDS)
                return error_set(body.err, &BAD_VALUE, "'prediction_types' takes TP, FN and FP");
        *predictions |= 1u << kind;
    }
    if (json_array_size(names) >= PREDICTION_KINDS - 1)
        *predictions = 0;
    return true;
}

static bool read_order(struct fields body, struct samples *samples)
{
    struct span name = SPAN(""), direction = SPAN("descending");
    body.wrong_type = &BAD_VALUE;
    if (!field_string(body, "sorted_name", &name) || !field_string(body, "sorted_type", &direction))
        return false;
    samples->order = span_is(name, "confidence")    ? BY_CONFIDENCE
                     : span_is(name, "uncertainty") ? BY_UNCERTAINTY
                                                    : UNSORTED;
    samples->is_ascending = span_is(direction, "ascending");
    samples->query.order = samples->order == UNSORTED ? TABLE_UNSORTED : TABLE_DESCENDING;
    if (name.len && samples->order == UNSORTED)
        return error_set(body.err, &BAD_VALUE, "'sorted_name' must be confidence, uncertainty or empty");
    return samples->is_ascending || span_is(direction, "descending") ||
           error_set(body.err, &BAD_VALUE, "'sorted_type' must be descending or ascending");
}

static bool read_query(struct request *req, struct samples *samples)
{
    struct fields body = { request_object(req, &BAD_VALUE), &WRONG_TYPE, &req->error };
    int64_t limit = DEFAULT_LIMIT, page = 0;
    samples->drops_empty = samples->shows_occlusions;
    if (!body.json || !field_string(body, "train_id", &samples->id))
        return false;
    if (!samples->id.len)
        return error_set(body.err, &MISSING_PARAMETER, "the body has no 'train_id'");
    if (!field_int(body, "limit", &limit) || !field_int(body, "offset", &page))
        return false;
    if (limit < 1 || limit > MAX_LIMIT || page < 0)
        return error_set(body.err, &BAD_VALUE, "'limit' must be from 1 to %d, and 'offset' 0 or more",
                         MAX_LIMIT);
    samples->query.limit = (size_t)limit;
    samples->query.skip = (size_t)(MIN(page, INT32_MAX) * limit);
    return read_names(body, "labels", &samples->labels) && read_predictions(body, &samples->predictions) &&
           read_order(body, samples) && field_bool(body, "same_inference", &samples->needs_both) &&
           (samples->shows_occlusions ? field_bool(body, "drop_empty", &samples->drops_empty)
                                      : read_names(body, "explainers", &samples->explainers));
}

static bool admits(const struct map *set, struct span name)
{
    return !set->count || map_find(set, name);
}

/* The key is negated for the ascending order, so that in both a sample without one comes last. */
static void examine(struct request *req, size_t index)
{
    struct samples *samples = req->state;
    const struct explanation *explanation = samples->job.explanation;
    const struct explained_sample *sample = explanation->samples.items[index];
    bool has_label = !samples->labels.count, has_prediction = !samples->predictions, has_layers = false;
    double key = NAN;
    VECTOR_FOREACH (inference, &sample->inferences) {
        bool is_labelled = admits(&samples->labels, explanation->labels.names.items[inference->label]);
        has_prediction |=
            (is_labelled || !samples->needs_both) && samples->predictions >> inference->prediction & 1;
        has_layers |= explanation_occlusion(sample, inference->label) != NULL;
        if (!is_labelled)
            continue;
        has_label = true;
        double value = samples->order == BY_CONFIDENCE ? inference->confidence
                       : inference->has_deviation      ? inference->deviation
                                                       : NAN;
        if (isfinite(value))
            key = fmax(key, samples->is_ascending ? -value : value);
    }
    if (!sample->image.len || !has_label || !has_prediction || (samples->drops_empty && !has_layers))
        return;
    struct cell *row = table_add_row(&samples->table);
    row[SORT_KEY] = cell_of_real(key);
    row[SAMPLE_INDEX] = cell_of_int((int64_t)index);
}

static void add_parameter(struct buffer *url, const char *head, struct span value)
{
    buffer_add(url, span_of(head));
    for (url_encode(url, span_cut(&value, ' ')); value.ptr; url_encode(url, span_cut(&value, ' ')))
        buffer_add_byte(url, '+');
}

static void emit_url(struct request *req, const char *key, struct span path, const char *type)
{
    struct samples *samples = req->state;
    struct buffer *url = &samples->url;
    buffer_set(url, span_of(((const struct app *)req->context)->url_path_prefix));
    add_parameter(url, EXPLAINER_PREFIX "/image?train_id=", samples->job.id);
    add_parameter(url, "&path=", path);
    add_parameter(url, "&type=", span_of(type));
    emit_span(reply_json(req), key, buffer_span(url));
}

static void emit_maps(struct request *req, const struct explained_sample *sample, size_t label)
{
    const struct samples *samples = req->state;
    struct buffer *out = reply_json(req);
    emit_array(out, "saliency_maps");
    VECTOR_FOREACH (heatmap, &sample->heatmaps) {
        if (heatmap->label != label || !admits(&samples->explainers, heatmap->explainer))
            continue;
        emit_object(out, NULL);
        emit_span(out, "explainer", heatmap->explainer);
        if (samples->shows_occlusions)
            emit_span(out, "overlay", heatmap->path);
        else
            emit_url(req, "overlay", heatmap->path, "overlay");
        emit_object_end(out);
    }
    emit_array_end(out);
}

static void emit_layers(struct request *req, const struct explained_sample *sample,
                        const struct occlusion *occlusion)
{
    const struct samples *samples = req->state;
    struct buffer *out = reply_json(req);
    emit_array(out, "hoc_layers");
    for (size_t i = 0; i < occlusion->layer_count; i++) {
        const struct occlusion_layer *layer = &occlusion->layers[i];
        emit_object(out, NULL);
        emit_double(out, "confidence", layer->confidence);
        emit_array(out, "boxes");
        for (const struct box *box = layer->boxes; box < layer->boxes + layer->box_count; box++)
            values_emit_dims(out, NULL, (int64_t[]){ box->x, box->y, box->width, box->height }, 4);
        emit_array_end(out);
        if (samples->shows_occlusions) {
            struct span label = samples->job.explanation->labels.names.items[occlusion->label];
            emit_url(req, "outcome", arena_format(&req->arena, "%d_%s_%zu.jpg", sample->id, label.ptr, i),
                     "outcome");
        }
        emit_object_end(out);
    }
    emit_array_end(out);
}

static void emit_inference(struct request *req, const struct explained_sample *sample,
                           const struct inference *inference)
{
    const struct samples *samples = req->state;
    const struct occlusion *occlusion = explanation_occlusion(sample, inference->label);
    if (!occlusion && samples->drops_empty)
        return;
    struct buffer *out = reply_begin(req);
    emit_span(out, "label", samples->job.explanation->labels.names.items[inference->label]);
    emit_double(out, "confidence", inference->confidence);
    emit_string(out, "prediction_type", PREDICTION_NAMES[inference->prediction]);
    if (inference->has_deviation)
        emit_double(out, "confidence_sd", inference->deviation);
    if (inference->has_interval) {
        emit_array(out, "confidence_itl95");
        emit_double(out, NULL, inference->low);
        emit_double(out, NULL, inference->high);
        emit_array_end(out);
    }
    emit_maps(req, sample, inference->label);
    if (occlusion)
        emit_layers(req, sample, occlusion);
    else
        emit_raw(out, "hoc_layers", samples->shows_occlusions ? SPAN("[]") : SPAN("{}"));
    emit_object_end(out);
}

static void write_sample(struct request *req, size_t index)
{
    const struct samples *samples = req->state;
    const struct cell *row = table_row(&samples->table, samples->selection->rows[index]);
    const struct explained_sample *sample =
        samples->job.explanation->samples.items[row[SAMPLE_INDEX].integer];
    struct buffer *out = reply_begin(req);
    emit_int(out, "id", sample->id);
    emit_format(out, "name", "%d", sample->id);
    emit_url(req, "image", sample->image, "original");
    emit_array(out, "inferences");
    VECTOR_FOREACH (inference, &sample->inferences)
        emit_inference(req, sample, inference);
    long_reply_end(req);
}

static void end_samples(void *subject)
{
    struct samples *samples = subject;
    map_free(&samples->labels);
    map_free(&samples->explainers);
    table_free(&samples->table);
    buffer_free(&samples->url);
}

enum outcome explainer_list_samples(struct request *req)
{
    struct samples *samples = req->state;
    if (!samples) {
        samples = req->state = ARENA_NEW(&req->arena, struct samples);
        *samples = (struct samples){ *(const bool *)req->route->data, .table.width = COLUMNS };
        arena_defer(&req->arena, end_samples, samples);
        if (!read_query(req, samples))
            return FAILED;
    }
    if (!samples->job.explanation) {
        enum outcome outcome = explainer_job_open(req, samples->id, &samples->job);
        if (outcome != DONE)
            return outcome;
        if (samples->order == BY_UNCERTAINTY && !samples->job.explanation->has_uncertainty)
            return error_set(&req->error, &BAD_VALUE, "the job has no uncertainty to sort by");
    }
    if (!samples->selection) {
        if (long_reply_each(req, &samples->examined, samples->job.explanation->samples.count, examine) ==
            AGAIN)
            return AGAIN;
        samples->selection = table_select(&req->arena, &samples->table, samples->query);
    }
    if (!samples->is_selected) {
        if (!(samples->is_selected = table_select_step(samples->selection) == DONE))
            return AGAIN;
        emit_uint(reply_begin(req), "count", samples->selection->matches);
        emit_array(reply_json(req), "samples");
    }
    return long_reply_each(req, &samples->written, samples->selection->count, write_sample) == DONE
               ? long_reply_end(req)
               : long_reply_again(req);
}
