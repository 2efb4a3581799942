#include "proto/hparams.h"

#include <math.h>
#include <yaml.h>

#include "base/field.h"
#include "proto/lineage.h"

enum { MAX_DEPTH = 64, LONGEST_NAME = 256 };

/* An alias weighs what it stands for, so that a small file cannot stand for a vast one. */
enum { NODE_WEIGHT = 64 };
#define MAX_WEIGHT (4 * MIB)

#define PYTHON_NAME_TAG "tag:yaml.org,2002:python/name:"

struct reading {
    yaml_parser_t parser;
    json_t *anchors; /* each is [value, weight] */
    size_t weight;
    struct damage fault;
};

static bool is_one_of(struct span text, const char *words)
{
    for (struct span rest = span_of(words); rest.ptr;)
        if (span_equal_nocase(text, span_cut(&rest, ' ')))
            return true;
    return false;
}

json_t *hparams_value(struct span text)
{
    const int64_t most_exact = (int64_t)1 << 53; /* in a client that reads numbers as doubles */
    int64_t whole;
    double number;
    if (is_one_of(text, "true false"))
        return json_boolean(is_one_of(text, "true"));
    if (span_is(text, "None") || span_is(text, "null"))
        return json_null();
    bool is_digits = text.len > 0;
    for (size_t i = 0; i < text.len; i++)
        is_digits &= (text.ptr[i] >= '0' && text.ptr[i] <= '9') || (!i && text.ptr[i] == '-');
    if (!is_digits)
        return span_to_double(text, &number) ? lineage_number(number) : field_new_text(text);
    bool is_padded = text.len > 1 && *text.ptr == '0';
    if (is_padded || !span_to_int(text, &whole) || whole > most_exact || whole < -most_exact)
        return field_new_text(text);
    return json_integer(whole);
}

void hparams_set(json_t *object, struct span name, json_t *value)
{
    json_t *repaired = field_new_text(name);
    json_object_set_new(object, json_string_value(repaired), value);
    json_decref(repaired);
}

static void flatten_into(json_t *flat, struct buffer *name, json_t *object)
{
    size_t stem = name->len;
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        name->len = stem;
        buffer_format(name, "%s%s", stem ? "/" : "", key);
        if (json_object_size(value) && name->len < LONGEST_NAME)
            flatten_into(flat, name, value);
        else
            json_object_set(flat, buffer_string(name), value);
    }
}

/* Takes the value over. */
static json_t *flatten(json_t *value)
{
    struct buffer name = { 0 };
    json_t *flat = json_is_object(value) ? json_object() : NULL;
    flatten_into(flat, &name, value);
    buffer_free(&name);
    json_decref(value);
    return flat;
}

json_t *hparams_from_json(struct span text)
{
    return text.len <= HPARAMS_MAX_BYTES ? flatten(json_loadb(text.ptr, text.len, 0, NULL)) : NULL;
}

static void fail(struct reading *reading, const char *reason)
{
    record_note_damage(&reading->fault, reason, reading->parser.mark.index);
}

/* After a fault there are no more events. */
static bool next_event(struct reading *reading, yaml_event_t *event)
{
    if (reading->fault.reason)
        return false;
    if (yaml_parser_parse(&reading->parser, event))
        return true;
    fail(reading, "the file is not YAML");
    return false;
}

/* PyYAML writes YAML 1.1, and tags what Python alone has. */
static json_t *scalar_of(const yaml_event_t *event)
{
    struct span text = { (const char *)event->data.scalar.value, event->data.scalar.length };
    struct span tag = span_of((const char *)event->data.scalar.tag);
    if (span_skip(&tag, SPAN(PYTHON_NAME_TAG)))
        return field_new_text(tag);
    if (event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE || span_is(tag, YAML_STR_TAG))
        return field_new_text(text);
    if (!text.len || span_is(text, "~"))
        return json_null();
    if (is_one_of(text, ".nan .inf +.inf -.inf"))
        return lineage_number(is_one_of(text, ".nan") ? NAN : *text.ptr == '-' ? -INFINITY : INFINITY);
    return hparams_value(text);
}

static json_t *read_node(struct reading *reading, unsigned depth);

static json_t *read_sequence(struct reading *reading, unsigned depth)
{
    json_t *list = json_array();
    for (json_t *item; (item = read_node(reading, depth + 1));)
        json_array_append_new(list, item);
    return list;
}

static json_t *read_mapping(struct reading *reading, unsigned depth)
{
    json_t *object = json_object();
    struct buffer name = { 0 };
    for (json_t *key; (key = read_node(reading, depth + 1)); json_decref(key)) {
        json_t *value = read_node(reading, depth + 1);
        name.len = 0;
        if (json_is_string(key))
            buffer_add(&name, field_span(key));
        else
            field_emit(&name, NULL, key);
        if (span_is(buffer_span(&name), "<<") && json_is_object(value))
            json_object_update_missing(object, value);
        else if (value)
            hparams_set(object, buffer_span(&name), json_incref(value));
        json_decref(value);
    }
    buffer_free(&name);
    return object;
}

/* An alias of what is still being read stands for null. */
static json_t *read_alias(struct reading *reading, const yaml_event_t *event)
{
    const json_t *known = json_object_get(reading->anchors, (const char *)event->data.alias.anchor);
    reading->weight += (size_t)json_integer_value(json_array_get(known, 1));
    return known ? json_incref(json_array_get(known, 0)) : json_null();
}

/* NULL at the end of a sequence, a mapping or the document, and after a fault. */
static json_t *read_node(struct reading *reading, unsigned depth)
{
    yaml_event_t event;
    if (depth > MAX_DEPTH || reading->weight > MAX_WEIGHT)
        fail(reading, "the settings are too many, or nested too deeply");
    if (!next_event(reading, &event))
        return NULL;
    size_t before = reading->weight;
    const yaml_char_t *anchor = NULL;
    json_t *value = NULL;
    reading->weight += NODE_WEIGHT;
    if (event.type == YAML_SCALAR_EVENT) {
        reading->weight += event.data.scalar.length;
        anchor = event.data.scalar.anchor;
        value = scalar_of(&event);
    } else if (event.type == YAML_SEQUENCE_START_EVENT) {
        anchor = event.data.sequence_start.anchor;
        value = read_sequence(reading, depth);
    } else if (event.type == YAML_MAPPING_START_EVENT) {
        anchor = event.data.mapping_start.anchor;
        value = read_mapping(reading, depth);
    } else if (event.type == YAML_ALIAS_EVENT) {
        value = read_alias(reading, &event);
    } else if (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT) {
        value = read_node(reading, depth);
    }
    if (anchor)
        json_object_set_new(reading->anchors, (const char *)anchor,
                            json_pack("[OI]", value, (json_int_t)(reading->weight - before)));
    yaml_event_delete(&event);
    return value;
}

json_t *hparams_from_yaml(struct span text, struct damage *damage)
{
    struct reading reading = { .anchors = json_object() };
    if (!yaml_parser_initialize(&reading.parser))
        abort();
    yaml_parser_set_input_string(&reading.parser, (const unsigned char *)(text.len ? text.ptr : ""),
                                 text.len);
    json_t *root = read_node(&reading, 0);
    if (!root || json_is_null(root))
        root = json_object();
    if (!json_is_object(root))
        fail(&reading, "the file is no mapping of names to values");
    yaml_parser_delete(&reading.parser);
    json_decref(reading.anchors);
    if (!reading.fault.reason)
        return flatten(root);
    record_note_damage(damage, reading.fault.reason, reading.fault.offset);
    json_decref(root);
    return NULL;
}
