#include "streams/explainer/explanation.h"

#include <math.h>

#include "proto/explain.pb-c.h"
#include "proto/wire.h"

#define MAX_DECODED_BYTES (8 * MIB)

/* Finding one of a sample's parts, or a benchmark, is a search through them. */
enum { MAX_PARTS = 2000 };

struct explanation *explanation_new(void)
{
    struct explanation *explanation = xcalloc(1, sizeof *explanation);
    explanation->references = 1;
    return explanation;
}

struct explanation *explanation_pin_in(struct arena *arena, struct explanation *explanation)
{
    explanation->references++;
    arena_defer(arena, explanation_release, explanation);
    return explanation;
}

static void free_names(struct name_list *list)
{
    VECTOR_FREE(&list->names);
    map_free(&list->index);
}

void explanation_release(void *subject)
{
    struct explanation *explanation = subject;
    if (!explanation || --explanation->references)
        return;
    VECTOR_FOREACH (sample, &explanation->samples) {
        VECTOR_FREE(&(*sample)->inferences);
        VECTOR_FREE(&(*sample)->heatmaps);
        VECTOR_FREE(&(*sample)->occlusions);
    }
    VECTOR_FREE(&explanation->samples);
    VECTOR_FREE(&explanation->benchmarks);
    free_names(&explanation->labels);
    free_names(&explanation->explainers);
    free_names(&explanation->metrics);
    map_free(&explanation->samples_by_id);
    arena_release(&explanation->arena);
    free(explanation);
}

static struct span keep(struct explanation *explanation, const char *text)
{
    return arena_copy(&explanation->arena, span_of(text ? text : ""));
}

static double rounded(float value)
{
    return round((double)value * 1e6) / 1e6;
}

static void add_names(struct explanation *explanation, struct name_list *list, char **names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!map_find(&list->index, span_of(names[i]))) {
            struct span name = keep(explanation, names[i]);
            map_insert(&list->index, name, NULL)->index = VECTOR_PUSH(&list->names, name);
        }
    }
}

static struct span id_key(const int32_t *id)
{
    return (struct span){ (const char *)id, sizeof *id };
}

const struct explained_sample *explanation_find_sample(const struct explanation *explanation, int32_t id)
{
    return map_get(&explanation->samples_by_id, id_key(&id));
}

static struct explained_sample *make_sample(struct explanation *explanation, int32_t id)
{
    struct explained_sample *sample = map_get(&explanation->samples_by_id, id_key(&id));
    if (!sample) {
        sample = ARENA_NEW(&explanation->arena, struct explained_sample);
        sample->id = id;
        map_insert(&explanation->samples_by_id, id_key(&sample->id), NULL)->pointer = sample;
        VECTOR_PUSH(&explanation->samples, sample);
    }
    return sample;
}

const struct occlusion *explanation_occlusion(const struct explained_sample *sample, size_t label)
{
    return VECTOR_FIND(occlusion, &sample->occlusions, occlusion->label == label && occlusion->layer_count);
}

struct floats {
    const float *items;
    size_t count;
};

#define FLOATS(message, field) ((struct floats){ (message)->field, (message)->n_##field })

/* The true labels, or the predicted ones. */
struct label_group {
    const int32_t *labels;
    size_t count;
    enum prediction when_confident;
    struct floats confidences, deviations, lows, highs;
};

static void add_inferences(struct explained_sample *sample, struct label_group group, bool has_truth)
{
    for (size_t i = 0; i < MIN(group.count, group.confidences.count); i++) {
        struct inference *inference = NULL;
        VECTOR_FOREACH (known, &sample->inferences)
            inference = known->label == (size_t)group.labels[i] ? known : inference;
        if (!inference) {
            inference = VECTOR_ADD(&sample->inferences);
            inference->label = (size_t)group.labels[i];
            inference->prediction = has_truth ? group.when_confident : PREDICTION_UNKNOWN;
        }
        inference->confidence = rounded(group.confidences.items[i]);
        if (i < group.deviations.count) {
            inference->has_deviation = true;
            inference->deviation = rounded(group.deviations.items[i]);
        }
        if (i < MIN(group.lows.count, group.highs.count)) {
            inference->has_interval = true;
            inference->low = rounded(group.lows.items[i]);
            inference->high = rounded(group.highs.items[i]);
        }
    }
}

static void take_inference(struct explained_sample *sample, const Xai__Explain *event)
{
    const Xai__Inference *from = event->inference;
    struct label_group truth = {
        event->ground_truth_label,
        event->n_ground_truth_label,
        TRUE_POSITIVE,
        FLOATS(from, ground_truth_prob),
        FLOATS(from, ground_truth_prob_sd),
        FLOATS(from, ground_truth_prob_itl95_low),
        FLOATS(from, ground_truth_prob_itl95_hi),
    };
    struct label_group predicted = {
        from->predicted_label,
        from->n_predicted_label,
        FALSE_POSITIVE,
        FLOATS(from, predicted_prob),
        FLOATS(from, predicted_prob_sd),
        FLOATS(from, predicted_prob_itl95_low),
        FLOATS(from, predicted_prob_itl95_hi),
    };
    add_inferences(sample, truth, truth.count > 0);
    add_inferences(sample, predicted, truth.count > 0);
    VECTOR_FOREACH (inference, &sample->inferences)
        if (truth.count && inference->confidence < EXPLANATION_MIN_CONFIDENCE)
            inference->prediction = FALSE_NEGATIVE;
}

