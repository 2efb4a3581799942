#include "proto/event.h"

enum { EVENT_TIME = 1, EVENT_STEP = 2, EVENT_GRAPH = 4, EVENT_SUMMARY = 5, EVENT_EXPLAIN = 6 };
enum { EVENT_RUN_METADATA = 8, EVENT_META_GRAPH = 9, META_GRAPH_GRAPH = 2 };
enum { VALUE_TAG = 1, VALUE_METADATA = 9, VALUE_FIELDS = 11 };

/* The members of Value's oneof, by field number. */
static const unsigned char forms[][VALUE_FIELDS] = {
    [EVENT_MINDSPORE] = { [3] = FORM_SCALAR,
                          [4] = FORM_IMAGE,
                          [8] = FORM_ANF_TENSOR,
                          [9] = FORM_HISTOGRAM,
                          [10] = FORM_LANDSCAPE },
    [EVENT_TENSORBOARD] = { [2] = FORM_SCALAR,
                            [4] = FORM_IMAGE,
                            [5] = FORM_TF_HISTOGRAM,
                            [6] = FORM_AUDIO,
                            [8] = FORM_TF_TENSOR },
};

/* The most values of one event; a step of a large model has some thousands. */
#define MAX_VALUES 100000

static bool decode_value(struct event_value *value, enum event_dialect dialect, struct span bytes)
{
    struct wire_reader reader = { .rest = bytes };
    for (struct wire_field field; wire_next(&reader, &field);) {
        enum value_form form = field.number < VALUE_FIELDS ? forms[dialect][field.number] : FORM_UNKNOWN;
        if (field.type != (form == FORM_SCALAR ? WIRE_FIXED32 : WIRE_BYTES))
            continue;
        if (form != FORM_UNKNOWN) {
            value->form = form;
            value->body = field.bytes;
            value->scalar = wire_float(field.value);
        } else if (field.number == VALUE_TAG) {
            value->tag = field.bytes;
        } else if (field.number == VALUE_METADATA) {
            value->metadata = field.bytes;
        }
    }
    return !reader.damaged;
}

static bool decode_summary(struct event *event, enum event_dialect dialect, struct span bytes)
{
    struct wire_reader reader = { .rest = bytes };
    for (struct span value; wire_next_bytes(&reader, 1, &value);)
        if (event->values.count == MAX_VALUES || !decode_value(VECTOR_ADD(&event->values), dialect, value))
            return false;
    return !reader.damaged;
}

bool event_decode(struct event *event, enum event_dialect dialect, struct span bytes)
{
    event->wall_time = 0;
    event->step = 0;
    event->graph = event->explain = (struct span){ 0 };
    event->has_run_metadata = false;
    event->values.count = 0;
    struct wire_reader reader = { .rest = bytes };
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (field.number == EVENT_TIME && field.type == WIRE_FIXED64)
            event->wall_time = wire_double(field.value);
        else if (field.number == EVENT_STEP && field.type == WIRE_VARINT)
            event->step = (int64_t)field.value;
        else if (field.number == EVENT_SUMMARY && !decode_summary(event, dialect, field.bytes))
            return false;
        else if (field.number == EVENT_GRAPH)
            event->graph = field.bytes;
        else if (field.number == EVENT_META_GRAPH && dialect == EVENT_TENSORBOARD)
            reader.damaged |= !wire_find_bytes(field.bytes, META_GRAPH_GRAPH, &event->graph);
        else if (field.number == EVENT_RUN_METADATA && dialect == EVENT_TENSORBOARD)
            event->has_run_metadata = true;
        else if (field.number == EVENT_EXPLAIN && dialect == EVENT_MINDSPORE)
            event->explain = field.bytes;
    }
    return !reader.damaged;
}

bool event_decode_image(struct event_image *image, struct span bytes)
{
    *image = (struct event_image){ .encoded = { bytes.ptr, 0 } };
    struct wire_reader reader = { .rest = bytes };
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (field.number == 1)
            image->height = (int32_t)field.value;
        else if (field.number == 2)
            image->width = (int32_t)field.value;
        else if (field.number == 4 && field.type == WIRE_BYTES)
            image->encoded = field.bytes;
    }
    return !reader.damaged;
}

bool event_decode_audio(struct span *encoded, struct span bytes)
{
    return wire_find_bytes(bytes, 4, encoded) && encoded->ptr;
}

bool event_decode_plugin(struct event_plugin *plugin, struct span metadata)
{
    struct span data;
    return wire_find_bytes(metadata, 1, &data) && wire_find_bytes(data, 1, &plugin->name) &&
           wire_find_bytes(data, 2, &plugin->content);
}
