/* Collects a trace's events from its file. */

#include <inttypes.h>
#include <math.h>

#include "base/map.h"
#include "proto/chrome.h"
#include "streams/profiler/trace.h"

struct reading {
    struct parsed_file *parsed;
    struct trace *trace;
    struct chrome_reader reader;
    struct map names[ROLE_COUNT]; /* by their text as it is written */
    struct map tracks;
    struct buffer track_key;
    bool has_ended, has_rank;
};

static void release_reading(void *subject)
{
    struct reading *reading = subject;
    chrome_reader_free(&reading->reader);
    for (size_t i = 0; i < ROLE_COUNT; i++)
        map_free(&reading->names[i]);
    map_free(&reading->tracks);
    buffer_free(&reading->track_key);
}

static void release_trace(void *trace)
{
    trace_free(trace);
}

static struct span keep_text(struct reading *reading, const struct json_node *node)
{
    return arena_copy(&reading->parsed->arena, json_index_text(node, &reading->parsed->arena));
}

/* A trace that has been through a script or a data frame may have 1.0 or "1" for 1. */
static bool read_whole(const struct json_node *node, int64_t *number)
{
    double real;
    if (!node || span_to_int(json_index_word(node), number))
        return node != NULL;
    if (!span_to_double(json_index_word(node), &real) || real != trunc(real) || !(fabs(real) < 0x1p63))
        return false;
    *number = (int64_t)real;
    return true;
}

static int64_t whole_number(const struct json_node *node)
{
    int64_t number;
    return read_whole(node, &number) ? number : 0;
}

/* `word` is the text as it is written, between its quotes. */
static uint32_t intern(struct reading *reading, enum trace_role role, struct span category, struct span word)
{
    bool is_new;
    struct parsed_file *parsed = reading->parsed;
    struct trace *trace = reading->trace;
    struct map_entry *entry = map_insert(&reading->names[role], word, &is_new);
    if (!is_new)
        return (uint32_t)entry->index;
    struct span quoted = arena_format(&parsed->scratch, "\"%.*s\"", SPAN_ARGS(word));
    entry->key = arena_copy(&parsed->scratch, word).ptr;
    struct span text = keep_text(reading, &(struct json_node){ quoted.ptr, (uint32_t)quoted.len, 1 });
    if (role == ROLE_PLACE && !vocabulary_is_users_place(text))
        return 0;
    uint32_t index = (uint32_t)(entry->index = trace->names.count);
    struct trace_name name = { text, vocabulary_look_up(role, category, text), index };
    VECTOR_PUSH(&trace->names, name);
    if (name.is.meaning == MEANS_STEP) {
        uint32_t group = intern(reading, role, category, SPAN("ProfilerStep*"));
        trace->names.items[index].group = group;
    }
    parsed->trace_bytes += sizeof name;
    return index;
}

static uint32_t intern_place(struct reading *reading, struct span word)
{
    return intern(reading, ROLE_PLACE, SPAN(""), word);
}

/* Recent releases say from which line a function was called. Earlier ones give the line on which it begins,
 * and the earliest give each operator its stack, the innermost call first. */
static uint32_t place_of(struct reading *reading, const struct chrome_event *event, enum trace_role role)
{
    if (role == ROLE_PYTHON) {
        const struct json_node *caller = json_index_get(event->args, "CallFrom");
        return intern_place(reading, json_index_word(caller ? caller : event->name));
    }
    const struct json_node *stack =
        json_index_is(event->cat, "Operator") ? json_index_get(event->args, "Call stack") : NULL;
    uint32_t place = 0;
    for (struct span rest = json_index_word(stack); rest.len && !place;)
        place = intern_place(reading, span_cut(&rest, ';'));
    return place;
}

static void add_id(struct buffer *key, const struct json_node *id)
{
    struct span word = json_index_word(id);
    int64_t number;
    if (memchr(word.ptr, '.', word.len) && read_whole(id, &number))
        buffer_format(key, "%" PRId64, number);
    else
        buffer_add(key, word);
}

