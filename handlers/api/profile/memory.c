/* Memory over time, and what holds it at one moment. */

#include "handlers/api/profile/view.h"
#include "reactor/parameter.h"

static bool emit_pool(struct turn *turn, const struct memory_pool *pool, size_t width)
{
    struct buffer *out = turn->out;
    int64_t *peak = TURN_STATE(turn, int64_t);
    emit_object(out, NULL);
    emit_span(out, "name", pool->name);
    cell_emit(out, "graph", pool->graph.ptr ? cell_of_text(pool->graph) : (struct cell){ 0 });
    emit_string(out, "axis", pool->graph.ptr ? "operator" : "us");
    emit_array(out, "points");
    TURN_FOR (turn, part, width, return false) {
        const struct trace_event *points[2];
        for (size_t i = 0, count = events_extremes(pool->curve, part, width, points); i < count; i++) {
            int64_t x = points[i]->start - pool->origin;
            cells_emit(out, NULL,
                       (struct cell[]){ pool->graph.ptr ? cell_of_int(x) : cell_of_real(view_microseconds(x)),
                                        cell_of_int(points[i]->bytes) },
                       2);
            *peak = MAX(*peak, points[i]->bytes);
        }
    }
    emit_array_end(out);
    emit_int(out, "peak_bytes", *peak);
    emit_object_end(out);
    return true;
}

bool view_memory(struct profile_request *self)
{
    int64_t width = parameter_int(self->req, "width");
    const struct memory_pools *pools;
    if (!(pools = device_memory(&self->profile, self->device)))
        return false;
    emit_array(self->out, "pools");
    TURN_FOR (self->turn, i, pools->list.count, return false)
        if (!emit_pool(self->turn, &pools->list.items[i], (size_t)width))
            return false;
    emit_array_end(self->out);
    return true;
}

static const struct memory_pool *choose_pool(struct profile_request *self, const struct memory_pools *pools)
{
    struct span asked = parameter_text(self->req, "pool");
    VECTOR_FOREACH (pool, &pools->list)
        if (pool->trace &&
            (asked.len ? span_equal(asked, pool->name) : pool->pool == trace_main_pool(pool->trace)))
            return pool;
    if (asked.len)
        return error_null(self->turn->err, &BAD_VALUE, "the device's trace has no pool '%s'", asked.ptr);
    return error_null(self->turn->err, &BAD_VALUE,
                      "only a trace that was recorded with profile_memory=True tells what holds memory");
}

static bool choose_moment(struct profile_request *self, const struct memory_pool *pool, size_t *moment,
                          double *us)
{
    struct span at = parameter_text(self->req, "at");
    if (span_is(at, "peak") || span_is(at, "end")) {
        *moment = span_is(at, "peak") ? pool->pool->peak_moment : pool->curve->list.count;
        *us = view_microseconds(pool->curve->list.items[*moment - 1].start - pool->origin);
        return true;
    }
    if (!span_to_double(at, us) || !(fabs(*us) < 1e15))
        return profile_request_fail(self, &BAD_VALUE, "'at' must be peak, end or a time in µs");
    *moment = allocations_moment_at(pool->pool, pool->origin + llrint(*us * 1e3));
    return true;
}

static void emit_name(struct buffer *out, const char *key, const struct trace *trace, uint32_t name)
{
    EMIT_IF(name, emit_span, out, key, trace_text(trace, name));
}

bool view_holders(struct profile_request *self)
{
    struct buffer *out = self->out;
    const struct memory_pools *pools = device_memory(&self->profile, self->device);
    const struct memory_pool *pool = pools ? choose_pool(self, pools) : NULL;
    const struct alive *alive;
    size_t moment;
    double us;
    if (!pool || !choose_moment(self, pool, &moment, &us) ||
        !(alive = allocations_alive(self->turn, pool->pool, 0, moment, moment)))
        return false;
    int64_t total = allocations_total(pool->pool, moment);
    emit_span(out, "pool", pool->name);
    cell_emit_figure(out, "at_us", us);
    emit_int(out, "bytes", total);
    cell_emit_figure(out, "earlier_bytes", MAX((double)total - alive->bytes, 0));
    emit_uint(out, "total", alive->rows->count);
    emit_array(out, "holders");
    size_t count = MIN(alive->rows->count, (size_t)parameter_int(self->req, "limit"));
    TURN_FOR (self->turn, i, count, return false) {
        const struct cell *row = sheet_selected_row(alive->rows, i);
        const struct holder *holder = allocations_holder(row);
        emit_object(out, NULL);
        emit_name(out, "operator", pool->trace, holder->operator);
        emit_name(out, "inside", pool->trace, holder->inside);
        emit_name(out, "source", pool->trace, holder->place);
        cell_emit(out, "bytes", row[ALIVE_BYTES]);
        cell_emit(out, "blocks", row[ALIVE_BLOCKS]);
        emit_object_end(out);
    }
    emit_array_end(out);
    return true;
}
