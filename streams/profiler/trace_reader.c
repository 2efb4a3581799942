/* Collects a trace's events from its file. */

#include "base/map.h"
#include "proto/chrome.h"
#include "streams/profiler/trace.h"

static const struct {
    const char *category;
    enum trace_role role;
} roles[] = {
    { "cpu_op", ROLE_OPERATOR },     { "user_annotation", ROLE_OPERATOR },
    { "cuda_runtime", ROLE_LAUNCH }, { "cuda_driver", ROLE_LAUNCH },
    { "kernel", ROLE_KERNEL },       { "gpu_memcpy", ROLE_KERNEL },
    { "gpu_memset", ROLE_KERNEL },   { "Operator", ROLE_OPERATOR },
    { "Runtime", ROLE_LAUNCH },      { "Kernel", ROLE_KERNEL },
    { "Memcpy", ROLE_KERNEL },       { "Memset", ROLE_KERNEL },
};

static const struct {
    enum trace_role role;
    const char *prefix;
    enum trace_meaning meaning;
} meanings[] = {
    { ROLE_OPERATOR, "ProfilerStep#", MEANS_STEP },
    { ROLE_OPERATOR, "enumerate(DataLoader)", MEANS_INPUT },
    { ROLE_OPERATOR, "Optimizer.step", MEANS_UPDATE },
    { ROLE_OPERATOR, "gloo:", MEANS_COMMUNICATION },
    { ROLE_OPERATOR, "mpi:", MEANS_COMMUNICATION },
    { ROLE_KERNEL, "nccl", MEANS_COMMUNICATION },
    { ROLE_KERNEL, "rccl", MEANS_COMMUNICATION },
    { ROLE_OPERATOR, "aten::_local_scalar_dense", MEANS_SYNC },
};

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

static int64_t whole_number(const struct json_node *node)
{
    int64_t number;
    return span_to_int(json_index_word(node), &number) ? number : 0;
}

static uint32_t intern(struct reading *reading, enum trace_role role, const struct json_node *node)
{
    static const struct json_node all_steps = { "\"ProfilerStep*\"", sizeof "\"ProfilerStep*\"" - 1, 1 };
    bool is_new;
    struct trace *trace = reading->trace;
    struct map_entry *entry = map_insert(&reading->names[role], json_index_word(node), &is_new);
    if (!is_new)
        return (uint32_t)entry->index;
    uint32_t index = (uint32_t)(entry->index = trace->names.count);
    entry->key = arena_copy(&reading->parsed->scratch, json_index_word(node)).ptr;
    struct trace_name name = { keep_text(reading, node), role, .group = index };
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (meanings[i].role == role && span_starts_with(name.text, span_of(meanings[i].prefix)))
            name.meaning = meanings[i].meaning;
    VECTOR_PUSH(&trace->names, name);
    uint32_t group = name.meaning == MEANS_STEP ? intern(reading, role, &all_steps) : index;
    trace->names.items[index].group = group;
    reading->parsed->trace_bytes += sizeof name;
    return index;
}

