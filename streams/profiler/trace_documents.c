#include "streams/profiler/trace_documents.h"

#include "base/emit.h"

#define US 1e3 /* each in ns */
#define MS 1e6

bool trace_documents_info(struct turn *turn, const struct trace *trace)
{
    (void)trace;
    buffer_add(turn->out, SPAN("{\"context_mode\":\"graph\"}")); /* the mode in which steps are shown */
    return true;
}

static void emit_title(struct buffer *out, const char *kind, const struct trace_track *track,
                       struct span title)
{
    emit_object(out, NULL);
    emit_string(out, "name", kind);
    emit_string(out, "ph", "M");
    emit_uint(out, "pid", track->process->number);
    emit_uint(out, "tid", track->number);
    emit_object(out, "args");
    emit_span(out, "name", title);
    emit_object_end(out);
    emit_object_end(out);
}

/* The least power of two at which few enough events are as long. */
static int64_t shortest_shown(const struct trace *trace)
{
    size_t bits = 0;
    for (size_t left = trace->event_count; left > TRACE_DOCUMENTS_MAX_EVENTS; bits++)
        left -= trace->by_length[bits];
    return bits ? (int64_t)1 << (bits - 1) : 0;
}

bool trace_documents_timeline(struct turn *turn, const struct trace *trace)
{
    struct buffer *out = turn->out;
    int64_t shortest = shortest_shown(trace);
    emit_array(out, NULL);
    TURN_FOR (turn, i, trace->tracks.count, return false) {
        const struct trace_track *track = trace->tracks.items[i];
        emit_title(out, "process_name", track, trace_process_title(turn->arena, track));
        emit_title(out, "thread_name", track, track->name);
        TURN_FOR (turn, k, track->events.list.count, return false) {
            const struct trace_event *event = &track->events.list.items[k];
            if (event->length < shortest)
                continue;
            emit_object(out, NULL);
            emit_span(out, "name", trace->names.items[event->name].text);
            emit_string(out, "ph", "X");
            emit_uint(out, "pid", track->process->number);
            emit_uint(out, "tid", track->number);
            emit_double(out, "ts", (double)(event->start - trace->first) / US);
            emit_double(out, "dur", (double)event->length / US);
            emit_object_end(out);
        }
    }
    emit_array_end(out);
    return true;
}

bool trace_documents_timeline_summary(struct turn *turn, const struct trace *trace)
{
    size_t tracks = 0;
    VECTOR_FOREACH (track, &trace->tracks)
        tracks += (*track)->lanes.count > 0;
    emit_object(turn->out, NULL);
    emit_double(turn->out, "total_time", (double)(trace->last - trace->first) / MS);
    emit_uint(turn->out, "num_of_streams", tracks);
    emit_uint(turn->out, "num_of_ops", trace->names.count - 1);
    emit_uint(turn->out, "op_exe_times", trace->event_count);
    emit_object_end(turn->out);
    return true;
}

bool trace_documents_memory_summary(struct turn *turn, const struct trace *trace)
{
    struct pool pool = trace->pools.count ? *trace_main_pool(trace) : (struct pool){ 0 };
    emit_object(turn->out, NULL);
    emit_double(turn->out, "capacity", pool.device_type ? trace->capacity / GIB : 0);
    emit_double(turn->out, "peak_mem", (double)pool.peak / GIB);
    emit_int(turn->out, "static_mem", 0);
    emit_uint(turn->out, "allocations", pool.blocks.count);
    emit_int(turn->out, "deallocations", pool.frees);
    emit_object_end(turn->out);
    return true;
}

/* A pool's curve as a graph whose nodes are moments. Each of the three lists has an entry for each. */
static bool write_pool_list(struct turn *turn, const struct trace *trace, const struct pool *pool,
                            const char *key)
{
    struct buffer *out = turn->out;
    uint64_t *node_id = TURN_STATE(turn, uint64_t);
    emit_array(out, key);
    TURN_FOR (turn, part, TRACE_DOCUMENTS_CURVE_PARTS, return false) {
        const struct trace_event *points[2];
        size_t count = events_extremes(&pool->curve, part, TRACE_DOCUMENTS_CURVE_PARTS, points);
        for (size_t i = 0; i < count; i++) {
            if (strcmp(key, "lines") == 0) {
                emit_double(out, NULL, (double)points[i]->bytes / GIB);
            } else if (strcmp(key, "nodes") == 0) {
                emit_object(out, NULL);
                emit_uint(out, "node_id", (*node_id)++);
                emit_format(out, "name", "%.3f ms", (double)(points[i]->start - trace->first) / MS);
                emit_raw(out, "inputs", SPAN("[]"));
                emit_raw(out, "outputs", SPAN("[]"));
                emit_object_end(out);
            } else {
                emit_raw(out, NULL, SPAN("[]"));
            }
        }
    }
    emit_array_end(out);
    return true;
}

bool trace_documents_memory_details(struct turn *turn, const struct trace *trace)
{
    emit_object(turn->out, NULL);
    TURN_FOR (turn, i, trace->pools.count, return false) {
        const struct pool *pool = &trace->pools.items[i];
        emit_key(turn->out, arena_format(turn->arena, "%zu", i));
        emit_object(turn->out, NULL);
        emit_uint(turn->out, "graph_id", i);
        emit_int(turn->out, "static_mem", 0);
        emit_null(turn->out, "fp_start");
        emit_null(turn->out, "bp_end");
        if (!write_pool_list(turn, trace, pool, "nodes") || !write_pool_list(turn, trace, pool, "lines") ||
            !write_pool_list(turn, trace, pool, "breakdowns"))
            return false;
        emit_object_end(turn->out);
    }
    emit_object_end(turn->out);
    return true;
}
