#pragma once

#include "handlers/app.h"
#include "streams/profiler/store.h"

struct profiler {
    struct store store;
};

extern const struct part PROFILER_PART;
