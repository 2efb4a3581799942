/* One copy of a graph for all the ranks that send it, even while it is on its way.
 *
 * An upload keeps no bytes for as long as they equal those of a graph in the pool. Whichever upload is ahead
 * adds to that graph, and whichever has its turn builds it. */
#pragma once

#include "base/vector.h"
#include "streams/graph/builder.h"

/* All zeros shares nothing. */
struct graph_pool {
    size_t ranks;
    VECTOR(struct pooled_graph *) graphs; /* that some rank may still send, the oldest first */
};

/* All zeros is before the first byte. It may outlive its pool. */
struct graph_upload {
    struct pooled_graph *graph;
    size_t offset;
};

bool graph_pool_add_bytes(struct graph_pool *pool, struct graph_upload *upload, struct span bytes,
                          struct error *err);
bool graph_pool_end_bytes(struct graph_pool *pool, struct graph_upload *upload, struct error *err);

/* After the last byte, until it is DONE. The caller then owns a reference to `*built`. */
enum outcome graph_pool_build(struct graph_pool *pool, struct graph_upload *upload, size_t max_nodes,
                              struct graph **built, struct error *err);

void graph_pool_free_upload(struct graph_upload *upload);
void graph_pool_clear(struct graph_pool *pool);