/* The track of the event's thread, or of its whole process. NULL if there are too many. */
static struct trace_track *track_of(struct reading *reading, const struct chrome_event *event,
                                    bool of_process)
{
    struct parsed_file *parsed = reading->parsed;
    struct buffer *key = &reading->track_key;
    key->len = 0;
    add_id(key, event->pid);
    if (!of_process) {
        buffer_add_byte(key, '"');
        add_id(key, event->tid);
    }
    struct trace_track *track = map_get(&reading->tracks, buffer_span(key));
    if (track)
        return track;
    if (reading->tracks.count >= TRACE_MAX_TRACKS)
        return error_null(&parsed->error, &OVER_LIMIT, "%s has more than %d threads", parsed->name,
                          TRACE_MAX_TRACKS);
    track = ARENA_NEW(&parsed->arena, struct trace_track);
    track->name = keep_text(reading, of_process ? event->pid : event->tid);
    if (!of_process &&
        (json_index_is(event->tid, "100000") || json_index_is(event->tid, "100001"))) /* MindSpore's own */
        track->name = json_index_is(event->tid, "100000") ? SPAN("Steps") : SPAN("Scopes");
    track->number = reading->tracks.count;
    map_insert(&reading->tracks, arena_copy(&parsed->scratch, buffer_span(key)), NULL)->pointer = track;
    if (of_process)
        return track;
    VECTOR_PUSH(&reading->trace->tracks, track);
    return (track->process = track_of(reading, event, true)) ? track : NULL;
}

static bool take_metadata(struct reading *reading, const struct chrome_event *event)
{
    bool of_thread = json_index_is(event->name, "thread_name"),
         is_label = json_index_is(event->name, "process_labels");
    const struct json_node *text = json_index_get(event->args, is_label ? "labels" : "name");
    if (!text || !(of_thread || is_label || json_index_is(event->name, "process_name")))
        return true;
    struct trace_track *track = track_of(reading, event, !of_thread);
    if (track)
        *(is_label ? &track->labels : &track->name) = span_trim(keep_text(reading, text));
    return track != NULL;
}

static void add_event(struct reading *reading, struct events *events, struct trace_event event)
{
    events_add(events, event);
    reading->parsed->trace_bytes += sizeof event + sizeof(uint32_t);
}

static void widen(struct trace *trace, int64_t start, int64_t length)
{
    trace->first = MIN(trace->first, start);
    trace->last = MAX(trace->last, start + length);
}

static bool take_allocation(struct reading *reading, const struct chrome_event *event, int64_t time)
{
    struct trace *trace = reading->trace;
    struct trace_track *track = track_of(reading, event, false);
    int64_t type = 0, id = 0;
    struct memory_change change = { 0 };
    JSON_INDEX_FOREACH (value, json_index_is_object(event->args) ? event->args : NULL) {
        if (json_index_is(value - 1, "Device Type"))
            read_whole(value, &type);
        else if (json_index_is(value - 1, "Device Id"))
            read_whole(value, &id);
        else if (json_index_is(value - 1, "Bytes"))
            read_whole(value, &change.bytes);
        else if (json_index_is(value - 1, "Addr"))
            change.has_address = read_whole(value, &change.address);
        else if (json_index_is(value - 1, "Total Allocated"))
            change.has_total = read_whole(value, &change.total);
    }
    change.bytes = MAX(change.bytes, -INT64_MAX); /* so that it can be negated */
    struct pool *pool = NULL;
    VECTOR_FOREACH (each, &trace->pools)
        if (each->device_type == type && each->device_id == id)
            pool = each;
    if (!pool && trace->pools.count == TRACE_MAX_POOLS)
        return error_set(&reading->parsed->error, &OVER_LIMIT, "%s has the memory of more than %d devices",
                         reading->parsed->name, TRACE_MAX_POOLS);
    if (!track)
        return false;
    if (!pool)
        *(pool = VECTOR_ADD(&trace->pools)) = (struct pool){ type, id };
    add_event(reading, &track->events,
              (struct trace_event){ time, TRACE_MEMORY_CHANGE, .pool = (uint32_t)(pool - trace->pools.items),
                                    .change = allocations_add(pool, time, change) });
    reading->parsed->trace_bytes += sizeof(struct trace_event) + sizeof change;
    widen(trace, time, 0);
    return true;
}

static void take_kernel(struct reading *reading, const struct json_node *args, struct trace_event kernel)
{
    struct trace *trace = reading->trace;
    struct trace_name *name = &trace->names.items[kernel.name];
    double length = (double)kernel.length;
    if (!name->calls++) {
        name->shortest = length;
        name->stream = keep_text(reading, json_index_get(args, "stream"));
        name->block = keep_text(reading, json_index_get(args, "block"));
        name->grid = keep_text(reading, json_index_get(args, "grid"));
    }
    name->total += length;
    name->longest = MAX(name->longest, length);
    name->shortest = MIN(name->shortest, length);
    trace->kernel_sum += length;
    trace->has_kernels = true;
    kernel.start = kernel.correlation;
    if (kernel.correlation)
        events_add(&trace->launched, kernel);
}

static enum trace_role role_of(const struct chrome_event *event)
{
    return vocabulary_role(json_index_word(event->cat), json_index_word(event->pid),
                           json_index_word(event->name));
}