/* The track of the event's thread, or of its whole process. NULL if there are too many. */
static struct trace_track *track_of(struct reading *reading, const struct chrome_event *event,
                                    bool of_process)
{
    struct parsed_file *parsed = reading->parsed;
    struct buffer *key = &reading->track_key;
    key->len = 0;
    buffer_add(key, json_index_word(event->pid));
    if (!of_process) {
        buffer_add_byte(key, '"');
        buffer_add(key, json_index_word(event->tid));
    }
    struct trace_track *track = map_get(&reading->tracks, buffer_span(key));
    if (track)
        return track;
    if (reading->tracks.count >= TRACE_MAX_TRACKS) {
        error_set(&parsed->error, &OVER_LIMIT, "%s has more than %d threads", parsed->name, TRACE_MAX_TRACKS);
        return NULL;
    }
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
    int64_t type = whole_number(json_index_get(event->args, "Device Type"));
    int64_t id = whole_number(json_index_get(event->args, "Device Id"));
    int64_t bytes = whole_number(json_index_get(event->args, "Bytes"));
    int64_t total = whole_number(json_index_get(event->args, "Total Allocated"));
    struct trace_pool *pool = NULL;
    VECTOR_FOREACH (each, &trace->pools)
        if (each->device_type == type && each->device_id == id)
            pool = each;
    if (!pool && trace->pools.count == TRACE_MAX_POOLS)
        return error_set(&reading->parsed->error, &OVER_LIMIT, "%s has the memory of more than %d devices",
                         reading->parsed->name, TRACE_MAX_POOLS);
    if (!track)
        return false;
    if (!pool)
        *(pool = VECTOR_ADD(&trace->pools)) = (struct trace_pool){ type, id };
    pool->peak = MAX(pool->peak, total);
    (*(bytes < 0 ? &pool->frees : &pool->allocations))++;
    add_event(reading, &pool->curve, (struct trace_event){ time, .bytes = total });
    add_event(reading, &track->events,
              (struct trace_event){ time, type ? DEVICE_ALLOCATION : HOST_ALLOCATION, .bytes = bytes });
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
    events_add(&trace->kernels, kernel);
    kernel.start = kernel.correlation;
    if (kernel.correlation)
        events_add(&trace->launched, kernel);
}

static bool take_span(struct reading *reading, const struct chrome_event *event, struct trace_event span)
{
    struct trace *trace = reading->trace;
    struct trace_track *track = track_of(reading, event, false);
    if (!track)
        return false;
    size_t known = 0;
    while (known < COUNT_OF(roles) && !json_index_is(event->cat, roles[known].category))
        known++;
    enum trace_role role = known < COUNT_OF(roles) ? roles[known].role : ROLE_OTHER;
    const struct json_node *correlation =
        role >= ROLE_LAUNCH ? json_index_get(event->args, "correlation") : NULL;
    span.name = intern(reading, role, event->name);
    span.correlation = correlation ? (uint32_t)whole_number(correlation) + 1 : 0;
    add_event(reading, &track->events, span);
    if (role == ROLE_KERNEL)
        take_kernel(reading, event->args, span);
    if (trace->names.items[span.name].meaning == MEANS_COMMUNICATION)
        events_add(&trace->collectives, span);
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

static bool read_item(struct reading *reading)
{
    struct chrome_item item;
    if (!chrome_next(&reading->reader, &item, &reading->parsed->error))
        return false;
    reading->has_ended = !item.value;
    if (span_is(item.key, "distributedInfo")) {
        reading->parsed->rank = MAX(whole_number(json_index_get(item.value, "rank")), 0);
        reading->has_rank = true;
    }
    if (!reading->trace)
        return true;
    if (span_is(item.key, "deviceProperties"))
        reading->trace->capacity =
            json_index_number(json_index_get(json_index_first(item.value), "totalGlobalMem"));
    return item.key.ptr || take_event(reading, item.value);
}

static bool read_items(struct parsed_file *parsed)
{
    struct reading *reading = turn_resource(&parsed->turn, sizeof *reading, release_reading);
    reading->parsed = parsed;
    reading->trace = parsed->trace;
    reading->reader.input = &parsed->input;
    TURN_WHILE (&parsed->turn, item, !reading->has_ended && (parsed->trace || !reading->has_rank),
                return false)
        if (!read_item(reading))
            return false;
    return true;
}

bool trace_read_rank(struct parsed_file *parsed)
{
    return read_items(parsed);
}

bool trace_read(struct parsed_file *parsed)
{
    if (!parsed->trace) {
        parsed->trace = ARENA_NEW(&parsed->arena, struct trace);
        *parsed->trace = (struct trace){ .first = INT64_MAX, .last = INT64_MIN };
        arena_defer(&parsed->arena, release_trace, parsed->trace);
    }
    return read_items(parsed) && trace_analyse(&parsed->turn, parsed->trace);
}
