#include "proto/lineage.h"

#include <math.h>
#include <stdio.h>

#include "base/buffer.h"
#include "proto/wire.h"

#define MAX_DEPTH 100

enum value_type { TEXT, TEXT_OR_NONE, TEXT_LIST, BOOLEAN, INT32, INT64, FLOAT, DOUBLE, USER_INFO, HPARAM };

/* One record's decoding. Functions go on after a fault, and whoever began throws the result away. */
struct decoding {
    bool damaged;
    unsigned depth;
};

/* wire_next, with any damage noted in the decoding. */
static bool next(struct decoding *decoding, struct wire_reader *reader, struct wire_field *field)
{
    bool found = !decoding->damaged && wire_next(reader, field);
    decoding->damaged |= reader->damaged;
    return found;
}

json_t *lineage_number(double value)
{
    if (isfinite(value))
        return json_real(value);
    return json_string(isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
}

bool lineage_is_nonfinite(const json_t *value)
{
    const char *text = json_string_value(value);
    return text && (strcmp(text, "NaN") == 0 || strcmp(text + (*text == '-'), "Infinity") == 0);
}

/* The shortest decimal that reads back as this float: 0.01, where widening gives 0.009999999776. */
static double shortest_decimal(float value)
{
    char text[32];
    for (int digits = 1; isfinite(value) && digits <= 9; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtof(text, NULL) == value)
            return strtod(text, NULL);
    }
    return value;
}

static json_t *text_of(struct span bytes)
{
    struct buffer text = { 0 };
    while (bytes.len) {
        size_t length = *bytes.ptr ? span_utf8_length(bytes) : 0;
        struct span character = span_take(&bytes, MAX(length, 1));
        buffer_add(&text, length ? character : SPAN("\xef\xbf\xbd"));
    }
    json_t *string = json_string(buffer_string(&text));
    buffer_free(&text);
    return string;
}

static json_t *text_list_of(struct decoding *decoding, struct span bytes)
{
    json_t *list = json_array();
    struct wire_reader reader = { .rest = bytes };
    for (struct wire_field field; next(decoding, &reader, &field);)
        if (field.number == 1)
            json_array_append_new(list, field.bytes.len ? text_of(field.bytes) : json_null());
    return list;
}

static json_t *hparam_of(struct decoding *decoding, struct span bytes)
{
    struct wire_field last = { 0 };
    struct wire_reader reader = { .rest = bytes };
    for (struct wire_field field; next(decoding, &reader, &field);)
        last = field;
    return last.number == 2   ? lineage_number(wire_double(last.value))
           : last.number == 3 ? text_of(last.bytes)
           : last.number == 4 ? json_boolean(last.value)
                              : json_null();
}

static void add_user_info(struct decoding *decoding, json_t *object, struct span bytes);

static json_t *value_of(struct decoding *decoding, enum value_type type, struct wire_field field)
{
    switch (type) {
    case TEXT:
    case TEXT_OR_NONE:
        return type == TEXT_OR_NONE && span_is(field.bytes, "None") ? json_null() : text_of(field.bytes);
    case TEXT_LIST:
        return text_list_of(decoding, field.bytes);
    case BOOLEAN:
        return json_boolean(field.value);
    case INT32:
        return json_integer((int32_t)field.value);
    case INT64:
        return json_integer((int64_t)field.value);
    case FLOAT:
        return lineage_number(shortest_decimal(wire_float(field.value)));
    case DOUBLE:
        return lineage_number(wire_double(field.value));
    case HPARAM:
        return hparam_of(decoding, field.bytes);
    case USER_INFO:
        break;
    }
    json_t *object = json_object();
    add_user_info(decoding, object, field.bytes);
    return object;
}

/* Sets the member that one entry of a protobuf map describes. */
static void add_entry(struct decoding *decoding, json_t *object, enum value_type type, struct span entry)
{
    struct wire_field parts[3];
    decoding->damaged |= !wire_last_fields(entry, parts, COUNT_OF(parts));
    json_t *key = text_of(parts[1].bytes);
    json_object_set_new(object, json_string_value(key), value_of(decoding, type, parts[2]));
    json_decref(key);
}

