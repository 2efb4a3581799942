#include "streams/runs/graph_load.h"

#include "base/clock.h"
#include "proto/keras.h"

/* A group hides the order of its members, so the like operators of one layer must not make one. */
enum { IMPORTED_GROUP_FROM = 20 };

struct graph_load *graph_load_new(const struct log_file *file, enum graph_mode mode, size_t max_nodes)
{
    struct graph_load *load = xmalloc(sizeof *load);
    *load = (struct graph_load){
        .serial = file->graph.serial,
        .mode = mode,
        .kind = file->kind,
        .is_keras = file->graph.is_keras,
        .max_nodes = max_nodes,
        .fetch = fetch_begin(file, file->graph.extent),
    };
    return load;
}

/* Puts a GraphDef in the place of the JSON. */
static bool convert_keras(struct fetch *fetch, struct error *err)
{
    struct buffer graph = { 0 };
    bool ok =
        keras_to_graph_def(&graph, blob_span(fetch->bytes), err) &&
        (blob_reserve(fetch->bytes, graph.len) || error_set(err, &OVER_LIMIT, "the model is too large"));
    if (ok)
        memcpy(fetch->bytes->data, buffer_span(&graph).ptr, fetch->bytes->len = graph.len);
    buffer_free(&graph);
    return ok;
}

static bool start_building(struct graph_load *load, struct error *err)
{
    if (load->is_keras && !convert_keras(&load->fetch, err))
        return false;
    struct span proto = blob_span(load->fetch.bytes);
    if (load->kind == LOG_MODEL && !graph_proto_of_model(proto, &proto))
        return error_set(err, &BAD_VALUE, "%s holds no graph", basename(load->fetch.path));
    bool is_imported = load->kind == LOG_TENSORBOARD;
    struct graph_options options = {
        .dialect = is_imported ? DIALECT_IMPORTED : DIALECT_ANF_IR,
        .max_nodes = load->max_nodes,
        .optimised = load->mode == GRAPH_OPTIMISED,
        .group_from = is_imported ? IMPORTED_GROUP_FROM : 0,
    };
    load->builder = graph_builder_new(load->fetch.bytes, proto, options);
    return true;
}

enum outcome graph_load_step(struct graph_load *load, struct error *err)
{
    if (!load->builder) {
        enum outcome state = fetch_step(&load->fetch, err);
        return state != DONE ? state : start_building(load, err) ? AGAIN : FAILED;
    }
    if (graph_builder_step(load->builder) == AGAIN)
        return AGAIN;
    load->graph = graph_builder_finish(load->builder, err);
    load->builder = NULL;
    return load->graph ? DONE : FAILED;
}

void graph_load_free(void *subject)
{
    struct graph_load *load = subject;
    if (!load)
        return;
    graph_builder_free(load->builder);
    graph_release(load->graph);
    fetch_end(&load->fetch);
    free(load);
}

struct graph *graph_load_find_cached(struct graph_cache *cache, uint64_t serial, enum graph_mode mode)
{
    for (size_t i = 0; i < COUNT_OF(cache->entries); i++) {
        struct cached_graph *entry = &cache->entries[i];
        if (entry->serial == serial && entry->mode == mode) {
            entry->last_used = clock_steady();
            return entry->graph;
        }
    }
    return NULL;
}

void graph_load_keep(struct graph_cache *cache, const struct graph_load *done)
{
    if (graph_load_find_cached(cache, done->serial, done->mode))
        return;
    struct cached_graph *oldest = cache->entries;
    for (size_t i = 1; i < COUNT_OF(cache->entries); i++)
        if (cache->entries[i].last_used < oldest->last_used)
            oldest = &cache->entries[i];
    graph_release(oldest->graph);
    *oldest = (struct cached_graph){ done->serial, done->mode, graph_pin(done->graph), clock_steady() };
}

bool graph_load_expire(struct graph_cache *cache, double seconds)
{
    bool dropped = false;
    for (size_t i = 0; i < COUNT_OF(cache->entries); i++) {
        struct cached_graph *entry = &cache->entries[i];
        if (entry->graph && clock_steady() - entry->last_used >= seconds) {
            graph_release(entry->graph);
            *entry = (struct cached_graph){ 0 };
            dropped = true;
        }
    }
    return dropped;
}

bool graph_load_cache_is_empty(const struct graph_cache *cache)
{
    for (size_t i = 0; i < COUNT_OF(cache->entries); i++)
        if (cache->entries[i].graph)
            return false;
    return true;
}
