/* The Event message of MindSpore's summary files and of TensorBoard's. The two have one outline and
 * different field numbers. Spans point into the bytes that were decoded. */
#pragma once

#include "base/vector.h"
#include "proto/wire.h"

enum event_dialect { EVENT_MINDSPORE, EVENT_TENSORBOARD };

/* Which message a value's `body` is. */
enum value_form {
    FORM_UNKNOWN,
    FORM_SCALAR, /* none: see `scalar` */
    FORM_IMAGE,
    FORM_AUDIO,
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
    struct span graph;   /* MindSpore's GraphProto or TensorFlow's GraphDef, or absent */
    struct span explain; /* MindSpore's Explain, or absent */
    bool has_run_metadata;
    VECTOR(struct event_value) values;
};

bool event_decode(struct event *event, enum event_dialect dialect, struct span bytes);

/* An event of one scalar and nothing else. */
struct lone_scalar {
    double wall_time;
    int64_t step;
    struct span tag;
    float value;
};

/* PyTorch, tensorboardX and TensorFlow 1 write an event for each scalar, with its fields in one order. This
 * reads those several times faster than event_decode, and is false for any other. */
static inline bool event_decode_lone_scalar(struct lone_scalar *event, struct span bytes)
{
    enum {
        TIME_KEY = 1 << 3 | WIRE_FIXED64,
        STEP_KEY = 2 << 3 | WIRE_VARINT,
        SUMMARY_KEY = 5 << 3 | WIRE_BYTES
    };
    enum { FIRST_KEY = 1 << 3 | WIRE_BYTES, SIMPLE_VALUE_KEY = 2 << 3 | WIRE_FIXED32 };
    enum { STEP_AT = 10, TAG_AT = 6, TAIL = 1 + sizeof(float), LONGEST = 127 };
    uint64_t step;
    if (bytes.len < STEP_AT || bytes.ptr[0] != TIME_KEY || bytes.ptr[STEP_AT - 1] != STEP_KEY)
        return false;
    struct span rest = { bytes.ptr + STEP_AT, bytes.len - STEP_AT };
    if (!wire_take_varint(&rest, &step) || rest.len < TAG_AT + TAIL || rest.len > LONGEST)
        return false;
    /* The summary, its value and the tag each begin with a key and a length. */
    const char *at = rest.ptr;
    int left = (int)rest.len;
    if (at[0] != SUMMARY_KEY || at[1] != left - 2 || at[2] != FIRST_KEY || at[3] != left - 4 ||
        at[4] != FIRST_KEY || at[5] != left - TAG_AT - TAIL || at[left - TAIL] != SIMPLE_VALUE_KEY)
        return false;
    memcpy(&event->wall_time, bytes.ptr + 1, sizeof event->wall_time);
    event->step = (int64_t)step;
    event->tag = (struct span){ at + TAG_AT, rest.len - TAG_AT - TAIL };
    memcpy(&event->value, at + left - sizeof(float), sizeof(float));
    return true;
}

struct event_image {
    int32_t width, height;
    struct span encoded;
};

bool event_decode_image(struct event_image *image, struct span bytes);

bool event_decode_audio(struct span *encoded, struct span bytes);

/* The TensorBoard plugin that a value is meant for, and what it tells that plugin. */
struct event_plugin {
    struct span name, content;
};

bool event_decode_plugin(struct event_plugin *plugin, struct span metadata);
