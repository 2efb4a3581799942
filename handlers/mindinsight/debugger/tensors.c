/* tensors and tensor-comparisons: a slice of one tensor's values. */
#include "handlers/api/values.h"
#include "handlers/mindinsight/debugger/lookup.h"
#include "handlers/mindinsight/debugger/tensor_view.h"
#include "proto/graph_value.h"
#include "streams/tensor/slice.h"

enum { MOST_VALUES = 100000 };

struct asked {
    struct rank *rank;
    struct span name;
    struct tensor_key key;
    struct slice slice;
};

/* The values come last in a reply, so what is before them is written in one turn. */
struct showing {
    struct view view;
    bool is_comparing; /* the statistics of the difference are still to be written */
    struct comparison comparison;
    struct values_writer writer;
};

static bool read_asked(struct request *req, struct asked *asked, bool needs_detail)
{
    struct span detail = request_query(req, "detail"), shape = request_query(req, "shape");
    asked->name = request_query(req, "name");
    if ((needs_detail || detail.ptr) && !span_is(detail, "data"))
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "'detail' must be data");
    if (shape.ptr && !shape.len)
        return error_set(&req->error, &BAD_VALUE, "'shape' is empty");
    return (asked->rank = lookup_rank_in_query(req, "rank_id")) &&
           slice_parse(&asked->slice, shape, SLICE_STRICT, &BAD_VALUE, &req->error) &&
           lookup_tensor(req, asked->rank, request_query(req, "graph_name"), asked->name, &DEBUGGER_NO_GRAPH,
                         &asked->key);
}

static enum outcome want_values(struct request *req, const struct asked *asked)
{
    struct tensor_view asking = { asked->rank, LEVEL_VALUES };
    if (asked->key.slot < node_slot_count(asked->key.ref.graph, asked->key.ref.node))
        tensor_view_add(&asking, asked->key.ref, asked->key.slot);
    if (asked->key.is_previous && session_of(req)->traits->is_recorded) /* there every tensor has a past */
        VECTOR_PUSH(&asking.keys, asked->key);
    emit_object(&asking.origin, NULL);
    emit_span(&asking.origin, "tensor_name", asked->name);
    emit_span(&asking.origin, "graph_name", graph_name(asked->key.ref.graph));
    emit_int(&asking.origin, "rank_id", asked->rank->id);
    emit_object_end(&asking.origin);
    return tensor_view_ask(req, &asking);
}

/* A dump is read first. A live job is asked only once the reply shows that something is lacking. */
static enum outcome read_from_dump(struct request *req, const struct asked *asked)
{
    return session_of(req)->traits->is_recorded ? want_values(req, asked) : DONE;
}

static bool ask_live_job(struct request *req, const struct asked *asked)
{
    return session_of(req)->traits->is_recorded || want_values(req, asked) == DONE;
}

static enum outcome end_reply(struct buffer *out)
{
    buffer_add(out, SPAN("}}"));
    return DONE;
}

static enum outcome write_values(struct request *req, struct showing *showing)
{
    return values_step(&showing->writer, reply_json(req)) == DONE ? end_reply(reply_json(req)) : AGAIN;
}

static struct showing *begin_showing(struct request *req, const struct asked *asked,
                                     const struct tensor *values)
{
    struct showing *showing = req->state = ARENA_NEW(&req->arena, struct showing);
    return slice_bind(&asked->slice, &values->shape, &showing->view, &DEBUGGER_BAD_VALUE, &req->error)
               ? showing
               : NULL;
}

static bool refuses_size(struct buffer *out, const char *key, const struct view *view)
{
    if (values_count(view) <= MOST_VALUES)
        return false;
    emit_string(out, key, "Too large to show.");
    return true;
}

static enum outcome show_value(struct request *req, const struct asked *asked,
                               const struct tensor_entry *entry)
{
    struct buffer *out = reply_json(req);
    if (entry->is_no_tensor) {
        graph_value_emit(out, "value", node_value(asked->key.ref.graph, asked->key.ref.node));
        return end_reply(out);
    }
    if (!entry->values) {
        emit_string(out, "value", entry->status == TENSOR_OVERSIZE ? "Too large to show on UI." : NULL);
        bool is_lacking = entry->status == TENSOR_UNCACHED || entry->was_refused;
        return !is_lacking || ask_live_job(req, asked) ? end_reply(out) : FAILED;
    }
    struct showing *showing = begin_showing(req, asked, entry->values);
    if (!showing)
        return FAILED;
    if (refuses_size(out, "value", &showing->view))
        return end_reply(out);
    values_begin(&showing->writer, out, "value", tensor_pin_in(&req->arena, entry->values), &showing->view,
                 NONFINITE_AS_WORDS);
    return write_values(req, showing);
}

