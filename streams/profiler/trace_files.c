#include "streams/profiler/trace_files.h"

#include "base/decimal.h"
#include "base/emit.h"
#include "streams/profiler/figures.h"

#define US 1e3 /* each in ns */
#define MS 1e6
#define TICK 10.0

/* A line of CSV. `cells` has a letter for each: t for a span, n for a double. */
static void put_row(struct buffer *out, const char *cells, ...)
{
    va_list values;
    va_start(values, cells);
    for (; *cells; cells++) {
        if (*cells == 't') {
            for (struct span rest = va_arg(values, struct span); rest.ptr;) { /* two pieces meet in "" */
                buffer_add_byte(out, '"');
                buffer_add(out, span_cut(&rest, '"'));
                buffer_add_byte(out, '"');
            }
        } else {
            double value = va_arg(values, double);
            char *at = buffer_reserve(out, DECIMAL_MAX_LENGTH);
            bool is_whole = value == trunc(value) && fabs(value) < 0x1p53;
            out->len += is_whole ? decimal_from_int(at, (int64_t)value) : decimal_from_double(at, value);
        }
        buffer_add_byte(out, cells[1] ? ',' : '\n');
    }
    va_end(values);
}

static bool write_names(struct turn *turn, const struct trace *trace, enum trace_role role,
                        void (*put)(struct buffer *, const struct trace *, const struct trace_name *))
{
    buffer_add(turn->out, SPAN("header\n"));
    TURN_FOR (turn, i, trace->names.count, return false)
        if (trace->names.items[i].role == role && trace->names.items[i].calls)
            put(turn->out, trace, &trace->names.items[i]);
    return true;
}

