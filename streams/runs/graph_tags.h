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

struct graph_tags graph_tags_of(struct arena *arena, const struct run *run, enum graph_mode mode);
