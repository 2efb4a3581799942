/* The names under which a run's graphs are offered. */
#pragma once

#include "streams/runs/run.h"

struct graph_tag {
    struct span name;
    const struct log_file *file;
};

struct graph_tags {
    struct graph_tag *items; /* in byte order */
    size_t count;
};

/* MindInsight's routes offer only MindSpore's graphs. */
enum graph_offer { OFFER_MINDSPORE, OFFER_ALL };

struct graph_tags graph_tags_of(struct arena *arena, const struct run *run, enum graph_mode mode,
                                enum graph_offer offer);