/* Defines a writer of a table with a row for each `name` of a role that meets the condition. */
#define NAME_TABLE(writer, role, condition, ...)                                                           \
    static void writer##_row(struct buffer *out, const struct trace *trace, const struct trace_name *name) \
    {                                                                                                      \
        (void)trace;                                                                                       \
        if (condition)                                                                                     \
            put_row(out, __VA_ARGS__);                                                                     \
    }                                                                                                      \
    bool writer(struct turn *turn, const struct trace *trace)                                              \
    {                                                                                                      \
        return write_names(turn, trace, role, writer##_row);                                               \
    }

/* The last step is often a stub, from the final call of step() to the profiler's end. */
static size_t whole_steps(const struct trace *trace)
{
    return trace->steps.count - (trace->steps.count > 1 && !VECTOR_LAST(&trace->steps)->has_work);
}

NAME_TABLE(trace_files_operators, ROLE_OPERATOR, true, "tnnnnnnn", name->text, name->calls, name->self / US,
           name->total / US, name->self_device / US, name->total_device / US, name->self_bytes[0],
           name->self_bytes[1])

NAME_TABLE(trace_files_kernels, ROLE_KERNEL, true, "tnnnnnt", name->text, name->calls, name->total / US,
           name->total / name->calls / US, name->longest / US, name->shortest / US, name->owner)

NAME_TABLE(trace_files_host_types, ROLE_OPERATOR, true, "tnnnnn", name->text, name->calls,
           figure_round(name->calls / (double)MAX(whole_steps(trace), 1), 2), name->self / MS,
           name->self / name->calls / MS, figure_ratio(name->self, trace->self_sum))

NAME_TABLE(trace_files_host_operators, ROLE_OPERATOR, true, "ttttnnnnt", SPAN("Host"), name->text, name->text,
           name->text, name->calls, name->total / MS, name->total / name->calls / MS,
           figure_ratio(name->total, trace->self_sum), SPAN("Default"))

/* Without an accelerator, the host is the device. */
static double device_share(const struct trace *trace, double on_device, double on_host)
{
    return trace->self_device_sum ? on_device / trace->self_device_sum
                                  : figure_ratio(on_host, trace->self_sum);
}

static double self_us(const struct trace *trace, const struct trace_name *name)
{
    return (trace->self_device_sum ? name->self_device : name->self) / US;
}

static double total_us(const struct trace *trace, const struct trace_name *name)
{
    return (trace->self_device_sum ? name->total_device : name->total) / US;
}

NAME_TABLE(trace_files_device_types, ROLE_OPERATOR, self_us(trace, name), "tnnnn", name->text, name->calls,
           self_us(trace, name), device_share(trace, name->self_device, name->self),
           self_us(trace, name) / name->calls)

NAME_TABLE(trace_files_device_operators, ROLE_OPERATOR, total_us(trace, name), "ttttnnnnnn",
           trace->self_device_sum ? SPAN("Device") : SPAN("Host"), name->text, name->text, name->text,
           name->calls, total_us(trace, name), total_us(trace, name) / name->calls,
           device_share(trace, name->total_device, name->total), name->self_device / US, name->launches)

NAME_TABLE(trace_files_device_activity, ROLE_KERNEL, true, "ttttttnnnnn", name->text, SPAN("kernel"),
           name->owner, name->stream, name->block, name->grid, name->calls, name->total / US,
           name->total / name->calls / US, name->longest / US, name->shortest / US)

bool trace_files_info(struct turn *turn, const struct trace *trace)
{
    (void)trace;
    buffer_add(turn->out, SPAN("{\"context_mode\":\"graph\"}")); /* the mode in which steps are shown */
    return true;
}

/* In ticks. */
struct step_row {
    double start, total, input, update;
};

static void put_step(struct buffer *out, struct step_row step, double parts, double number)
{
    double start = step.start / parts, total = step.total / parts;
    double input = step.input / parts, update = step.update / parts;
    put_row(out, "nnnnnnnnn", rint(start), rint(start + total), rint(total), rint(start + input),
            rint(start + total - update), rint(input), rint(total - input - update), rint(update), number);
}

bool trace_files_steps(struct turn *turn, const struct trace *trace)
{
    struct step_row *sum = TURN_STATE(turn, struct step_row);
    buffer_add(turn->out, SPAN("step_num,start_point,end_point,total,fp_point,bp_point,iteration_interval,"
                               "fp_and_bp,tail,profiler_step\n"));
    TURN_FOR (turn, i, trace->steps.count, return false) {
        const struct trace_step *step = &trace->steps.items[i];
        struct step_row row = { (double)(step->start - trace->first) / TICK, (double)step->length / TICK,
                                step->input / TICK, step->update / TICK };
        buffer_format(turn->out, "%zu,", i + 1);
        put_step(turn->out, row, 1, (double)step->number);
        if (i < whole_steps(trace))
            *sum = (struct step_row){ sum->start + row.start, sum->total + row.total, sum->input + row.input,
                                      sum->update + row.update };
    }
    if (trace->steps.count) {
        buffer_add(turn->out, SPAN("-,"));
        put_step(turn->out, *sum, (double)whole_steps(trace), 0);
    }
    return true;
}

/* The accelerator with the highest peak, or else the host. */
static struct trace_pool main_pool(const struct trace *trace)
{
    struct trace_pool best = { .peak = -1 };
    VECTOR_FOREACH (pool, &trace->pools)
        if (!pool->device_type != !best.device_type ? pool->device_type != 0 : pool->peak > best.peak)
            best = *pool;
    best.peak = MAX(best.peak, 0);
    return best;
}

static double allocated_after(const struct trace_pool *pool, const struct trace_step *step)
{
    size_t next = events_find(&pool->curve, step->start + step->length);
    return next ? (double)pool->curve.list.items[next - 1].bytes : 0;
}

bool trace_files_figures(struct turn *turn, const struct trace *trace)
{
    struct buffer *out = turn->out;
    struct counts {
        double calls, syncs;
    } *counts = TURN_STATE(turn, struct counts);
    TURN_FOR (turn, i, trace->names.count, return false) {
        const struct trace_name *name = &trace->names.items[i];
        counts->calls += name->role == ROLE_OPERATOR ? name->calls : 0;
        counts->syncs += name->meaning == MEANS_SYNC ? name->launches : 0;
    }
    struct trace_pool pool = main_pool(trace);
    size_t steps = whole_steps(trace);
    double parts = (double)MAX(steps, 1);
    emit_object(out, NULL);
    emit_uint(out, "steps", steps);
    emit_double(out, "duration_ms", (double)(trace->last - trace->first) / MS);
    emit_double(out, "device_busy_ms", trace->device_busy / MS);
    emit_double(out, "communication_ms", trace->communication / parts / MS);
    emit_double(out, "calls", counts->calls / parts);
    emit_double(out, "syncs", counts->syncs / parts);
    emit_double(out, "mean_call_us", figure_ratio(trace->self_sum, counts->calls) / US);
    if (steps >= 3) { /* the first step may still be making the optimizer's state */
        double second = allocated_after(&pool, &trace->steps.items[1]);
        double last = allocated_after(&pool, &trace->steps.items[steps - 1]);
        emit_double(out, "growth_bytes", (last - second) / (double)(steps - 2));
    }
    emit_object_end(out);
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
    for (size_t left = trace->event_count; left > TRACE_FILES_MAX_EVENTS; bits++)
        left -= trace->by_length[bits];
    return bits ? (int64_t)1 << (bits - 1) : 0;
}

bool trace_files_timeline(struct turn *turn, const struct trace *trace)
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

bool trace_files_timeline_summary(struct turn *turn, const struct trace *trace)
{
    size_t tracks = 0;
    VECTOR_FOREACH (track, &trace->tracks)
        tracks += (*track)->lanes.count > 0;
    emit_object(turn->out, NULL);
    emit_double(turn->out, "total_time", (double)(trace->last - trace->first) / MS);
    emit_uint(turn->out, "num_of_streams", tracks);
    emit_uint(turn->out, "num_of_ops", trace->names.count);
    emit_uint(turn->out, "op_exe_times", trace->event_count);
    emit_object_end(turn->out);
    return true;
}

bool trace_files_memory_summary(struct turn *turn, const struct trace *trace)
{
    struct trace_pool pool = main_pool(trace);
    emit_object(turn->out, NULL);
    emit_double(turn->out, "capacity", pool.device_type ? trace->capacity / GIB : 0);
    emit_double(turn->out, "peak_mem", (double)pool.peak / GIB);
    emit_int(turn->out, "static_mem", 0);
    emit_int(turn->out, "allocations", pool.allocations);
    emit_int(turn->out, "deallocations", pool.frees);
    emit_object_end(turn->out);
    return true;
}

/* A pool's curve as a graph whose nodes are moments. Each of the three lists has an entry for each. */
static bool write_pool_list(struct turn *turn, const struct trace *trace, const struct trace_pool *pool,
                            const char *key)
{
    struct buffer *out = turn->out;
    uint64_t *node_id = TURN_STATE(turn, uint64_t);
    emit_array(out, key);
    TURN_FOR (turn, part, TRACE_FILES_CURVE_PARTS, return false) {
        const struct trace_event *points[2];
        size_t count = events_extremes(&pool->curve, part, TRACE_FILES_CURVE_PARTS, points);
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

bool trace_files_memory_details(struct turn *turn, const struct trace *trace)
{
    emit_object(turn->out, NULL);
    TURN_FOR (turn, i, trace->pools.count, return false) {
        const struct trace_pool *pool = &trace->pools.items[i];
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