static bool take_span(struct reading *reading, const struct chrome_event *event, struct trace_event span)
{
    struct trace *trace = reading->trace;
    struct trace_track *track = track_of(reading, event, false);
    if (!track)
        return false;
    enum trace_role role = role_of(event);
    int64_t correlation;
    span.name = intern(reading, role, json_index_word(event->cat), json_index_word(event->name));
    if (role == ROLE_OPERATOR || role == ROLE_PYTHON)
        span.place = place_of(reading, event, role);
    else if (read_whole(json_index_get(event->args, "correlation"), &correlation))
        span.correlation = (uint32_t)correlation + 1;
    add_event(reading, &track->events, span);
    struct vocabulary_entry is = trace->names.items[span.name].is;
    if (role == ROLE_KERNEL)
        take_kernel(reading, event->args, span);
    if (is.meaning == MEANS_STEP) {
        add_event(reading, &trace->marks, span);
        track->marks_steps = true;
    }
    reading->parsed->heading.has_work |= vocabulary_is_work(is);
    widen(trace, span.start, span.length);
    trace->event_count++;
    trace->by_length[span.length ? 64 - __builtin_clzll((uint64_t)span.length) : 0]++;
    return true;
}

/* An event without usable times is skipped: profilers write such for work that had not ended. */
static bool take_event(struct reading *reading, const struct json_node *node)
{
    struct chrome_event event = chrome_event_of(node);
    struct trace_event span = { 0 };
    if (json_index_is(event.ph, "X"))
        return json_index_is(event.cat, "Trace") || !chrome_time(event.ts, &span.start) ||
               !chrome_time(event.dur, &span.length) || span.length < 0 || take_span(reading, &event, span);
    if (json_index_is(event.ph, "M"))
        return take_metadata(reading, &event);
    return !json_index_is(event.name, "[memory]") || !chrome_time(event.ts, &span.start) ||
           take_allocation(reading, &event, span.start);
}

static bool shows_work(const struct json_node *node)
{
    struct chrome_event event = chrome_event_of(node);
    return json_index_is(event.ph, "X") &&
           vocabulary_is_work(
               vocabulary_look_up(role_of(&event), json_index_word(event.cat), json_index_word(event.name)));
}

static void take_member(struct reading *reading, struct chrome_item member)
{
    struct trace_heading *heading = &reading->parsed->heading;
    if (span_is(member.key, "distributedInfo")) {
        heading->rank = MAX(whole_number(json_index_get(member.value, "rank")), 0);
        reading->has_rank = true;
    } else if (span_is(member.key, "stepscopeRecording")) {
        heading->label = whole_number(member.value);
    } else if (reading->trace && span_is(member.key, "deviceProperties")) {
        reading->trace->capacity =
            json_index_number(json_index_get(json_index_first(member.value), "totalGlobalMem"));
    }
}

static bool read_item(struct reading *reading)
{
    struct trace_heading *heading = &reading->parsed->heading;
    struct chrome_item item;
    if (!chrome_next(&reading->reader, &item, &reading->parsed->error))
        return false;
    if (item.key.ptr)
        take_member(reading, item);
    else if (!reading->trace)
        heading->has_work = heading->has_work || shows_work(item.value);
    else if (!take_event(reading, item.value))
        return false;
    reading->has_ended = !item.value || (!reading->trace && reading->has_rank && heading->has_work);
    return true;
}

static bool read_items(struct parsed_file *parsed)
{
    struct reading *reading = turn_resource(&parsed->turn, sizeof *reading, release_reading);
    reading->parsed = parsed;
    reading->trace = parsed->trace;
    reading->reader.input = &parsed->input;
    TURN_WHILE (&parsed->turn, item, !reading->has_ended, return false)
        if (!read_item(reading))
            return false;
    return true;
}

bool trace_read_heading(struct parsed_file *parsed)
{
    return read_items(parsed);
}

bool trace_read_start(struct parsed_file *parsed)
{
    parsed->heading.is_trace = chrome_begins(&parsed->input);
    return true;
}

bool trace_read(struct parsed_file *parsed)
{
    if (!parsed->trace) {
        parsed->trace = ARENA_NEW(&parsed->arena, struct trace);
        *parsed->trace = (struct trace){ .first = INT64_MAX, .last = INT64_MIN };
        VECTOR_PUSH(&parsed->trace->names, (struct trace_name){ SPAN("") });
        arena_defer(&parsed->arena, release_trace, parsed->trace);
    }
    return read_items(parsed) && trace_analyse(&parsed->turn, parsed->trace);
}