static void take_heatmap(struct explanation *explanation, struct explained_sample *sample,
                         const Xai__Heatmap *from)
{
    struct heatmap *heatmap = NULL;
    VECTOR_FOREACH (known, &sample->heatmaps)
        if (known->label == (size_t)from->label && span_is(known->explainer, from->explain_method))
            heatmap = known;
    *(heatmap ? heatmap : VECTOR_ADD(&sample->heatmaps)) =
        (struct heatmap){ (size_t)from->label, keep(explanation, from->explain_method),
                          keep(explanation, from->heatmap_path) };
}

static void take_occlusion(struct explanation *explanation, struct explained_sample *sample,
                           const Xai__Occlusion *from)
{
    struct occlusion_layer *layers = arena_alloc(&explanation->arena, from->n_layer, sizeof *layers);
    for (size_t i = 0; i < from->n_layer; i++) {
        const int32_t *numbers = from->layer[i]->box;
        size_t count = from->layer[i]->n_box / 4;
        struct box *boxes = arena_alloc(&explanation->arena, count, sizeof *boxes);
        for (size_t k = 0; k < count; k++, numbers += 4)
            boxes[k] = (struct box){ numbers[0], numbers[1], numbers[2], numbers[3] };
        layers[i] = (struct occlusion_layer){ from->layer[i]->prob, boxes, count };
    }
    struct occlusion *occlusion = NULL;
    VECTOR_FOREACH (known, &sample->occlusions)
        occlusion = known->label == (size_t)from->label ? known : occlusion;
    *(occlusion ? occlusion : VECTOR_ADD(&sample->occlusions)) =
        (struct occlusion){ (size_t)from->label, keep(explanation, from->mask), layers, from->n_layer };
}

static void take_benchmark(struct explanation *explanation, const Xai__Benchmark *from)
{
    size_t count = MIN(from->n_label_score, explanation->labels.names.count);
    double *scores = arena_alloc(&explanation->arena, count, sizeof *scores);
    for (size_t i = 0; i < count; i++)
        scores[i] = rounded(from->label_score[i]);
    struct benchmark *benchmark = NULL;
    VECTOR_FOREACH (known, &explanation->benchmarks)
        if (span_is(known->explainer, from->explain_method) && span_is(known->metric, from->benchmark_method))
            benchmark = known;
    *(benchmark ? benchmark : VECTOR_ADD(&explanation->benchmarks)) =
        (struct benchmark){ keep(explanation, from->explain_method),
                            keep(explanation, from->benchmark_method), rounded(from->total_score), scores,
                            count };
}

static bool has_known_labels(const Xai__Explain *event, size_t known)
{
    bool ok = true;
    for (size_t i = 0; i < event->n_ground_truth_label; i++)
        ok &= (size_t)event->ground_truth_label[i] < known;
    for (size_t i = 0; event->inference && i < event->inference->n_predicted_label; i++)
        ok &= (size_t)event->inference->predicted_label[i] < known;
    for (size_t i = 0; i < event->n_explanation; i++)
        ok &= (size_t)event->explanation[i]->label < known;
    for (size_t i = 0; i < event->n_hoc; i++)
        ok &= (size_t)event->hoc[i]->label < known;
    return ok;
}

static bool is_within_limits(const struct explanation *explanation, const Xai__Explain *event)
{
    const struct explained_sample *sample = explanation_find_sample(explanation, event->sample_id);
    size_t parts = event->n_ground_truth_label + event->n_explanation + event->n_hoc +
                   (event->inference ? event->inference->n_predicted_label : 0) +
                   (sample && event->has_sample_id ? sample->heatmaps.count + sample->occlusions.count : 0);
    return parts <= MAX_PARTS && explanation->benchmarks.count + event->n_benchmark <= MAX_PARTS;
}

static void take_sample(struct explanation *explanation, const Xai__Explain *event)
{
    struct explained_sample *sample = make_sample(explanation, event->sample_id);
    const Xai__Inference *inference = event->inference;
    if (span_of(event->image_path).len)
        sample->image = keep(explanation, event->image_path);
    if (inference && (inference->n_ground_truth_prob_sd || inference->n_predicted_prob_sd))
        explanation->has_uncertainty = true;
    if (inference && !sample->inferences.count)
        take_inference(sample, event);
    for (size_t i = 0; i < event->n_explanation; i++)
        take_heatmap(explanation, sample, event->explanation[i]);
    for (size_t i = 0; i < event->n_hoc; i++)
        take_occlusion(explanation, sample, event->hoc[i]);
}

static const char *take_event(struct explanation *explanation, const Xai__Explain *event)
{
    const Xai__Metadata *metadata = event->metadata;
    if (metadata && metadata->n_label) {
        add_names(explanation, &explanation->labels, metadata->label, metadata->n_label);
        add_names(explanation, &explanation->explainers, metadata->explain_method,
                  metadata->n_explain_method);
        add_names(explanation, &explanation->metrics, metadata->benchmark_method,
                  metadata->n_benchmark_method);
    }
    if (!explanation->labels.names.count || !has_known_labels(event, explanation->labels.names.count))
        return "an explanation comes before its labels";
    if (!is_within_limits(explanation, event))
        return "an explanation has too many parts";
    if (event->has_sample_id || event->image_path || event->inference || event->n_explanation || event->n_hoc)
        take_sample(explanation, event);
    for (size_t i = 0; i < event->n_benchmark; i++)
        take_benchmark(explanation, event->benchmark[i]);
    return NULL;
}

const char *explanation_add(struct explanation *explanation, struct span bytes)
{
    struct arena scratch = { .limit = MAX_DECODED_BYTES };
    struct error ignored;
    const Xai__Explain *event = wire_unpack(&scratch, &xai__explain__descriptor, bytes, &ignored);
    const char *fault = event ? take_event(explanation, event) : "an explanation does not decode";
    arena_release(&scratch);
    return fault;
}
