#include "streams/profiler/store.h"

static void uncache(struct source *source)
{
    map_remove(&source->store->sources, source->key);
    TAILQ_REMOVE(&source->store->by_age, source, by_age);
    source->is_cached = false;
}

static void end_reading(struct source *source)
{
    arena_release(&source->scratch);
    input_close(&source->input);
    store_release(source->origin);
    source->origin = NULL;
}

static void destroy(struct source *source)
{
    if (source->is_cached)
        uncache(source);
    source->store->bytes -= source->bytes;
    end_reading(source);
    for (size_t i = 0; i < SOURCE_MAX_JOINS; i++)
        store_release(source->joined[i]);
    sheet_free(&source->sheet);
    tape_free(&source->tape);
    buffer_free(&source->text);
    arena_release(&source->arena);
    free(source);
}

static void forget(struct source *source)
{
    if (source->references)
        uncache(source);
    else
        destroy(source);
}

/* Only sources that are ready are left unpinned. Those that one of them holds stay cached when it goes. */
static void evict(struct store *store, size_t least_bytes)
{
    struct source *next;
    for (struct source *each = TAILQ_FIRST(&store->by_age); each && store->bytes > STORE_CACHE_BYTES;
         each = next)
        if ((next = TAILQ_NEXT(each, by_age)) && !each->references && each->bytes >= least_bytes)
            destroy(each);
}

struct source *store_acquire(struct store *store, const struct file_kind *kind, const char *path,
                             uint64_t stamp)
{
    if (!store->sources.count)
        TAILQ_INIT(&store->by_age);
    char *key = xformat("%p %s", (const void *)kind, path);
    struct source *source = map_get(&store->sources, span_of(key));
    if (source && source->stamp == stamp && !source->error.kind) {
        TAILQ_REMOVE(&store->by_age, source, by_age);
    } else {
        if (source)
            forget(source);
        source = xmalloc(sizeof *source);
        *source = (struct source){ .kind = kind, .store = store, .stamp = stamp, .is_cached = true };
        source->key = arena_copy(&source->arena, span_of(key));
        map_insert(&store->sources, source->key, NULL)->pointer = source;
    }
    free(key);
    TAILQ_INSERT_TAIL(&store->by_age, source, by_age);
    source->references++;
    return source;
}

void store_release(struct source *source)
{
    if (source && !--source->references && (!source->is_cached || !source->is_ready))
        destroy(source);
}

void store_account(struct source *source)
{
    struct store *store = source->store;
    if (source->is_ready)
        end_reading(source);
    store->bytes -= source->bytes;
    source->bytes = sizeof *source + source->arena.used + source->text.len + source->trace_bytes +
                    sheet_memory(&source->sheet) + source->tape.nodes.count * sizeof(struct tape_node);
    store->bytes += source->bytes;
    evict(store, MIB); /* the small may each stand for a whole trace, so they go last */
    evict(store, 0);
    if (store->bytes > STORE_MAX_BYTES && !source->is_ready)
        error_set(&source->error, &OVER_LIMIT, "%s does not fit in the %zu MiB that open profiles may take",
                  source->name, STORE_MAX_BYTES / MIB);
}

void store_clear(struct store *store)
{
    while (store->sources.count)
        forget(TAILQ_FIRST(&store->by_age));
    map_free(&store->sources);
}
