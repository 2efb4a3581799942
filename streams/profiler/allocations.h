/* The memory of one device in a trace: how much was allocated at each moment, and what held it.
 * A moment is a number of changes that have taken place. The functions with a turn follow turn.h. */
#pragma once

#include "streams/profiler/events.h"
#include "streams/profiler/sheet.h"

/* What made an allocation. Each is one of the trace's names, or 0. */
struct holder {
    uint32_t operator, inside, place;
};

/* An allocation, or with negative `bytes` a release. */
struct memory_change {
    int64_t bytes, address, total;
    struct holder holder;
    bool has_address, has_total;
};

struct memory_block {
    int64_t bytes;
    struct holder holder;
    uint32_t made, freed; /* places in the curve; the second is UINT32_MAX if it outlives the trace */
};

/* Set the first two and leave the rest zero. */
struct pool {
    int64_t device_type, device_id;
    struct events curve; /* `bytes` is all that is allocated; until it is replayed, an index in `changes` */
    VECTOR(struct memory_block) blocks;
    int64_t peak, frees;
    size_t peak_moment;

    VECTOR(struct memory_change) changes; /* until it is replayed */
};

/* Gives the change's index. */
uint32_t allocations_add(struct pool *pool, int64_t time, struct memory_change change);

/* Makes the curve, and pairs each release with its allocation. */
bool allocations_replay(struct turn *turn, struct pool *pool);

static inline size_t allocations_moment_at(const struct pool *pool, int64_t time)
{
    return events_find(&pool->curve, time + 1);
}

static inline int64_t allocations_total(const struct pool *pool, size_t moment)
{
    return moment ? pool->curve.list.items[moment - 1].bytes : 0;
}

/* Of the blocks made from one moment until another, those alive at a third: a row for each holder. */
enum { ALIVE_HOLDER, ALIVE_BYTES, ALIVE_BLOCKS, ALIVE_WIDTH };
struct alive {
    const struct table_selection *rows; /* the largest first */
    double bytes;
};
const struct alive *allocations_alive(struct turn *turn, const struct pool *pool, size_t made_from,
                                      size_t made_until, size_t moment);

static inline const struct holder *allocations_holder(const struct cell *row)
{
    return (const void *)row[ALIVE_HOLDER].text;
}

struct span allocations_title(struct arena *arena, const struct pool *pool);
void allocations_free(struct pool *pool);
