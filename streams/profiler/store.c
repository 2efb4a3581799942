#include "streams/profiler/store.h"

static void uncache(struct parsed_file *parsed)
{
    map_remove(&parsed->store->files, parsed->key);
    TAILQ_REMOVE(&parsed->store->by_age, parsed, by_age);
    parsed->is_cached = false;
}

static void end_reading(struct parsed_file *parsed)
{
    arena_release(&parsed->scratch);
    input_close(&parsed->input);
    store_release(parsed->origin);
    parsed->origin = NULL;
}

static void destroy(struct parsed_file *parsed)
{
    if (parsed->is_cached)
        uncache(parsed);
    parsed->store->bytes -= parsed->bytes;
    end_reading(parsed);
    for (size_t i = 0; i < PARSED_FILE_MAX_JOINS; i++)
        store_release(parsed->joined[i]);
    sheet_free(&parsed->sheet);
    json_file_free(&parsed->json);
    arena_release(&parsed->arena);
    free(parsed);
}

static void forget(struct parsed_file *parsed)
{
    if (parsed->references)
        uncache(parsed);
    else
        destroy(parsed);
}

/* Only files that are ready are left unpinned. Those that one of them holds stay cached when it goes. */
static void evict(struct store *store, size_t least_bytes)
{
    struct parsed_file *next;
    for (struct parsed_file *each = TAILQ_FIRST(&store->by_age); each && store->bytes > STORE_CACHE_BYTES;
         each = next)
        if ((next = TAILQ_NEXT(each, by_age)) && !each->references && each->bytes >= least_bytes)
            destroy(each);
}

struct parsed_file *store_acquire(struct store *store, const struct file_kind *kind, const char *path,
                                  uint64_t stamp)
{
    if (!store->files.count)
        TAILQ_INIT(&store->by_age);
    char *key = xformat("%p %s", (const void *)kind, path);
    struct parsed_file *parsed = map_get(&store->files, span_of(key));
    if (parsed && parsed->stamp == stamp && (!parsed->error.kind || parsed->is_ready)) {
        TAILQ_REMOVE(&store->by_age, parsed, by_age);
    } else {
        if (parsed)
            forget(parsed);
        parsed = xmalloc(sizeof *parsed);
        *parsed = (struct parsed_file){ .kind = kind, .store = store, .stamp = stamp, .is_cached = true };
        parsed->key = arena_copy(&parsed->arena, span_of(key));
        map_insert(&store->files, parsed->key, NULL)->pointer = parsed;
    }
    free(key);
    TAILQ_INSERT_TAIL(&store->by_age, parsed, by_age);
    parsed->references++;
    return parsed;
}

void store_release(struct parsed_file *parsed)
{
    if (parsed && !--parsed->references && (!parsed->is_cached || !parsed->is_ready))
        destroy(parsed);
}

void store_account(struct parsed_file *parsed)
{
    struct store *store = parsed->store;
    if (parsed->is_ready)
        end_reading(parsed);
    store->bytes -= parsed->bytes;
    parsed->bytes = sizeof *parsed + parsed->arena.used + parsed->json.text.len + parsed->trace_bytes +
                    sheet_memory(&parsed->sheet) + parsed->json.index.nodes.count * sizeof(struct json_node);
    store->bytes += parsed->bytes;
    evict(store, MIB); /* the small may each stand for a whole trace, so they go last */
    evict(store, 0);
    if (store->bytes > STORE_MAX_BYTES && !parsed->is_ready)
        error_set(&parsed->error, &OVER_LIMIT, "%s does not fit in the %zu MiB that open profiles may take",
                  parsed->name, STORE_MAX_BYTES / MIB);
}

void store_clear(struct store *store)
{
    while (store->files.count)
        forget(TAILQ_FIRST(&store->by_age));
    map_free(&store->files);
}