static void add_user_info(struct decoding *decoding, json_t *object, struct span bytes)
{
    static const enum value_type maps[] = { [2] = USER_INFO, [3] = INT32, [4] = TEXT, [5] = DOUBLE };
    decoding->damaged |= ++decoding->depth > MAX_DEPTH;
    struct wire_reader reader = { .rest = bytes };
    for (struct wire_field field; next(decoding, &reader, &field);) {
        if (field.number == 1)
            add_user_info(decoding, object, field.bytes);
        else if (field.number < COUNT_OF(maps))
            add_entry(decoding, object, maps[field.number], field.bytes);
    }
    decoding->depth--;
}

static void add_parameters(struct decoding *decoding, json_t *object, struct span bytes)
{
    static const enum value_type maps[] = { [1] = TEXT_OR_NONE, TEXT_LIST, BOOLEAN, INT32, DOUBLE };
    struct wire_reader reader = { .rest = bytes };
    for (struct wire_field field; next(decoding, &reader, &field);)
        if (field.number < COUNT_OF(maps))
            add_entry(decoding, object, maps[field.number], field.bytes);
}

/* Appends to the list under `key`, which it makes if need be. */
static void append(json_t *object, const char *key, json_t *item)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    json_array_append_new(json_object_get(object, key), item);
}

static json_t *operation_of(struct decoding *decoding, struct span bytes)
{
    json_t *operation = json_object();
    struct wire_reader reader = { .rest = bytes };
    for (struct wire_field field; next(decoding, &reader, &field);) {
        uint64_t bits;
        if (field.number == 1)
            add_parameters(decoding, operation, field.bytes);
        while (field.number == 2 && wire_next_repeated(&reader, &field, WIRE_VARINT, &bits))
            append(operation, "size", json_integer((int32_t)bits));
        while (field.number == 3 && wire_next_repeated(&reader, &field, WIRE_FIXED32, &bits))
            append(operation, "weights", lineage_number(wire_float(bits)));
    }
    return operation;
}

static json_t *dataset_of(struct decoding *decoding, struct span bytes)
{
    json_t *dataset = json_pack("{s[]}", "children");
    decoding->damaged |= ++decoding->depth > MAX_DEPTH;
    struct wire_reader reader = { .rest = bytes };
    for (struct wire_field field; next(decoding, &reader, &field);) {
        if (field.number == 1)
            append(dataset, "children", dataset_of(decoding, field.bytes));
        else if (field.number == 2)
            add_parameters(decoding, dataset, field.bytes);
        else if (field.number == 3)
            append(dataset, "operations", operation_of(decoding, field.bytes));
        else if (field.number == 4)
            json_object_set_new(dataset, "sampler", operation_of(decoding, field.bytes));
    }
    if (!json_object_size(json_object_get(dataset, "sampler")))
        json_object_del(dataset, "sampler");
    decoding->depth--;
    return dataset;
}

enum { TRAIN = 6, EVALUATION = 7, DATASET_GRAPH = 9, USER_DEFINED = 10 };

/* Where each column lies: the event, a message in it, and a field of that. */
static const struct column_row {
    uint32_t event, message, field;
    enum value_type type;
    const char *name;
} columns[] = {
    { TRAIN, 1, 1, TEXT, "optimizer" },
    { TRAIN, 1, 2, FLOAT, "learning_rate" },
    { TRAIN, 1, 3, TEXT, "loss_function" },
    { TRAIN, 1, 4, INT32, "epoch" },
    { TRAIN, 1, 6, INT32, "device_num" },
    { TRAIN, 1, 8, INT32, "batch_size" },
    { TRAIN, 2, 1, TEXT, "train_dataset_path" },
    { TRAIN, 2, 2, INT32, "train_dataset_count" },
    { TRAIN, 3, 1, TEXT, "network" },
    { TRAIN, 3, 2, FLOAT, "loss" },
    { TRAIN, 4, 4, INT64, "model_size" },
    { EVALUATION, 3, 1, TEXT, "test_dataset_path" },
    { EVALUATION, 3, 2, INT32, "test_dataset_count" },
};

