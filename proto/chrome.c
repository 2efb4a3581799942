#include "proto/chrome.h"

#include <math.h>

/* A fault this near the end of what has been read may be no more than a word cut in two. */
enum { LONGEST_WORD = 16 };

struct chrome_event chrome_event_of(const struct json_node *node)
{
    struct chrome_event event = { node };
    if (!json_index_is_object(node))
        return event;
    JSON_INDEX_FOREACH (member, node) {
        const struct json_node *key = member - 1;
        if (json_index_is(key, "ph"))
            event.ph = member;
        else if (json_index_is(key, "cat"))
            event.cat = member;
        else if (json_index_is(key, "name"))
            event.name = member;
        else if (json_index_is(key, "pid"))
            event.pid = member;
        else if (json_index_is(key, "tid"))
            event.tid = member;
        else if (json_index_is(key, "ts"))
            event.ts = member;
        else if (json_index_is(key, "dur"))
            event.dur = member;
        else if (json_index_is(key, "args"))
            event.args = member;
    }
    return event;
}

/* Digits, with at most three after a point. */
static bool read_plain_time(struct span text, int64_t *nanoseconds)
{
    int64_t sum = 0;
    int decimals = -1;
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '.' && decimals < 0) {
            decimals = 0;
            continue;
        }
        if (text.ptr[i] < '0' || text.ptr[i] > '9' || decimals == 3 || sum > CHROME_MAX_TIME / 10)
            return false;
        sum = sum * 10 + (text.ptr[i] - '0');
        decimals += decimals >= 0;
    }
    static const int64_t scales[] = { 1000, 1000, 100, 10, 1 };
    return text.len && !__builtin_mul_overflow(sum, scales[decimals + 1], nanoseconds) &&
           *nanoseconds <= CHROME_MAX_TIME;
}

bool chrome_time(const struct json_node *node, int64_t *nanoseconds)
{
    struct span word = json_index_word(node);
    if (read_plain_time(word, nanoseconds))
        return true;
    char text[64], *end;
    if (!word.len || word.len >= sizeof text)
        return false;
    *(char *)mempcpy(text, word.ptr, word.len) = '\0';
    long double value = rintl(strtold(text, &end) * 1000);
    bool fits = !*end && fabsl(value) <= CHROME_MAX_TIME;
    *nanoseconds = fits ? (int64_t)value : 0;
    return fits;
}

static bool fail(const struct chrome_reader *reader, const char *fault, struct error *err)
{
    return error_set(err, &BAD_VALUE, "%s, line %zu: %s", reader->input->name, reader->json.lines + 1,
                     reader->input->unread.len ? fault : "the file ends too soon");
}

/* Afterwards something is unread, unless the input has ended. */
static bool skip_blanks(struct chrome_reader *reader, struct error *err)
{
    struct input *input = reader->input;
    for (;;) {
        json_index_skip_blanks(&reader->json, &input->unread);
        if (input->unread.len || input->ended)
            return true;
        if (!input_refill(input, err))
            return false;
    }
}

static bool take(struct chrome_reader *reader, char wanted)
{
    struct span *unread = &reader->input->unread;
    return unread->len && *unread->ptr == wanted && span_take(unread, 1).len;
}

static bool expect(struct chrome_reader *reader, char wanted, struct error *err)
{
    return skip_blanks(reader, err) && (take(reader, wanted) || fail(reader, "this is not JSON", err));
}

static const struct json_node *read_value(struct chrome_reader *reader, struct error *err)
{
    struct input *input = reader->input;
    for (size_t lines = reader->json.lines;; reader->json.lines = lines) {
        struct span rest = input->unread;
        json_index_clear(&reader->json);
        enum outcome status = json_index_parse(&reader->json, &rest, SIZE_MAX);
        if (rest.len > LONGEST_WORD || input->ended) {
            input->unread = rest;
            return status == DONE || fail(reader, "this is not JSON", err) ? reader->json.nodes.items : NULL;
        }
        if (!input_refill(input, err))
            return NULL;
    }
}

static bool enter_root(struct chrome_reader *reader, struct error *err)
{
    reader->has_events = reader->is_bare = take(reader, '[');
    reader->place = reader->is_bare ? CHROME_IN_LIST : CHROME_IN_OBJECT;
    return reader->is_bare || take(reader, '{') || fail(reader, "this is not a trace", err);
}

/* Leaves `item` alone if the member is the list of events, which it enters. */
static bool read_member(struct chrome_reader *reader, struct chrome_item *item, struct error *err)
{
    const struct json_node *key = read_value(reader, err);
    if (!key || !(json_index_is_string(key) || fail(reader, "this is not JSON", err)))
        return false;
    reader->key.len = 0;
    buffer_add(&reader->key, json_index_word(key));
    if (!expect(reader, ':', err))
        return false;
    if (!span_is(buffer_span(&reader->key), "traceEvents")) {
        *item = (struct chrome_item){ buffer_span(&reader->key), read_value(reader, err) };
        return item->value != NULL;
    }
    reader->place = CHROME_IN_LIST;
    reader->needs_comma = false;
    reader->has_events = true;
    return expect(reader, '[', err);
}

static bool move_on(struct chrome_reader *reader, struct chrome_item *item, struct error *err)
{
    bool in_list = reader->place == CHROME_IN_LIST, needs_comma = reader->needs_comma;
    if (reader->place == CHROME_AT_START)
        return enter_root(reader, err);
    reader->needs_comma = true;
    if (take(reader, in_list ? ']' : '}')) {
        reader->place = in_list && !reader->is_bare ? CHROME_IN_OBJECT : CHROME_AT_END;
        return true;
    }
    if (needs_comma && !expect(reader, ',', err))
        return false;
    return in_list ? (item->value = read_value(reader, err)) != NULL : read_member(reader, item, err);
}

bool chrome_next(struct chrome_reader *reader, struct chrome_item *item, struct error *err)
{
    *item = (struct chrome_item){ 0 };
    while (!item->value) {
        if (!skip_blanks(reader, err))
            return false;
        if (reader->place == CHROME_AT_END)
            break;
        if (!move_on(reader, item, err))
            return false;
    }
    if (!item->value && reader->input->unread.len)
        return fail(reader, "something follows the trace", err);
    return item->value || reader->has_events ||
           error_set(err, &BAD_VALUE, "%s has no traceEvents", reader->input->name);
}

bool chrome_begins(struct input *input)
{
    struct error err = { 0 };
    if (!input->ended)
        input_refill(input, &err); /* a cut gzip stream still gives its start */
    struct input start = { .name = input->name, .unread = input->unread, .ended = true };
    struct chrome_reader reader = { &start };
    struct chrome_item item;
    bool is_trace = false, goes_on = true;
    while (goes_on && !is_trace) {
        goes_on = chrome_next(&reader, &item, &err) && item.key.ptr;
        const struct json_node *phase = chrome_event_of(item.value).ph;
        if (reader.is_bare)
            is_trace = json_index_is_string(phase) && json_index_word(phase).len == 1;
        else /* on a large cluster, what torch puts before the events is longer than a piece */
            is_trace = reader.has_events || span_is(buffer_span(&reader.key), "distributedInfo");
    }
    chrome_reader_free(&reader);
    return is_trace;
}

void chrome_reader_free(struct chrome_reader *reader)
{
    json_index_free(&reader->json);
    buffer_free(&reader->key);
}
