#include "streams/graph/budget.h"

#include <stdint.h>

static size_t limit = SIZE_MAX, used;

void graph_budget_set_limit(size_t bytes)
{
    limit = bytes;
}

bool graph_budget_take(size_t *held, size_t bytes, struct error *err)
{
    if (bytes > limit - used)
        return error_set(err, &OVER_LIMIT,
                         "the server's graphs would take over %zu MiB: close a session, "
                         "or give the server more memory",
                         limit / MIB);
    used += bytes;
    *held += bytes;
    return true;
}

void graph_budget_keep(size_t *held, size_t bytes)
{
    assert(*held <= used);
    used -= *held - MIN(*held, bytes);
    *held = MIN(*held, bytes);
}
