#include "streams/profiler/store.h"

#include "streams/profiler/files.h"
#include "test/unit/unit.h"

/* A file that claims a size, without taking the memory. */
static struct parsed_file *load(struct store *store, const char *path, uint64_t stamp, size_t bytes)
{
    struct parsed_file *parsed = store_acquire(store, &TRACE_FILE, path, stamp);
    parsed->name = path;
    parsed->trace_bytes = bytes;
    parsed->is_ready = bytes < STORE_MAX_BYTES;
    store_account(parsed);
    return parsed;
}

static bool is_cached(struct store *store, const char *path, uint64_t stamp)
{
    struct parsed_file *parsed = store_acquire(store, &TRACE_FILE, path, stamp);
    bool was_read = parsed->is_ready;
    store_release(parsed);
    return was_read;
}

TEST(the_least_recently_used_file_goes_unless_it_is_pinned_or_small)
{
    struct store store = { 0 };
    store_release(load(&store, "small", 1, 100));
    struct parsed_file *pinned = load(&store, "pinned", 1, STORE_CACHE_BYTES / 4);
    store_release(load(&store, "old", 1, STORE_CACHE_BYTES / 4));
    store_release(load(&store, "older", 1, STORE_CACHE_BYTES / 4));
    assert_true(is_cached(&store, "old", 1));
    store_release(load(&store, "new", 1, STORE_CACHE_BYTES / 4));
    store_release(pinned);
    assert_false(is_cached(&store, "older", 1));
    assert_true(is_cached(&store, "small", 1));
    assert_true(is_cached(&store, "pinned", 1) && is_cached(&store, "old", 1) && is_cached(&store, "new", 1));
    assert_false(is_cached(&store, "new", 2));
    store_clear(&store);
    assert_int_equal(store.bytes, 0);
}

TEST(a_file_past_the_budget_is_refused_and_its_memory_returned)
{
    struct store store = { 0 };
    struct parsed_file *huge = load(&store, "huge", 1, STORE_MAX_BYTES);
    assert_ptr_equal(huge->error.kind, &OVER_LIMIT);
    store_release(huge);
    assert_int_equal(store.bytes, 0);
    store_clear(&store);
}