static json_t *columns_of(struct decoding *decoding, uint32_t event, struct span bytes)
{
    json_t *object = json_object();
    for (const struct column_row *row = columns; row < columns + COUNT_OF(columns); row++) {
        struct wire_reader reader = { 0 };
        decoding->damaged |= row->event == event && !wire_find_bytes(bytes, row->message, &reader.rest);
        for (struct wire_field field; next(decoding, &reader, &field);)
            if (field.number == row->field)
                json_object_set_new(object, row->name, value_of(decoding, row->type, field));
    }
    return object;
}

/* Python writes NaN and the infinities bare, which is not JSON. */
static void quote_nonfinite(struct buffer *out, struct span text)
{
    static const char *const words[] = { "NaN", "Infinity", "-Infinity" };
    for (bool in_string = false; text.len;) {
        for (size_t i = 0; !in_string && i < COUNT_OF(words); i++)
            if (span_skip(&text, span_of(words[i])))
                buffer_format(out, "\"%s\"", words[i]);
        bool is_escape = span_starts_with(text, SPAN("\\"));
        in_string ^= span_starts_with(text, SPAN("\""));
        buffer_add(out, span_take(&text, is_escape ? 2 : 1));
    }
}

/* False if the evaluation has metrics that are no JSON object. */
static bool add_metrics(json_t *evaluation, struct span bytes)
{
    struct span text;
    if (!wire_find_bytes(bytes, 2, &text) || !text.len)
        return true;
    struct buffer quoted = { 0 };
    quote_nonfinite(&quoted, text);
    json_t *metrics = json_loadb(quoted.data, quoted.len, 0, NULL);
    buffer_free(&quoted);
    bool ok = json_is_object(metrics);
    if (ok)
        json_object_set(evaluation, "metric", metrics);
    json_decref(metrics);
    return ok;
}

/* Puts `value` in the slot, or drops it if the record is damaged. */
static void keep(const struct decoding *decoding, json_t **slot, json_t *value)
{
    json_decref(decoding->damaged ? value : *slot);
    if (!decoding->damaged)
        *slot = value;
}

const char *lineage_decode(struct lineage_events *events, struct span bytes)
{
    if (bytes.len > LINEAGE_MAX_BYTES)
        return "a lineage record is too large";
    const char *fault = NULL;
    struct decoding decoding = { 0 };
    struct wire_reader reader = { .rest = bytes };
    for (struct wire_field field; next(&decoding, &reader, &field);) {
        if (field.number == TRAIN) {
            keep(&decoding, &events->train, columns_of(&decoding, TRAIN, field.bytes));
        } else if (field.number == EVALUATION) {
            json_t *evaluation = columns_of(&decoding, EVALUATION, field.bytes);
            if (!add_metrics(evaluation, field.bytes))
                fault = "an evaluation's metrics are no JSON object";
            keep(&decoding, &events->evaluation, evaluation);
        } else if (field.number == DATASET_GRAPH) {
            keep(&decoding, &events->pipeline,
                 field.bytes.len ? dataset_of(&decoding, field.bytes) : json_object());
        } else if (field.number == USER_DEFINED) {
            json_t *added = value_of(&decoding, USER_INFO, field);
            if (!decoding.damaged && events->user)
                json_object_update(events->user, added);
            else
                keep(&decoding, &events->user, json_incref(added));
            json_decref(added);
        }
    }
    return decoding.damaged ? "a record does not decode" : fault;
}

bool lineage_decode_hparams(struct lineage_events *events, struct span bytes)
{
    struct wire_reader reader = { 0 };
    if (bytes.len > LINEAGE_MAX_BYTES || !wire_find_bytes(bytes, 3, &reader.rest))
        return false;
    if (!reader.rest.ptr)
        return true;
    struct decoding decoding = { 0 };
    json_t *hparams = json_object();
    for (struct wire_field field; next(&decoding, &reader, &field);)
        if (field.number == 1)
            add_entry(&decoding, hparams, HPARAM, field.bytes);
    keep(&decoding, &events->user, hparams);
    return !decoding.damaged;
}

void lineage_events_clear(struct lineage_events *events)
{
    json_decref(events->train);
    json_decref(events->evaluation);
    json_decref(events->pipeline);
    json_decref(events->user);
    *events = (struct lineage_events){ 0 };
}
