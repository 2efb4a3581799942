/* What MindSpore XAI has recorded about a classifier: for each picture what was predicted, and why.
 * It is shared by counting, and only grows. A label is an index into `labels`. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"

enum prediction { PREDICTION_UNKNOWN, TRUE_POSITIVE, FALSE_NEGATIVE, FALSE_POSITIVE };

#define EXPLANATION_MIN_CONFIDENCE 0.5

/* The numbers are rounded to six decimals. */
struct inference {
    size_t label;
    enum prediction prediction;
    double confidence;
    bool has_deviation, has_interval;
    double deviation, low, high;
};

struct heatmap {
    size_t label;
    struct span explainer, path;
};

struct box {
    int32_t x, y, width, height;
};

/* How sure the classifier is when it sees only the boxes. */
struct occlusion_layer {
    double confidence;
    const struct box *boxes;
    size_t box_count;
};

struct occlusion {
    size_t label;
    struct span mask;
    const struct occlusion_layer *layers;
    size_t layer_count;
};

struct explained_sample {
    int32_t id;
    struct span image; /* without one, the sample is not shown */
    VECTOR(struct inference) inferences;
    VECTOR(struct heatmap) heatmaps;
    VECTOR(struct occlusion) occlusions;
};

struct benchmark {
    struct span explainer, metric;
    double score;
    const double *label_scores;
    size_t label_count;
};

/* Each name once, in order of first appearance. */
struct name_list {
    VECTOR(struct span) names;
    struct map index;
};

struct explanation {
    struct name_list labels, explainers, metrics;
    VECTOR(struct explained_sample *) samples;
    VECTOR(struct benchmark) benchmarks;
    bool has_uncertainty;

    struct map samples_by_id;
    struct arena arena;
    unsigned references;
};

struct explanation *explanation_new(void);
struct explanation *explanation_pin_in(struct arena *arena, struct explanation *explanation);
void explanation_release(void *subject); /* a struct explanation or NULL, so that an arena can defer it */

/* Takes in one Explain message. Returns NULL, or why it was skipped. */
const char *explanation_add(struct explanation *explanation, struct span bytes);

/* Each gives NULL if there is none. An occlusion without layers counts as none. */
const struct explained_sample *explanation_find_sample(const struct explanation *explanation, int32_t id);
const struct occlusion *explanation_occlusion(const struct explained_sample *sample, size_t label);