static enum outcome tensors(struct request *req)
{
    if (req->state)
        return write_values(req, req->state);
    struct asked asked;
    if (!read_asked(req, &asked, true))
        return FAILED;
    asked.key.is_previous = span_is(request_query(req, "prev"), "true");
    enum outcome outcome = read_from_dump(req, &asked);
    if (outcome != DONE)
        return outcome;
    const struct tensor_entry *entry = tensor_view_entry(asked.rank, asked.key);
    if (!entry)
        return error_set(&req->error, &DEBUGGER_BAD_VALUE,
                         "nothing is known of %.*s at that step: ask for its history first",
                         SPAN_ARGS(asked.name));

    struct buffer *out = reply_begin(req);
    emit_object(out, "tensor_value");
    emit_span(out, "name", asked.name);
    tensor_view_emit(out, asked.key, entry);
    emit_bool(out, "has_prev_step",
              tensor_view_has_previous(session_of(req), asked.rank, asked.key, LEVEL_VALUES));
    tensor_view_emit_statistics(out, "statistics", entry->has_stats ? &entry->stats : NULL);
    return show_value(req, &asked, entry);
}

static enum outcome write_comparison(struct request *req, struct showing *showing)
{
    struct buffer *out = reply_json(req);
    if (showing->is_comparing) {
        if (comparison_step(&showing->comparison) == AGAIN)
            return AGAIN;
        showing->is_comparing = false;
        tensor_view_emit_statistics(out, "statistics", &showing->comparison.stats);
        if (refuses_size(out, "diff", &showing->view))
            return end_reply(out);
        values_begin_compared(&showing->writer, out, "diff", &showing->comparison, &showing->view,
                              NONFINITE_AS_WORDS);
    }
    return write_values(req, showing);
}

static bool is_comparable(const struct tensor_entry *entry)
{
    return entry && (entry->status == TENSOR_CACHED || entry->status == TENSOR_UNCACHED);
}

static enum outcome compare(struct request *req, const struct asked *asked, double tolerance)
{
    struct tensor_cache *cache = &asked->rank->cache;
    const struct tensor_entry *now = cache_find(cache, asked->key);
    const struct tensor_entry *before =
        cache_find(cache, (struct tensor_key){ asked->key.ref, asked->key.slot, true });
    if (!cache_has_past(cache, asked->key.ref) || !is_comparable(now) || !is_comparable(before) ||
        now->type != before->type || !shape_equal(&now->shape, &before->shape))
        return error_set(&req->error, &DEBUGGER_BAD_VALUE,
                         "%.*s is not a parameter with values of one type and shape at both steps",
                         SPAN_ARGS(asked->name));
    struct buffer *out = reply_json(req);
    if (!now->values || !before->values) {
        emit_raw(out, NULL, SPAN("{\"tensor_status\":\"uncached\"}"));
        return ask_live_job(req, asked);
    }
    struct showing *showing = begin_showing(req, asked, now->values);
    if (!showing)
        return FAILED;
    showing->is_comparing = true;
    showing->comparison = comparison_begin(tensor_pin_in(&req->arena, now->values),
                                           tensor_pin_in(&req->arena, before->values), tolerance);
    emit_object(out, NULL);
    emit_string(out, "tensor_status", "cached");
    emit_object(out, "tensor_value");
    tensor_view_emit(out, asked->key, now);
    tensor_view_emit_statistics(out, "curr_step_statistics", &now->stats);
    tensor_view_emit_statistics(out, "prev_step_statistics", &before->stats);
    return write_comparison(req, showing);
}

static enum outcome tensor_comparisons(struct request *req)
{
    if (req->state)
        return write_comparison(req, req->state);
    struct asked asked;
    double tolerance = 0;
    if (!read_asked(req, &asked, false) || !query_double(req, "tolerance", &tolerance))
        return FAILED;
    if (!(tolerance >= 0 && tolerance <= 1))
        return error_set(&req->error, &BAD_VALUE, "'tolerance' must be from 0 to 1");
    enum outcome outcome = read_from_dump(req, &asked);
    return outcome == DONE ? compare(req, &asked, tolerance) : outcome;
}

static const struct route routes[] = {
    { HTTP_GET, "/tensors", tensors, "A slice and statistics." },
    { HTTP_GET, "/tensor-comparisons", tensor_comparisons, "A parameter against its previous step.",
      .needs = NEEDS_WAITING, .data = &CANNOT_COMPARE },
};

const struct route_table PEER_TENSOR_ROUTES = { MINDINSIGHT_SESSION, ROUTES(routes),
                                                .prepare = lookup_peer_session };
