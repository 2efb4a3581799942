#include "streams/debugger/graph_pool.h"

#include "streams/graph/budget.h"

enum { MOST_POOLED = 64 }; /* as for the stages of a pipeline */

struct pooled_graph {
    size_t references, takers;
    struct blob *bytes;
    size_t budgeted; /* until a builder has the bytes */
    bool is_whole;
    struct graph_builder *builder;
    struct graph *graph;
    struct error error;
};

static void release(struct pooled_graph *pooled)
{
    if (!pooled || --pooled->references)
        return;
    graph_budget_keep(&pooled->budgeted, 0);
    graph_builder_free(pooled->builder);
    graph_release(pooled->graph);
    blob_release(pooled->bytes);
    free(pooled);
}

static void unlist(struct graph_pool *pool, struct pooled_graph *pooled)
{
    struct pooled_graph **place = VECTOR_FIND(each, &pool->graphs, *each == pooled);
    if (place) {
        VECTOR_REMOVE(&pool->graphs, (size_t)(place - pool->graphs.items));
        release(pooled);
    }
}

static bool extend(struct pooled_graph *pooled, struct span bytes, struct error *err)
{
    return !bytes.len || (graph_budget_take(&pooled->budgeted, bytes.len, err) &&
                          (blob_add(pooled->bytes, bytes) ||
                           error_set(err, &OVER_LIMIT, "there is no memory for the graph")));
}

/* Whether it can have `bytes` at the offset, and then end there if `is_last`. */
static bool goes_on_with(const struct pooled_graph *pooled, size_t offset, struct span bytes, bool is_last)
{
    struct span rest = blob_span(pooled->bytes);
    if (span_take(&rest, offset).len < offset || (is_last && rest.len > bytes.len))
        return false;
    return pooled->is_whole || rest.len >= bytes.len ? span_starts_with(rest, bytes)
                                                     : span_starts_with(bytes, rest);
}

static struct pooled_graph *add_graph(struct graph_pool *pool)
{
    struct pooled_graph *pooled = xcalloc(1, sizeof *pooled);
    pooled->bytes = blob_new();
    if (pool->ranks < 2)
        return pooled;
    if (pool->graphs.count == MIN(pool->ranks, MOST_POOLED))
        unlist(pool, pool->graphs.items[0]);
    VECTOR_PUSH(&pool->graphs, pooled);
    pooled->references++;
    return pooled;
}

/* Moves the upload to a graph that has all of its bytes so far, and can have these. */
static bool branch(struct graph_pool *pool, struct graph_upload *upload, struct span bytes, bool is_last,
                   struct error *err)
{
    struct span sent = { upload->graph ? blob_span(upload->graph->bytes).ptr : "", upload->offset };
    struct pooled_graph *found = VECTOR_FIND_POINTER(each, &pool->graphs,
                                                     goes_on_with(*each, sent.len, bytes, is_last) &&
                                                         span_starts_with(blob_span((*each)->bytes), sent));
    struct pooled_graph *next = found ? found : add_graph(pool);
    next->references++;
    bool ok = found || extend(next, sent, err);
    release(upload->graph);
    upload->graph = next;
    return ok;
}

static bool follow(struct graph_pool *pool, struct graph_upload *upload, struct span bytes, bool is_last,
                   struct error *err)
{
    if (!(upload->graph && goes_on_with(upload->graph, upload->offset, bytes, is_last)) &&
        !branch(pool, upload, bytes, is_last, err))
        return false;
    size_t known = upload->graph->bytes->len - upload->offset;
    upload->offset += bytes.len;
    span_take(&bytes, known);
    upload->graph->is_whole |= is_last;
    return extend(upload->graph, bytes, err);
}

bool graph_pool_add_bytes(struct graph_pool *pool, struct graph_upload *upload, struct span bytes,
                          struct error *err)
{
    return !bytes.len || follow(pool, upload, bytes, false, err);
}

bool graph_pool_end_bytes(struct graph_pool *pool, struct graph_upload *upload, struct error *err)
{
    return follow(pool, upload, SPAN(""), true, err);
}

enum outcome graph_pool_build(struct graph_pool *pool, struct graph_upload *upload, size_t max_nodes,
                              struct graph **built, struct error *err)
{
    struct pooled_graph *pooled = upload->graph;
    assert(pooled->is_whole);
    if (!pooled->graph && !pooled->error.kind) {
        graph_budget_keep(&pooled->budgeted, 0);
        if (!pooled->builder)
            pooled->builder = graph_builder_new(pooled->bytes, blob_span(pooled->bytes),
                                                (struct graph_options){ .max_nodes = max_nodes });
        if (graph_builder_step(pooled->builder) == AGAIN)
            return AGAIN;
        pooled->graph = graph_builder_finish(pooled->builder, &pooled->error);
        pooled->builder = NULL;
    }
    if (pooled->graph)
        *built = graph_pin(pooled->graph);
    else
        *err = pooled->error;
    bool is_built = pooled->graph;
    if (!is_built || ++pooled->takers >= pool->ranks)
        unlist(pool, pooled);
    return is_built;
}

void graph_pool_free_upload(struct graph_upload *upload)
{
    release(upload->graph);
    *upload = (struct graph_upload){ 0 };
}

void graph_pool_clear(struct graph_pool *pool)
{
    VECTOR_RELEASE(&pool->graphs, release);
    pool->ranks = 0;
}
