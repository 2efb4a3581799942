/* A file's graph, read and built a little at a time, and the few that are kept for the next request. */
#pragma once

#include "streams/graph/builder.h"
#include "streams/runs/fetch.h"

struct graph_load {
    uint64_t serial;
    enum graph_mode mode;
    struct graph *graph; /* the result, which the load owns */

    enum log_kind kind;
    bool is_keras;
    size_t max_nodes;
    struct fetch fetch;
    struct graph_builder *builder;
};

struct graph_load *graph_load_new(const struct log_file *file, enum graph_mode mode, size_t max_nodes);
enum outcome graph_load_step(struct graph_load *load, struct error *err);
void graph_load_free(void *subject); /* a struct graph_load or NULL, so that an arena can defer it */

/* All zeros is empty. */
struct graph_cache {
    struct cached_graph {
        uint64_t serial;
        enum graph_mode mode;
        struct graph *graph;
        double last_used;
    } entries[4];
};

struct graph *graph_load_find_cached(struct graph_cache *cache, uint64_t serial, enum graph_mode mode);
void graph_load_keep(struct graph_cache *cache, const struct graph_load *done);

/* Drops the graphs that have not been asked for in that time. True if there were any. */
bool graph_load_expire(struct graph_cache *cache, double seconds);
bool graph_load_cache_is_empty(const struct graph_cache *cache);
