#include "streams/profiler/allocations.h"

#include <inttypes.h>

#include "base/map.h"

#define ALIVE UINT32_MAX

uint32_t allocations_add(struct pool *pool, int64_t time, struct memory_change change)
{
    events_add(&pool->curve, (struct trace_event){ time, .bytes = (int64_t)pool->changes.count });
    return (uint32_t)VECTOR_PUSH(&pool->changes, change);
}

struct replay {
    struct pool *pool;
    /* Old traces have no addresses, so there a release is taken to be of the latest block of its size. */
    struct map latest;         /* by address, or by size: a block's number, from 1 */
    VECTOR(uint32_t) previous; /* for each block, what `latest` had before it */
    VECTOR(uint32_t) unpaired; /* the blocks with no address, some of them freed since */
    struct arena keys;
    double total, lowest, unpaired_bytes;
};

static void release_replay(void *subject)
{
    struct replay *replay = subject;
    map_free(&replay->latest);
    VECTOR_FREE(&replay->previous);
    VECTOR_FREE(&replay->unpaired);
    arena_release(&replay->keys);
}

static struct map_entry *latest_like(struct replay *replay, const struct memory_change *change)
{
    int64_t number = change->has_address ? change->address : -imaxabs(change->bytes);
    struct span key = { (const char *)&number, sizeof number };
    bool is_new;
    struct map_entry *entry = map_insert(&replay->latest, key, &is_new);
    if (is_new)
        entry->key = arena_copy(&replay->keys, key).ptr;
    return entry;
}

/* Gives the bytes that were still held. */
static double end_block(struct pool *pool, size_t index, uint32_t place)
{
    struct memory_block *block = &pool->blocks.items[index];
    if (block->freed != ALIVE)
        return 0;
    block->freed = place;
    return (double)block->bytes;
}

static void pair(struct replay *replay, const struct memory_change *change, uint32_t place)
{
    struct pool *pool = replay->pool;
    struct map_entry *latest = latest_like(replay, change);
    /* An address that is given out again was released in between, if out of the profiler's sight. */
    if (latest->index && (change->bytes < 0 || change->has_address)) {
        double bytes = end_block(pool, latest->index - 1, place);
        replay->unpaired_bytes -= change->has_address ? 0 : bytes;
        latest->index = replay->previous.items[latest->index - 1];
    }
    if (change->bytes > 0) {
        if (!change->has_address) {
            VECTOR_PUSH(&replay->unpaired, (uint32_t)pool->blocks.count);
            replay->unpaired_bytes += (double)change->bytes;
        }
        VECTOR_PUSH(&pool->blocks, (struct memory_block){ change->bytes, change->holder, place, ALIVE });
        VECTOR_PUSH(&replay->previous, (uint32_t)latest->index);
        latest->index = pool->blocks.count;
    }
    /* Sizes may fail to pair, but no more can be alive than there is. */
    while (replay->unpaired.count && replay->unpaired_bytes > replay->total)
        replay->unpaired_bytes -= end_block(pool, replay->unpaired.items[--replay->unpaired.count], place);
}

static void apply(struct replay *replay, size_t place)
{
    struct pool *pool = replay->pool;
    struct trace_event *point = &pool->curve.list.items[place];
    const struct memory_change *change = &pool->changes.items[point->bytes];
    double sum = (place ? replay->total : -replay->lowest) + (double)change->bytes;
    replay->total = change->has_total ? (double)change->total : sum;
    point->bytes = (int64_t)MAX(MIN(replay->total, 0x1p62), 0);
    if (!place || point->bytes > pool->peak) {
        pool->peak = point->bytes;
        pool->peak_moment = place + 1;
    }
    pool->frees += change->bytes < 0;
    pair(replay, change, (uint32_t)place);
}

bool allocations_replay(struct turn *turn, struct pool *pool)
{
    struct replay *replay = turn_resource(turn, sizeof *replay, release_replay);
    replay->pool = pool;
    if (!events_sort(turn, &pool->curve))
        return false;
    /* With no running total, what was there before the trace is at least what keeps the sum from falling
     * below zero. */
    TURN_FOR (turn, i, pool->curve.list.count, return false) {
        replay->total += (double)pool->changes.items[pool->curve.list.items[i].bytes].bytes;
        replay->lowest = MIN(replay->lowest, replay->total);
    }
    TURN_FOR (turn, i, pool->curve.list.count, return false)
        apply(replay, i);
    VECTOR_FREE(&pool->changes);
    return true;
}

const struct alive *allocations_alive(struct turn *turn, const struct pool *pool, size_t made_from,
                                      size_t made_until, size_t moment)
{
    struct alive *alive = TURN_STATE(turn, struct alive);
    struct sheet *holders = sheet_for_turn(turn, ALIVE_WIDTH);
    TURN_WHILE (turn, i, i < pool->blocks.count && pool->blocks.items[i].made < made_until, return NULL) {
        const struct memory_block *block = &pool->blocks.items[i];
        if (block->made < made_from || block->freed < moment)
            continue;
        struct cell *row =
            sheet_row(holders, (struct span){ (const char *)&block->holder, sizeof block->holder });
        row[ALIVE_BYTES] = cell_of_real(cell_number(row[ALIVE_BYTES]) + (double)block->bytes);
        row[ALIVE_BLOCKS] = cell_of_int(row[ALIVE_BLOCKS].integer + 1);
        alive->bytes += (double)block->bytes;
    }
    alive->rows = sheet_select(turn, holders,
                               (struct table_query){ .order = TABLE_DESCENDING, .sort_column = ALIVE_BYTES });
    return alive->rows ? alive : NULL;
}

struct span allocations_title(struct arena *arena, const struct pool *pool)
{
    if (!pool->device_type)
        return SPAN("host");
    return arena_format(arena, "%s %" PRId64, pool->device_type == 1 ? "GPU" : "device", pool->device_id);
}

void allocations_free(struct pool *pool)
{
    events_free(&pool->curve);
    VECTOR_FREE(&pool->blocks);
    VECTOR_FREE(&pool->changes);
}
