/* SendGraph and SendMultiGraphs. The graphs join the session together, once all of them are built. */
#include "handlers/rpc/rpc.h"
#include "proto/splitter.h"
#include "streams/debugger/target.h"
#include "streams/graph/budget.h"
#include "streams/graph/builder.h"

enum { CHUNK_BUFFER = 1, CHUNK_FINISHED = 2 };

struct upload {
    struct sender_mark mark;
    struct splitter splitter;
    size_t budgeted; /* for the bytes that no builder has yet */
    struct blob *arriving;
    VECTOR(struct blob *) arrived;
    struct graph_builder *builder; /* of the first of `arrived` that is not in `built` */
    VECTOR(struct graph *) built;
};

static void free_upload(void *subject)
{
    struct upload *upload = subject;
    splitter_free(&upload->splitter);
    graph_budget_keep(&upload->budgeted, 0);
    blob_release(upload->arriving);
    VECTOR_FOREACH (bytes, &upload->arrived)
        blob_release(*bytes);
    VECTOR_FREE(&upload->arrived);
    graph_builder_free(upload->builder);
    VECTOR_FOREACH (graph, &upload->built)
        graph_release(*graph);
    VECTOR_FREE(&upload->built);
}

/* NULL if the job is gone. */
static struct upload *upload_of(struct call *call, struct sender *sender)
{
    struct upload *upload = sender_state(call, sizeof *upload, free_upload);
    if (!upload->arriving) {
        upload->splitter.field = CHUNK_BUFFER;
        upload->arriving = blob_new();
    }
    return sender_follow(sender, call, &upload->mark) ? upload : NULL;
}

static bool too_many(struct error *err)
{
    return error_set(err, &OVER_LIMIT, "a rank has at most %d graphs", MAX_GRAPHS_PER_RANK);
}

static bool end_graph(struct upload *upload, struct error *err)
{
    if (upload->arrived.count == MAX_GRAPHS_PER_RANK)
        return too_many(err);
    VECTOR_PUSH(&upload->arrived, upload->arriving);
    upload->arriving = blob_new();
    return true;
}

static bool add_bytes(struct upload *upload, struct span bytes, struct error *err)
{
    if (!graph_budget_take(&upload->budgeted, bytes.len, err))
        return false;
    return blob_add(upload->arriving, bytes) ||
           error_set(err, &OVER_LIMIT, "there is no memory for the graph");
}

static bool is_last_chunk(struct span other_fields)
{
    struct wire_reader reader = { other_fields };
    bool is_finished = false;
    for (struct wire_field field; wire_next(&reader, &field);)
        if (field.number == CHUNK_FINISHED)
            is_finished = field.value;
    return is_finished;
}

static bool receive(struct call *call, struct span piece, bool ends_message, bool has_several)
{
    struct sender sender;
    struct upload *upload = upload_of(call, &sender);
    struct span bytes, other_fields;
    if (!upload)
        return false;
    while (piece.len)
        if (!splitter_feed(&upload->splitter, &piece, &bytes, &call->error) ||
            !add_bytes(upload, bytes, &call->error))
            return false;
    if (!ends_message)
        return true;
    if (!splitter_finish(&upload->splitter, &other_fields, &call->error))
        return false;
    return !has_several || !is_last_chunk(other_fields) || end_graph(upload, &call->error);
}

bool rpc_graph_receive(struct call *call, struct span piece, bool ends_message)
{
    return receive(call, piece, ends_message, false);
}

bool rpc_graphs_receive(struct call *call, struct span piece, bool ends_message)
{
    return receive(call, piece, ends_message, true);
}

static enum outcome build_more(struct call *call, struct upload *upload)
{
    if (!upload->builder) {
        const struct app *app = call->context;
        struct blob *bytes = upload->arrived.items[upload->built.count];
        graph_budget_keep(&upload->budgeted, upload->budgeted - bytes->len);
        upload->builder = graph_builder_new(bytes, blob_span(bytes),
                                            (struct graph_options){ .max_nodes = app->max_graph_nodes });
    }
    if (graph_builder_step(upload->builder) == AGAIN)
        return AGAIN;
    struct graph *graph = graph_builder_finish(upload->builder, &call->error);
    upload->builder = NULL;
    if (!graph)
        return FAILED;
    VECTOR_PUSH(&upload->built, graph);
    return AGAIN;
}

static enum outcome finish(struct call *call, bool has_several)
{
    struct sender sender;
    struct upload *upload = upload_of(call, &sender);
    if (!upload)
        return FAILED;
    if (sender.session->job.is_mismatched)
        return DONE;
    if (!has_several && !upload->arrived.count)
        end_graph(upload, &call->error);
    if (upload->arriving->len)
        return error_set(&call->error, &BAD_VALUE, "the last graph has no chunk marked finished");
    if (upload->built.count < upload->arrived.count)
        return build_more(call, upload);

    size_t total = sender.rank->graphs.graphs.count;
    VECTOR_FOREACH (graph, &upload->built)
        total += !graph_set_find(&sender.rank->graphs, graph_name(*graph));
    if (total > MAX_GRAPHS_PER_RANK)
        return too_many(&call->error);
    target_add_graphs(sender.session, sender.rank, upload->built.items, upload->built.count, !has_several);
    upload->built.count = 0;
    return DONE;
}

enum outcome rpc_graph_finish(struct call *call)
{
    return finish(call, false);
}

enum outcome rpc_graphs_finish(struct call *call)
{
    return finish(call, true);
}
