#include "handlers/mindinsight/debugger/dump_json.h"

#include "handlers/api/graph/json.h"
#include "handlers/api/long_reply.h"
#include "reactor/query.h"

enum { RUN_BYTES_PER_TURN = 64 * 1024 };

/* A rank table writes its numbers as strings. */
static int64_t number_in(const json_t *device, const char *key)
{
    const json_t *member = json_object_get(device, key);
    int64_t number = json_is_integer(member) ? json_integer_value(member) : -1;
    span_to_int(field_span(member), &number);
    return number;
}

static void emit_device(struct buffer *out, const struct dump *dump, int64_t id, const json_t *server,
                        const json_t *device)
{
    static const struct dump_rank undumped = { 0 };
    const struct dump_rank *rank = dump_find_rank(dump, id);
    rank = rank ? rank : &undumped;
    emit_object(out, NULL);
    emit_int(out, "rank_id", id);
    emit_string(out, "server_ip",
                server ? json_string_value(json_object_get(server, "server_id")) : "localhost");
    emit_int(out, "device_id", device ? number_in(device, "device_id") : id);
    emit_string(out, "device_ip", json_string_value(json_object_get(device, "device_ip")));
    graph_json_names(out, "graph_names", &rank->graphs);
    emit_int(out, "total_step_num", rank->total_steps);
    emit_object_end(out);
}

void dump_json_devices(struct buffer *out, const char *key, const struct dump *dump)
{
    bool *is_listed = xcalloc(dump->ranks.count, sizeof *is_listed);
    size_t i, j;
    const json_t *server, *device;
    emit_array(out, key);
    json_array_foreach (json_object_get(dump->rank_table, "server_list"), i, server) {
        json_array_foreach (json_object_get(server, "device"), j, device) {
            int64_t id = number_in(device, "rank_id");
            const struct dump_rank *rank = dump_find_rank(dump, id);
            if (rank)
                is_listed[rank - dump->ranks.items] = true;
            if (id >= 0)
                emit_device(out, dump, id, server, device);
        }
    }
    for (i = 0; i < dump->ranks.count; i++)
        if (!is_listed[i])
            emit_device(out, dump, dump->ranks.items[i].id, NULL, NULL);
    emit_array_end(out);
    free(is_listed);
}

static void emit_run(struct buffer *out, const struct dump_rank *rank, const struct dump_root *root,
                     int64_t iteration)
{
    const struct graph *top = NULL;
    emit_object(out, NULL);
    emit_int(out, "count", iteration + 1);
    emit_bool(out, "has_data", dump_has_iteration(&root->dumped, iteration));
    emit_array(out, "sub_graph_names");
    VECTOR_FOREACH (graph, &rank->graphs.graphs) {
        if (graph_set_number(*graph) == root->number)
            top = *graph;
        else if (dump_root_of(*graph) == root->number)
            emit_span(out, NULL, graph_name(*graph));
    }
    emit_array_end(out);
    emit_span(out, "graph_name", top ? graph_name(top) : SPAN(""));
    emit_object_end(out);
}

/* The first iteration from this one on in which any root ran, or INT64_MAX. */
static int64_t next_run(const struct dump_rank *rank, int64_t from)
{
    int64_t next = INT64_MAX;
    VECTOR_FOREACH (root, &rank->roots) {
        size_t at = dump_seek_iteration(&root->history, from);
        if (rank->has_history && at < root->history.count)
            next = MIN(next, root->history.items[at]);
    }
    return next;
}

enum outcome dump_json_graph_runs(struct request *req, const struct dump_rank *rank)
{
    struct buffer *out = reply_json(req);
    if (!req->state) {
        req->state = ARENA_NEW(&req->arena, int64_t);
        long_reply_begin(req, "graph_runs");
    }
    int64_t *iteration = req->state;
    for (size_t end = out->len + RUN_BYTES_PER_TURN; (*iteration = next_run(rank, *iteration)) != INT64_MAX;
         ++*iteration) {
        if (out->len > end)
            return AGAIN;
        VECTOR_FOREACH (root, &rank->roots)
            if (dump_has_iteration(&root->history, *iteration))
                emit_run(out, rank, root, *iteration);
    }
    return long_reply_end(req);
}
