/* Answers a view command from a dump's files. */
#pragma once

#include "streams/debugger/session.h"
#include "streams/dumps/listing_cache.h"
#include "streams/dumps/reading.h"

/* Begin with the first four fields set. The view is `rank->view`. */
struct viewer {
    struct listing_cache *listings;
    const struct dump_rank *files;
    struct session *session;
    struct rank *rank;

    int64_t step; /* the view starts again if the session jumps */
    size_t next;  /* the key at hand */
    struct listing *listing;
    struct reading reading;
    struct stats stats;
    struct blob *values; /* NULL if only statistics are gathered */
    size_t reserved;
};

enum outcome viewer_step(struct viewer *viewer);
void viewer_free(struct viewer *viewer);
