/* SendGraph and SendMultiGraphs. The graphs join the session together, once all of them are built. */
#include "handlers/rpc/rpc.h"
#include "proto/splitter.h"
#include "streams/debugger/target.h"

enum { CHUNK_BUFFER = 1, CHUNK_FINISHED = 2 };

struct upload {
    struct sender_mark mark;
    bool has_several;
    struct splitter splitter;
    struct graph_upload arriving;
    VECTOR(struct graph_upload) arrived;
    VECTOR(struct graph *) built;
};

static void free_upload(void *subject)
{
    struct upload *upload = subject;
    splitter_free(&upload->splitter);
    graph_pool_free_upload(&upload->arriving);
    VECTOR_FOREACH (each, &upload->arrived)
        graph_pool_free_upload(each);
    VECTOR_FREE(&upload->arrived);
    VECTOR_RELEASE(&upload->built, graph_release);
}

/* NULL if the job is gone. */
static struct upload *upload_of(struct call *call, struct sender *sender)
{
    struct upload *upload = sender_state(call, sizeof *upload, free_upload);
    upload->has_several = span_ends_with(span_of(call->rpc->path), SPAN("/SendMultiGraphs"));
    upload->splitter.field = CHUNK_BUFFER;
    return sender_follow(sender, call, &upload->mark) ? upload : NULL;
}

static bool too_many(struct error *err)
{
    return error_set(err, &OVER_LIMIT, "a rank has at most %d graphs", MAX_GRAPHS_PER_RANK);
}

static bool end_graph(struct upload *upload, struct session *session, struct error *err)
{
    if (upload->arrived.count == MAX_GRAPHS_PER_RANK)
        return too_many(err);
    if (!graph_pool_end_bytes(&session->graph_pool, &upload->arriving, err))
        return false;
    VECTOR_PUSH(&upload->arrived, upload->arriving);
    upload->arriving = (struct graph_upload){ 0 };
    return true;
}

static bool is_last_chunk(struct span other_fields)
{
    struct wire_field fields[CHUNK_FINISHED + 1];
    wire_last_fields(other_fields, fields, COUNT_OF(fields));
    return fields[CHUNK_FINISHED].value;
}

bool rpc_graphs_receive(struct call *call, struct span piece, bool ends_message)
{
    struct sender sender;
    struct upload *upload = upload_of(call, &sender);
    struct span bytes, other_fields;
    if (!upload)
        return false;
    while (piece.len)
        if (!splitter_feed(&upload->splitter, &piece, &bytes, &call->error) ||
            !graph_pool_add_bytes(&sender.session->graph_pool, &upload->arriving, bytes, &call->error))
            return false;
    if (!ends_message)
        return true;
    if (!splitter_finish(&upload->splitter, &other_fields, &call->error))
        return false;
    return !upload->has_several || !is_last_chunk(other_fields) ||
           end_graph(upload, sender.session, &call->error);
}

static enum outcome build_more(struct call *call, struct upload *upload, struct session *session)
{
    const struct app *app = call->context;
    struct graph *graph;
    enum outcome outcome = graph_pool_build(&session->graph_pool, &upload->arrived.items[upload->built.count],
                                            app->max_graph_nodes, &graph, &call->error);
    if (outcome == DONE)
        VECTOR_PUSH(&upload->built, graph);
    return outcome == FAILED ? FAILED : AGAIN;
}

enum outcome rpc_graphs_finish(struct call *call)
{
    struct sender sender;
    struct upload *upload = upload_of(call, &sender);
    if (!upload)
        return FAILED;
    if (sender.session->job.is_mismatched)
        return DONE;
    if (!upload->has_several && !upload->arrived.count && !end_graph(upload, sender.session, &call->error))
        return FAILED;
    if (upload->arriving.offset)
        return error_set(&call->error, &BAD_VALUE, "the last graph has no chunk marked finished");
    if (upload->built.count < upload->arrived.count)
        return build_more(call, upload, sender.session);

    size_t total = sender.rank->graphs.graphs.count;
    VECTOR_FOREACH (graph, &upload->built)
        total += !graph_set_find(&sender.rank->graphs, graph_name(*graph));
    if (total > MAX_GRAPHS_PER_RANK)
        return too_many(&call->error);
    target_add_graphs(sender.session, sender.rank, upload->built.items, upload->built.count,
                      !upload->has_several);
    upload->built.count = 0;
    return DONE;
}
