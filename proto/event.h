/* The Event message of MindSpore's summary files and of TensorBoard's. The two have one outline and
 * different field numbers. Spans point into the bytes that were decoded. */
#pragma once

#include "base/span.h"
#include "base/vector.h"

enum event_dialect { EVENT_MINDSPORE, EVENT_TENSORBOARD };

/* Which message a value's `body` is. */
enum value_form {
    FORM_UNKNOWN,
    FORM_SCALAR, /* none: see `scalar` */
    FORM_IMAGE,
    FORM_ANF_TENSOR,
    FORM_HISTOGRAM,
    FORM_LANDSCAPE,
    FORM_TF_HISTOGRAM,
    FORM_TF_TENSOR,
};

struct event_value {
    struct span tag;
    struct span body;
    struct span metadata; /* TensorBoard's SummaryMetadata, or absent */
    enum value_form form;
    float scalar;
};

/* Start with all zeros. One event can be decoded into again and again; free `values` afterwards. */
struct event {
    double wall_time;
    int64_t step;
    struct span graph;   /* MindSpore's GraphProto, or absent */
    struct span explain; /* MindSpore's Explain, or absent */
    VECTOR(struct event_value) values;
};

bool event_decode(struct event *event, enum event_dialect dialect, struct span bytes);

struct event_image {
    int32_t width, height;
    struct span encoded;
};

bool event_decode_image(struct event_image *image, struct span bytes);

/* The TensorBoard plugin that a value is meant for, and what it tells that plugin. */
struct event_plugin {
    struct span name, content;
};

bool event_decode_plugin(struct event_plugin *plugin, struct span metadata);
